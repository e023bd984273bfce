"""The command line: one command, from `argv` to its exit code.

Every run loads `routing`, `parser` and `terminal`. Tables, help, errors and all else load only when they are needed.
"""

import sys
from sys import modules

from opfold.cli.parser import roles_in
from opfold.cli.routing import JSON_ROLES, Command, Route, Router
from opfold.cli.terminal import Terminal, fill_closed_streams, use_utf8
from opfold.convert import ABSENT
from opfold.errors import UsageError
from opfold.process import GcPaused
from opfold.program import SERVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from typing import TypeVar

    from opfold.calls.job import Job, Outcome
    from opfold.calls.settings import Settings
    from opfold.cli.diversion import Diversion
    from opfold.cli.parser import Arguments, Builtins
    from opfold.cli.spans import CommandSpan
    from opfold.process.signals import Handlers
    from opfold.program import Compiled, Program

    T = TypeVar("T")

__all__ = ["CommandLine", "Route"]

_SHORT_INTEGER = 999  # bits; Python may refuse to print a much longer one


class CommandLine:
    def __init__(self, program: "Program") -> None:
        self.program = program
        self._router = Router(program, self._load)
        self._process_argv: Sequence[str] | None = None  # the line that `run` is running, as no nested `main` is
        self._lasting_diversion: Diversion | None = None  # it must outlast the clean-up
        self._handlers: Handlers | None = None
        self._terminal = self.new_terminal()  # for every line that has no built-in flag
        self._prepared: object = ABSENT  # the `sys.stdout` that was last made ready

    def run(self, argv: "Sequence[str] | None" = None) -> int:
        """`main` as a whole process: also flush the output and clean up the app's services."""
        self._process_argv = [*(sys.argv[1:] if argv is None else argv)]
        code = self.main(self._process_argv)
        try:
            sys.stdout.flush()
        except OSError as error:
            code = self._failed(error, is_writing=True) or code
        try:
            self.program.app_state.close()
        except BaseException as error:
            code = self._failed(error) or code
        self._process_argv = self.program.app_state.settings = None
        if self._lasting_diversion is not None:
            self._lasting_diversion.end()
            self._lasting_diversion = None
        if self._handlers is not None:
            self._handlers.restore()
            self._handlers = None
        return code

    def main(self, argv: "Sequence[str] | None" = None, span: "CommandSpan | None" = None) -> int:
        if "opentelemetry.trace" in modules and span is None:
            import opfold.cli.spans as spans

            return spans.traced(self.main, argv)
        if argv is None:
            argv = sys.argv[1:]
        command = None
        terminal = self._terminal
        exit_code = None  # known once the call has succeeded
        try:
            if sys.stdout is not self._prepared:
                fill_closed_streams()
            command, leading, tokens = self._router.find(argv)
            if command is None:
                return self._answer_without_command(argv)
            parser = command.loaded_parser
            if parser is None:
                if not tokens and not leading and command.id == SERVE:
                    return self._serve_plainly()
                parser = self._load(command.load_parser, argv)

            try:
                earlier = self._router.app_parser.parse(leading)[1] if leading else None
                arguments, builtins = parser.parse(tokens, earlier)
            except UsageError:
                if self._asks_for_help(argv, command):
                    return self._show_help(command)
                raise
            if builtins or command.needs_own_terminal:
                if "help" in builtins:
                    return self._show_help(command)
                terminal = self.new_terminal()
                arguments = self._set_up(terminal, command, arguments, builtins, argv)
            if not "".join(argv).isascii():
                import opfold.cli.values as values

                arguments = values.mark_undecodable(arguments)

            if sys.stdout is not self._prepared and command.id != SERVE:  # a server moves what is buffered to stderr
                self._prepare_streams()
            if span is not None:
                span.begin(command)
            operation = command.operation or self._link(command)
            new_job, run_job = self._new_job, self._run_job
            job = new_job(self.program, operation, arguments, terminal)
            try:
                data = run_job(job)[1]
            finally:
                if terminal.bar is not None:
                    terminal.end_progress()

            exit_code = job.exit_code
            # The commonest results are one plain line, which need not wait for `output` to be imported.
            if terminal.diversion is None and (
                (type(data) is int and data.bit_length() < _SHORT_INTEGER)
                or (type(data) is str and data and data.isprintable())
            ):
                sys.stdout.write(f"{data}\n")
            elif data is not ABSENT and command.id != SERVE and (data is not None or not terminal.formats):
                terminal.show(data)
            return exit_code
        except BaseException as error:
            if span is not None:
                span.fail(command, error)
            return self._failed(error, argv, command, terminal.from_file, exit_code is not None) or exit_code or 0
        finally:
            if terminal.diversion is not None and terminal.diversion is not self._lasting_diversion:
                terminal.diversion.end()

    def runner(self) -> "Callable[[Job], Outcome]":
        """What runs a call, and gives its result and JSON data. A host with an event loop overrides this."""
        from opfold.calls.dispatch import run_job

        return run_job

    def new_terminal(self) -> Terminal:
        return Terminal(self.program, self._catch_signals)

    def _serve_plainly(self) -> int:
        """With no arguments to convert, a client need not wait for a converter to be generated."""
        from opfold.builtin.serve import start

        start(self.program, {}, confirmed=False)
        return 0

    def _set_up(
        self, terminal: Terminal, command: Command, arguments: "Arguments", builtins: "Builtins", argv: "Sequence[str]"
    ) -> "Arguments":
        """Act on the app's own flags and its config file. Gives the arguments, with those that come from files."""
        if builtins.keys() >= JSON_ROLES:
            raise UsageError("The result can be one JSON value or a line of JSON for each item, not both.")
        terminal.command = command
        terminal.formats, terminal.json_lines = JSON_ROLES.isdisjoint(builtins), "jsonl" in builtins
        terminal.confirmed = "yes" in builtins
        if "settings" in builtins or command.reads_config:
            terminal.settings = self._settings(builtins, argv)
            if argv is self._process_argv:
                self.program.app_state.settings = terminal.settings
        if "json-args" in builtins:
            from opfold.cli.values import over_file

            arguments, terminal.from_file = over_file(arguments, builtins["json-args"])
        if not terminal.formats and command.id != SERVE:
            terminal.diversion = self._divert(argv, is_lasting=True)
            if argv is self._process_argv:
                self._lasting_diversion = terminal.diversion
        if command.grammar["inputs"]:
            from opfold.cli.inputs import name_files

            name_files(command.grammar, arguments, terminal.from_file, builtins.get("json-args"))
        return arguments

    def _divert(self, argv: "Sequence[str]", is_lasting: bool) -> "Diversion":
        import opfold.cli.diversion as diversion

        if argv is self._process_argv:
            return diversion.for_process(argv if is_lasting else None)
        if sys.stdout is not self._prepared:
            self._prepare_streams()
        return diversion.CallDiversion()

    def _load(self, load: "Callable[[], T]", argv: "Sequence[str]") -> "T":
        """Take a step that may import the author's modules. What those print must not spoil the JSON either."""
        if JSON_ROLES.isdisjoint(roles_in(argv, self._router.app_parser.flags)):
            return load()
        diversion = self._divert(argv, is_lasting=False)
        try:
            return load()
        finally:
            diversion.end()

    def _settings(self, builtins: "Builtins", argv: "Sequence[str]") -> "Settings":
        from opfold.cli.settings import read_settings

        return self._load(lambda: read_settings(self.program, builtins), argv)

    def _link(self, command: Command) -> "Compiled":
        """Help and completion run no call, so the dispatcher is imported only now."""
        with GcPaused():
            from opfold.calls.job import Job

            self._new_job, self._run_job = Job, self.runner()
            command.operation = self.program.compiled(command.id)
        return command.operation

    def _catch_signals(self) -> None:
        if self._process_argv is not None and self._handlers is None:
            from opfold.cli.signals import catch

            self._handlers = catch()

    def _prepare_streams(self) -> None:
        _expect_no_server()
        use_utf8()
        self._prepared = sys.stdout

    def _asks_for_help(self, argv: "Sequence[str]", command: Command) -> bool:
        from opfold.cli.lenient import roles_named

        return "help" in roles_named(self.program, argv, command)

    def _show_help(self, command: Command) -> int:
        from opfold.cli.help import show_command

        self._prepare_streams()
        show_command(command)
        return 0

    def _answer_without_command(self, argv: "Sequence[str]") -> int:
        _expect_no_server()
        # A Click or Typer app gets the streams as they are, as it gets the line.
        handover = self._router.handover(argv)
        if handover is not None and (code := handover.run()) is not None:
            return code
        self._prepare_streams()
        if argv and argv[0] == "__complete":
            from opfold.cli.completion import complete

            return complete(self.program, argv[1:])
        if argv and (argv[0] == "--version" or self._router.asks_for_version(argv)):
            print(self.program.about["name"], self.program.about["version"])
            return 0
        from opfold.cli.unrouted import answer_for_group

        return answer_for_group(self.program, argv, self._router)

    def _failed(
        self,
        error: BaseException,
        argv: "Sequence[str]" = (),
        command: Command | None = None,
        from_file: "Collection[str]" = (),
        is_writing: bool = False,
    ) -> int:
        from opfold.cli.failures import report

        return report(self.program, error, argv, command, from_file, is_writing)


def _expect_no_server() -> None:
    """Undo `app.expect_server`, as the line has proved to be a command's."""
    if "serve" in sys.argv:
        from opfold.process.streams import restore_prints

        restore_prints()

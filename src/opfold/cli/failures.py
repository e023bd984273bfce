"""Every way that a command can fail, as words on standard error and an exit code."""

import sys

from opfold.cli.groups import below, help_hint, settings_beside, spelling
from opfold.cli.lenient import roles_named
from opfold.cli.parser import SurplusWord, UnknownOption
from opfold.cli.routing import JSON_ROLES
from opfold.cli.style import paint
from opfold.cli.terminal import use_utf8
from opfold.cli.writing import is_broken_pipe, silence
from opfold.convert import ABSENT
from opfold.convert.problems import BadArguments
from opfold.convert.wording import describe_arguments, show, spell
from opfold.errors import Cancelled, DefinitionError, OperationError, UsageError
from opfold.text import escape_controls, shorten, suggestion

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

    from opfold.cli.routing import Command
    from opfold.program import Program
    from opfold.program.commands import Grammar, Slot

_DEEPEST = 4  # dots in a flag that is suggested


def _dotted_flags(grammar: "Grammar", dots: int) -> list[str]:
    """The flags of records and of their fields, with up to that many dots."""
    found: list[tuple[str, Slot]] = [(f"--{name}", slot) for name, slot in grammar["groups"].items()]
    for flag, slot in found:  # which grows
        if slot["action"] == "record" and flag.count(".") < dots:
            found += [(f"{flag}.{field}", inner) for field, inner in grammar["records"][slot["record"]].items()]
    return [flag for flag, _ in found]


def _without_hidden(command: "Command", flags: list[str]) -> list[str]:
    hidden = [each for each in command.manual()["parameters"] if each["hidden"]]
    unseen = {flag for each in hidden for flag in (*each["flags"], *each["negations"].values())}
    return [flag for flag in flags if flag not in unseen]


def _unknown_option(command: "Command", error: UnknownOption) -> UsageError:
    grammar, flag = command.grammar, error.flag
    dotted = _dotted_flags(grammar, min(flag.count("."), _DEEPEST))
    known = [*grammar["options"], *command.parser.flags, *dotted]
    known += [flag for each in settings_beside(command, command.manual()) for flag in each["flags"]]
    hint = None
    if flag[2:].upper() in grammar["names"].values():
        hint = f"{flag[2:].upper()} is positional: give its value without {flag}."
    elif len(error.token) > 2 and (suggested := suggestion(error.token, _without_hidden(command, known))):
        hint = suggested
    elif flag[1] != "-" and grammar["positionals"]:
        hint = "To pass a value that starts with -, put -- before it."
    return UsageError(f"There is no option {shorten(flag)}.", hint)


def _surplus_word(command: "Command", error: SurplusWord) -> UsageError:
    program, message = command.program, f"Unexpected argument {show(error.word)}."
    flag = spelling(command.parser.flags, "json-args")
    if flag is not None and error.word.lower().endswith(".json"):
        return UsageError(message, f"To read the arguments from a file, put {flag} before it.")
    inner = {name.partition(" ")[0] for name in below(program.summaries(command.path), command.path)}
    if hint := suggestion(error.word, inner):
        return UsageError(message, hint)
    return UsageError(error.message if command.grammar["secrets"] else message)  # it may be one that lost its flag


def _spelled(grammar: "Grammar", path: tuple[str | int, ...], from_file: "Collection[str]") -> str:
    """A path into the arguments, as this caller wrote it."""
    key, *rest = path
    if key not in grammar["names"] or key in from_file:
        return spell(path)
    name = grammar["names"][str(key)]
    slot: Slot | None = next((slot for slot in grammar["groups"].values() if slot["key"] == key), None)
    while rest and slot is not None and slot["action"] == "record":
        fields = grammar["records"][slot["record"]]
        field = next((field for field, inner in fields.items() if inner["key"] == rest[0]), None)
        if field is None:
            break
        name, slot, rest = f"--{name.lower().removeprefix('--')}.{field}", fields[field], rest[1:]
    return name + spell(("", *rest))


def _in_own_words(command: "Command", error: UsageError, from_file: "Collection[str]") -> UsageError:
    """Name flags and positionals where the error has keys."""
    if isinstance(error, UnknownOption):
        return _unknown_option(command, error)
    if isinstance(error, SurplusWord):
        return _surplus_word(command, error)
    if isinstance(error, BadArguments):
        grammar = command.grammar
        for problem in error.problems:
            if problem.got is ABSENT and problem.path and problem.path[0] in grammar["inputs"]:
                problem.expected = "a file, or - for standard input"
        return UsageError(describe_arguments(error.problems, lambda path: _spelled(grammar, path, from_file)))
    return error


def _failing(code: object) -> int:
    """A failure's exit code. The system keeps only the last eight bits, so 256 would pass for success."""
    return int(code) if isinstance(code, int) and code % 256 else 1


def _silence_output() -> None:
    if sys.stdout is not sys.stderr:  # as it is under --json
        silence(sys.stdout)


def _reader_left(error: BaseException, is_writing: bool) -> bool:
    if is_writing:
        return is_broken_pipe(error)
    from opfold.process.streams import is_broken

    return isinstance(error, BrokenPipeError) and is_broken(1)


def report(
    program: "Program",
    error: BaseException,
    argv: "Sequence[str]",
    command: "Command | None",
    from_file: "Collection[str]",
    is_writing: bool,
) -> int:
    """Print the error, and give the exit code.

    `from_file` are the arguments that only `--json-args` gave. `is_writing` says that the call succeeded, and the error
    came from printing its result.
    """
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return _failing(error.code) if error.code else 0
        error = OperationError(str(error.code))
    if isinstance(error, KeyboardInterrupt):
        return getattr(error, "exit_code", 130)
    if isinstance(error, Cancelled):
        from opfold.calls.consumer import ReaderLeft

        if isinstance(error, ReaderLeft):
            return error.exit_code
    if isinstance(error, OSError) and _reader_left(error, is_writing):
        _silence_output()
        return 0 if is_writing or command is None else 1
    if isinstance(error, OSError) and is_writing:
        _silence_output()
        error = OperationError(f"Cannot write the result: {error.strerror}.")
    if isinstance(error, UsageError) and command is not None:
        error = _in_own_words(command, error, from_file)

    details: dict[str, Any] = {"type": type(error).__name__, "message": str(error)}
    if isinstance(error, OperationError):
        details |= {"message": str(error.message), "hint": error.hint and str(error.hint)}
        if isinstance(error, UsageError) and command is not None and error.hint is None:
            details["hint"] = help_hint(program, command.words, command)
    elif not isinstance(error, DefinitionError):
        from opfold.calls.tracebacks import format_failure

        details["traceback"] = "".join(format_failure(error))
    _print(details, as_json=bool(roles_named(program, argv, command) & JSON_ROLES))
    return _failing(error.exit_code) if isinstance(error, OperationError) else 1


def _print(details: "dict[str, Any]", as_json: bool) -> None:
    if as_json:
        from opfold.cli.json_output import json_text

        text = json_text({"error": {key: value for key, value in details.items() if value is not None}}, sys.stderr)
    elif "traceback" in details or details["type"] == "DefinitionError":
        text = escape_controls(details.get("traceback") or details["message"]).rstrip()
    else:
        text = f"{paint('error:', '1;31', sys.stderr)} {escape_controls(details['message'])}"
        if details["hint"]:
            text += f"\n{paint('hint:', '1;36', sys.stderr)} {escape_controls(details['hint'])}"
    try:
        use_utf8()
        print(text, file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)  # the exit code still tells

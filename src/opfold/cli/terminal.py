"""The person's side of a call: the standard streams, the progress bar and questions."""

import sys

from opfold.calls.channel import CallChannel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from typing import Any

    from opfold.calls.consumer import Consumer
    from opfold.calls.job import Job
    from opfold.cli.diversion import Diversion
    from opfold.cli.progress import Bar
    from opfold.cli.routing import Command
    from opfold.program import Program


class Terminal(CallChannel):
    surface = "cli"
    formats = True
    asks_again = True
    from_file: "Collection[str]" = ()  # the arguments that only --json-args gave
    json_lines = False  # --jsonl
    command: "Command | None" = None  # known if it has taken a built-in flag for itself

    def __init__(self, program: "Program", catch_signals: "Callable[[], None]") -> None:
        self.program = program
        self.diversion: Diversion | None = None  # under --json, its `output` is the only way to standard output
        self.bar: Bar | None = None
        self._catch_signals = catch_signals

    @property
    def how_to_confirm(self) -> str:  # type: ignore[override]
        flags = [flag for flag, role in self.program.about["flags"].items() if role == "yes"]
        if free := [flag for flag in flags if self.command is None or not self.command.owns(flag)]:
            return f"Pass {free[0]} to allow it."
        if flags and self.command is not None and self.command.words:
            return f"Put {flags[0]} before the command to allow it."
        return "Run it in a terminal."

    def before_clean_up(self) -> None:
        """The call has something to clean up, so if the command is a whole process, SIGTERM must now unwind it.

        Until then the default is better: a handler cannot end a long call into C.
        """
        self._catch_signals()

    def capabilities(self) -> "Mapping[str, Any]":
        from opfold.cli.style import is_terminal

        return {"elicitation": {}} if is_terminal(sys.stdin) and is_terminal(sys.stderr) else {}

    def consumer(self, job: "Job", is_formatted: bool) -> "Consumer":
        import opfold.cli.streaming as streaming

        if self.diversion is not None:
            return (streaming.JsonLines if self.json_lines else streaming.JsonArray)(self, self.diversion.output)
        return (streaming.FormatterPieces if is_formatted else streaming.ItemLines)(self, sys.stdout)

    def formatted(self, value: object) -> "Any":
        if type(value) is str:
            return value
        from opfold.cli.streaming import formatted

        return formatted(value)

    def show(self, data: "Any") -> None:
        """Print a result's JSON data. Bytes are output that is ready, and are written as they are."""
        stream = sys.stdout if self.diversion is None else self.diversion.output
        if type(data) is bytes:
            import opfold.cli.writing as writing

            writing.write_bytes(data, stream)
        elif self.diversion is None:
            import opfold.cli.output as output

            output.show(data)
        else:
            import opfold.cli.json_output as json_output

            if self.json_lines:
                self.show(json_output.json_lines(data if type(data) is list else [data], stream))
            else:
                stream.write(json_output.json_text(data, stream) + "\n")
                stream.flush()

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if self.bar is None:
            from opfold.cli.progress import Bar

            self.bar = Bar()
        self.bar.show(done, total, message)

    def end_progress(self) -> None:
        bar, self.bar = self.bar, None
        if bar is not None:
            bar.close()

    def stop_progress(self) -> None:
        """Draw no bar for the rest of the call."""
        from opfold.cli.progress import Bar

        self.end_progress()
        self.bar = Bar(is_shown=False)

    async def ask(self, requests: "Mapping[str, Mapping[str, Any]]", blocking: bool) -> "Mapping[str, Any]":
        if not self.capabilities():
            return await super().ask(requests, blocking)
        from opfold.cli.prompts import answer

        self.end_progress()
        return {key: answer(key, request) for key, request in requests.items()}


def use_utf8() -> None:
    """Whatever the locale or code page. Streams that a host put in place are the host's business. This may flush."""
    for stream, own, errors in (
        (sys.stdout, sys.__stdout__, "surrogateescape"),  # a printed file name keeps its bytes
        (sys.stderr, sys.__stderr__, "backslashreplace"),
    ):
        if stream is own and own is not None and (own.encoding != "utf-8" or sys.platform == "win32"):
            own.reconfigure(encoding="utf-8", errors=errors, newline="\n")


def fill_closed_streams() -> None:
    """Python gives None for a stream that was closed at the start, and then prints errors among the results."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            import os

            # In this order each gets its own number back, which no file of the author's must take.
            null = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, open(null, mode, encoding="utf-8", errors="replace", closefd=False))  # noqa: SIM115

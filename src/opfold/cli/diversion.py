"""Keeping standard output for the JSON of `--json`. Whatever else is printed meanwhile goes to standard error."""

import os
import sys
from _contextvars import ContextVar
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TextIO

_is_diverted = ContextVar("opfold_is_diverted", default=False)
_lock = allocate_lock()


class _SharedOutput:
    """Stands in for `sys.stdout`. It is standard error to a diverted command, and unchanged to the rest of the host."""

    def __init__(self, original: "TextIO") -> None:
        self.original = original
        self.users = 0

    def __getattr__(self, name: str) -> "Any":
        return getattr(sys.stderr if _is_diverted.get() else self.original, name)


class CallDiversion:
    """For a command inside a host, whose other threads and tasks may be printing too."""

    def __init__(self) -> None:
        with _lock:
            self._shared = sys.stdout if isinstance(sys.stdout, _SharedOutput) else _SharedOutput(sys.stdout)
            self._shared.users += 1
            sys.stdout = self._shared
        self.output = self._shared.original
        self._token = _is_diverted.set(True)

    def end(self) -> None:
        _is_diverted.reset(self._token)
        with _lock:
            self._shared.users -= 1
            if not self._shared.users and sys.stdout is self._shared:
                sys.stdout = self._shared.original


class ProcessDiversion:
    """For a command that is the whole process. It moves the descriptor, which C code and child processes write to.

    What is still buffered, such as a banner printed at import, moves with it.
    """

    def __init__(self) -> None:
        self._original = sys.stdout
        self._saved = os.dup(1)
        os.dup2(2, 1)
        self.output = open(self._saved, "w", encoding="utf-8", newline="\n", closefd=False)  # noqa: SIM115
        self.is_for_good = False  # the descriptor then stays where it is, for all that prints while the process ends
        sys.stdout = sys.stderr

    def end(self) -> None:
        sys.stdout = self._original
        for finish in (self._original.flush, self.output.close):
            try:
                finish()
            except OSError:
                pass  # the result was flushed when it was written, and a failure to do so was reported
        if not self.is_for_good:
            os.dup2(self._saved, 1)
        os.close(self._saved)


Diversion = CallDiversion | ProcessDiversion


def for_process(argv: "Sequence[str] | None") -> Diversion:
    """`argv` is the line that the diversion lasts for, or None for a short one."""
    try:
        descriptor = sys.stdout.fileno()
    except (AttributeError, OSError, ValueError):
        descriptor = None
    if descriptor != 1:  # a notebook or a test is capturing the output
        return CallDiversion()
    diversion = ProcessDiversion()
    # C writes its buffers only at exit. But a script that gives `run` a line of its own making may go on afterwards.
    diversion.is_for_good = argv is not None and sys.orig_argv[-len(argv) :] == argv
    return diversion

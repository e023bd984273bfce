"""SIGTERM and SIGHUP as Ctrl-C, so that a command's services are cleaned up."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]  # `signal` builds three enums at import
import os
import sys

_NUMBERS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


def catch() -> None:
    """Leaves alone what the author handles or `nohup` ignores."""
    try:
        for number in _NUMBERS:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _terminate)
    except ValueError:  # a host runs us off its main thread, and keeps its signals
        return
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=release)  # `multiprocessing` ends its workers with SIGTERM


def release() -> None:
    for number in _NUMBERS:
        if signal.getsignal(number) is _terminate:
            signal.signal(number, signal.SIG_DFL)


def _terminate(number: int, _: object) -> None:
    release()  # a second one ends a clean-up that is stuck
    raise Terminated(number)

"""How a stdio server ends: patiently at the end of input, promptly on a signal, and certainly in either case."""

from __future__ import annotations

import _signal as signal  # `signal` builds three enums at import
import os
import sys
from _thread import get_ident, start_new_thread
from time import monotonic, sleep

from opfold.mcp.log import log
from opfold.process.signals import HANG_UP, INTERRUPT, TERMINATE, Handlers
from opfold.process.streams import is_broken

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from opfold.calls.lanes import Lane
    from opfold.mcp.load import Load

_TO_NOTICE = 1.0  # seconds for a sync call to notice that it is cancelled, before it is interrupted
_TO_CLEAN_UP = 4.0  # seconds more until the process is ended, whatever it is doing


class Stop(BaseException):
    """Takes the main thread out of its loop."""


class Ending:
    def __init__(self, load: Load, grace: float, sink: int) -> None:
        self._calls = load.unfinished
        self._grace = grace
        self._sink = sink
        self._main = get_ident()
        self.in_call = False  # the main thread is running sync calls
        self.stopping = False
        self._code = 0
        self._waiting = False
        self._insisting = False
        self._finishing = False
        self._finished = False
        self._handlers = Handlers()

    def catch_signals(self) -> None:
        self._handlers.catch((INTERRUPT, *TERMINATE, *HANG_UP), self._signalled)

    def _signalled(self, number: int, _: object) -> None:
        if not self.stopping:
            self.stop(130 if number == signal.SIGINT else 0)
        elif self._insisting and self.in_call:
            self._insisting = False
            raise KeyboardInterrupt
        if not self.in_call and not self._finishing:
            self._finishing = True
            raise Stop

    def input_ended(self) -> None:
        if not self._waiting:
            self._waiting = True
            start_new_thread(self._wait_for_calls, ())

    def _wait_for_calls(self) -> None:
        """The grace period starts anew whenever a call ends, so a long queue of piped calls is not cut short."""
        calls, since = self._calls(), monotonic()
        while not self.stopping and not self._is_over():
            sleep(0.05)
            if calls != self._calls():
                calls, since = self._calls(), monotonic()
            if calls and is_broken(self._sink):
                self.stop(0)
            elif monotonic() - since > self._grace:
                if calls:
                    log(f"input ended, and {len(calls)} call(s) did not finish within {self._grace:g} s (--grace).")
                self.stop(1 if calls else 0)

    def stop(self, code: int) -> None:
        """Cancel everything and exit. Any thread may call this, and a signal handler."""
        if not self.stopping:
            self.stopping = True
            self._code = code
            start_new_thread(self._enforce, ())

    def _enforce(self) -> None:
        self._cancel_all()
        deadline = monotonic() + _TO_NOTICE
        while self.in_call and monotonic() < deadline:
            sleep(0.01)
        if not self._finishing and self._handlers.are_installed:
            self._insisting = True
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGINT)  # unlike interrupt_main, this ends a time.sleep
            else:
                signal.pthread_kill(self._main, signal.SIGINT)
        sleep(_TO_CLEAN_UP)
        if not self._is_over():
            os._exit(self._code)

    def _is_over(self) -> bool:
        """The server has returned to its host, and the interpreter is not stuck joining an operation's threads."""
        threading = sys.modules.get("threading")
        return self._finished and (threading is None or threading.main_thread().is_alive())

    def _cancel_all(self) -> None:
        for call in self._calls():
            call.cancel()

    def finish(self, lane: Lane, close_services: Callable[[], None]) -> int:
        self._finishing = True
        try:
            self._cancel_all()
            deadline = monotonic() + _TO_NOTICE
            while lane.queue or (self._calls() and monotonic() < deadline):
                if not lane.run(1):  # an async call may need this thread to roll back a nested call's services
                    sleep(0.005)
            close_services()
        finally:
            lane.lender = None
            self._handlers.restore()
            self._finished = True
        return self._code

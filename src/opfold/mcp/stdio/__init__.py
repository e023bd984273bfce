"""The stdio driver.

The main thread reads, and lends itself to the dispatcher for sync calls. Whoever holds `_turn` is the reader. The main
thread lets go of it while it runs calls, and if that lasts, the watcher reads until the main thread wants it back.
"""

from __future__ import annotations

import os
import sys
from _contextvars import copy_context
from _thread import allocate_lock, get_ident, start_new_thread
from time import monotonic, sleep

from opfold.mcp.log import INFO, log, log_message
from opfold.mcp.peer import Peer, Session
from opfold.mcp.server import Server
from opfold.mcp.stdio.ending import Ending, Stop
from opfold.mcp.stdio.intake import Intake
from opfold.mcp.stdio.source import OutputGone, Source
from opfold.process.streams import close_in_children, print_to_log, protect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.mcp.options import ServerOptions
    from opfold.program import Program

_TICK = 0.02
_BETWEEN_LOOKS = 16  # calls that the main thread runs between looks at the clock
_LONG = 1 << 20  # bytes of a reply that costs more to copy than its newline does to write apart


class Stdio(Peer):
    def __init__(self, program: Program, options: ServerOptions, source: int, sink: int) -> None:
        self.session = Session()
        self.server = Server(program, options)
        self.ending = Ending(self.server.load, options.grace, sink)
        self._program = program
        self._lane = program.app_state.threads().serial
        self._source = Source(source, sink)
        self._intake = Intake(self.server, self, self._source, self.ending.input_ended)
        self._sink = sink
        self._verbose = options.verbose
        self._writing = allocate_lock()
        self._main = get_ident()
        self._turn = allocate_lock()
        self._alarm = allocate_lock()  # the watcher sleeps on this while nothing happens
        self._is_asleep = False
        self._is_wanted = False  # the main thread is waiting for its turn
        self._shifts = 0  # how often the main thread has started on the queue
        self._next_pause = 0.0

    def serve(self) -> int:
        """Serve until the input ends and its calls are answered. Gives the exit code."""
        intake, lane = self._intake, self._lane
        self._turn.acquire()
        self._alarm.acquire()
        lane.lender = self._wake_main
        self._program.app_state.listeners.append(self._changed)
        try:
            self.ending.catch_signals()
            start_new_thread(copy_context().run, (self._watch,))
            while not intake.is_over or self.server.load.unfinished():
                lane.is_lender_told = False
                if lane.queue:
                    self._run_queue()
                elif intake.is_over:
                    sleep(0.002)
                else:
                    intake.step()
        except OutputGone:
            self.ending.stop(0)
        except Stop:
            pass
        self._program.app_state.listeners.remove(self._changed)
        return self.ending.finish(lane, self._program.app_state.close)

    def _run_queue(self) -> None:
        ending, lane = self.ending, self._lane
        self._shifts += 1
        self._turn.release()
        if self._is_asleep:
            self._wake_watcher()
        ending.in_call = True
        while lane.run(_BETWEEN_LOOKS):
            if monotonic() > self._next_pause:
                sleep(0.0001)  # a thread that drops the GIL only to write can starve the watcher of it
                self._next_pause = monotonic() + _TICK / 2
        ending.in_call = False
        if ending.stopping:
            raise Stop
        if not self._turn.acquire(False):
            self._is_wanted = True
            self._source.wake()
            self._turn.acquire()
            self._is_wanted = False

    def _wake_main(self) -> None:
        """A sync call was queued. The main thread looks at the queue after its calls, but not while it reads."""
        if get_ident() != self._main and not self.ending.in_call:
            self._source.wake()

    def _watch(self) -> None:
        while not self._intake.is_over and not self.ending.stopping:
            shifts = self._shifts
            sleep(_TICK)
            if self._shifts != shifts:
                continue
            if self._turn.acquire(False):
                try:
                    while not (self._is_wanted or self._intake.is_over or self.ending.stopping):
                        self._intake.step()
                except OutputGone:
                    self.ending.stop(0)
                finally:
                    self._turn.release()
                continue
            self._is_asleep = True
            while self._shifts == shifts and self._turn.locked() and not self._alarm.acquire(timeout=0.5):
                pass
            self._is_asleep = False

    def _wake_watcher(self) -> None:
        self._is_asleep = False
        if self._alarm.locked():
            self._alarm.release()

    def _changed(self, what: str, uri: str | None) -> None:
        from opfold.mcp.subscriptions import tell_session

        tell_session(self, what, uri)

    def reply(self, response: bytes | None) -> None:
        if response is None:
            return
        if self._verbose:
            log_message("sent", response)
        self._writing.acquire()
        try:
            if len(response) > _LONG:
                self._write_whole(response)
                response = b""
            if (written := os.write(self._sink, response + b"\n")) <= len(response):
                self._write_whole(response[written:] + b"\n")
        except OSError:
            self.ending.stop(0)
        finally:
            self._writing.release()

    def _write_whole(self, data: bytes) -> None:
        left = memoryview(data)
        while left:
            left = left[os.write(self._sink, left) :]

    def send(self, message: bytes) -> None:
        self.reply(message)


def serve(program: Program, options: ServerOptions) -> int:
    source, sink = protect()
    close_in_children()
    print_to_log()
    if sys.platform != "win32":
        os.set_blocking(source, True)
        os.set_blocking(sink, True)
    if os.isatty(source):
        log(f"{program.about['name']} is serving MCP on standard input and output. Ctrl-C stops it.", INFO)
    stdio = Stdio(program, options, source, sink)
    if "eager" in program.about.get("hooks", ()):
        from opfold.mcp.hooks import make_eager_services

        make_eager_services(stdio.server)
    return stdio.serve()

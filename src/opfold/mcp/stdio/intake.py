"""From standard input to the protocol core, at the pace that the server's limits allow."""

from __future__ import annotations

from time import sleep

from opfold.mcp.load import NoRoom
from opfold.mcp.stdio.framing import Framer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from opfold.mcp.peer import Peer
    from opfold.mcp.server import Server
    from opfold.mcp.stdio.backlog import Backlog
    from opfold.mcp.stdio.source import Source

_RETRY = 0.002  # seconds between looks for room, while the server is full


class Intake:
    """One thread at a time may call `step`."""

    def __init__(self, server: Server, peer: Peer, source: Source, input_ended: Callable[[], None]) -> None:
        self.is_over = False  # the input has ended, and all of it was passed on
        self._server = server
        self._load = server.load
        self._peer = peer
        self._source = source
        self._input_ended = input_ended
        self._has_ended = False
        self._max_calls = server.options.max_calls
        self._framer = Framer(server.options.max_bytes, self._refuse_long)
        self._backlog: Backlog | None = None  # set while requests are waiting for room

    def step(self) -> None:
        """Take in what has arrived, so that a cancellation is seen before the calls queued ahead of it start."""
        lines, calls = self._framer.lines, self._load.calls
        if self._backlog is not None:
            self._step_when_full(self._backlog)
            return
        if not lines:
            self._read(None)
        elif len(calls) >= self._max_calls:
            self._begin_backlog()  # only now, as a main thread that has run its queue meanwhile finds room again
        while lines and len(calls) < self._max_calls:
            if (line := lines.popleft()) is None:
                self._end_input()
                self.is_over = True
                return
            try:
                self._server.receive(line, self._peer, True)
            except NoRoom:
                lines.appendleft(line)
                self._begin_backlog()
                return

    def _read(self, timeout: float | None) -> None:
        if (chunk := self._source.read(timeout)) is not None:
            self._framer.feed(chunk)

    def _end_input(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._server.close(self._peer.session)
            self._server.stop_asking()
            self._input_ended()

    def _begin_backlog(self) -> None:
        from opfold.mcp.stdio.backlog import Backlog

        self._backlog = Backlog(self._load)

    def _step_when_full(self, backlog: Backlog) -> None:
        size = backlog.size
        while len(self._load.calls) < self._max_calls and (line := backlog.take()):
            self._server.receive(line, self._peer)
        if backlog.size != size:
            return
        lines = self._framer.lines
        if not backlog.size and (not lines or lines[0] is None) and len(self._load.calls) < self._max_calls:
            self._backlog = None
        elif lines and lines[0] is None:
            self._end_input()
            sleep(_RETRY)
        elif backlog.is_full and not self._awaits_client():
            sleep(_RETRY)  # back-pressure: the client's writes block once the pipe is full
        else:
            if not lines:
                self._read(_RETRY)
            while lines and (line := lines[0]) is not None:
                lines.popleft()
                self._sort(line, backlog)

    def _awaits_client(self) -> bool:
        return bool(self._peer.session.questions or self._load.detached)

    def _sort(self, line: bytes, backlog: Backlog) -> None:
        if (held := backlog.sort(line)) is None:
            self._server.receive(line, self._peer)
        elif backlog.is_full and self._awaits_client():  # the answer that a call is waiting for must get through
            self._server.refuse_unread(line, line, "The server is busy: too many requests are waiting.", self._peer)
        else:
            backlog.hold(held)

    def _refuse_long(self, head: bytes, tail: bytes) -> None:
        reason = f"The message is longer than {self._server.options.max_bytes} bytes (--max-bytes)."
        self._server.refuse_unread(head, tail, reason, self._peer)

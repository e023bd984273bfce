"""One request's way back to its client: a JSON response, or an event stream if anything must go out before that.

A request that has been quiet for long gets the stream too.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from threading import Lock, get_ident

from opfold.mcp.http.headers import RequestHeaders
from opfold.mcp.http.wire import Header, Headers, Receive, Send, respond, write
from opfold.mcp.log import log_message
from opfold.mcp.options import ServerOptions
from opfold.mcp.peer import Peer
from opfold.mcp.protocol import ErrorResponse

BACKLOG = 1 << 20  # bytes that may wait for a slow reader
KEEP_ALIVE = 10.0  # seconds of silence until a comment is sent, since clients and proxies drop a quiet request
_STREAM = ((b"content-type", b"text/event-stream"), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no"))


class DisconnectWatcher:
    """Calls `Channel.watch` on the requests that last 20 to 30 ms. Quicker ones cost no task and no timer."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._recent: dict[Channel, Receive] = {}

    def add(self, channel: Channel, receive: Receive) -> dict[Channel, Receive]:
        """Gives the group that it has joined, and must leave when it ends."""
        if self._loop is not channel.loop:
            self._loop, self._recent = channel.loop, {}
            self._loop.call_later(0.01, self._close, self._loop, self._recent)
        self._recent[channel] = receive
        return self._recent

    def _close(self, loop: asyncio.AbstractEventLoop, group: dict[Channel, Receive]) -> None:
        def watch() -> None:
            for channel, receive in group.items():
                channel.watch(receive)

        self._loop = None
        loop.call_later(0.02, watch)


class Channel(Peer):
    """Any thread may `send` and `reply`. `deliver` writes what they leave, on the request's own loop."""

    is_http = True
    must_stream = False
    _is_gone = False
    _response: bytes | None = None
    _backlog = 0
    _waiter: asyncio.Future[None] | None = None

    def __init__(self, options: ServerOptions, headers: Headers, extra: tuple[Header, ...]) -> None:
        self.options = options
        self.headers = headers
        self.extra = extra  # headers for the response
        self.loop = asyncio.get_running_loop()
        self._thread = get_ident()
        self._lock = Lock()
        self._is_over = False
        self._watchers: tuple[asyncio.Task[None] | asyncio.TimerHandle, ...] = ()
        self._events: list[bytes] = []
        self._overflow: set[bytes] = set()

    @property
    def request_headers(self) -> RequestHeaders:
        return RequestHeaders(self.headers)

    @property
    def is_gone(self) -> bool:
        return self._is_gone

    @property
    def takes_reports(self) -> bool:
        accepted = self.headers.get(b"accept", b"*/*").lower()
        return self._backlog < BACKLOG and any(kind in accepted for kind in (b"text/event-stream", b"*/*", b"text/*"))

    def send(self, message: bytes) -> None:
        with self._lock:
            if self._is_over or self._is_gone or message in self._overflow:
                return
            if self._backlog >= BACKLOG:
                # Progress and log messages are no longer sent. Of the notices of change, one of each will do.
                self._overflow.add(message)
            self._events.append(message)
            self._backlog += len(message)
            is_first = len(self._events) == 1
        if is_first:
            self._soon(self._wake)

    def reply(self, response: bytes | None) -> None:
        with self._lock:
            if self._is_over:
                return
            self._response, self._is_over = response, True
        self._soon(self._wake)

    def disconnected(self) -> None:
        raise NotImplementedError

    def _soon(self, callback: Callable[[], object]) -> None:
        if get_ident() == self._thread:
            callback()
            return
        try:
            self.loop.call_soon_threadsafe(callback)
        except RuntimeError:
            pass  # the loop has closed, and a sync call outlived it

    def _wake(self) -> None:
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)

    def _sleep(self) -> asyncio.Future[None]:
        self._waiter = self.loop.create_future()
        return self._waiter

    async def deliver(self, receive: Receive, send: Send, watcher: DisconnectWatcher) -> None:
        group = watcher.add(self, receive)
        try:
            while not (self._is_over or self._events):
                await self._sleep()
            if self._events or (self._response is None and self.must_stream):
                await self._stream(send)
            else:
                await self._respond(send, self._response or b"")
        except OSError:
            self._lose()
            while not self._is_over:  # a handshake-era call goes on, and can still be cancelled
                await self._sleep()
        finally:
            del group[self]
            for each in self._watchers:
                each.cancel()
            self._lose()

    def _respond(self, send: Send, body: bytes) -> Awaitable[None]:
        status, headers = 200 if body else 202, self.extra
        # In the handshake era, 404 would say that the session is gone.
        if type(body) is ErrorResponse and (self.is_modern or body.status != 404):
            status, headers = body.status, headers + body.headers
        if self.options.verbose and body:
            log_message("sent", body)
        return respond(send, status, body, headers, self.options.client_timeout)

    async def _stream(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": [*_STREAM, *self.extra]})
        is_last = False
        while not is_last:
            if not (self._is_over or self._events):
                timer = self.loop.call_later(KEEP_ALIVE, self._wake)
                await self._sleep()
                timer.cancel()
            with self._lock:
                events, self._events, self._backlog, is_last = self._events, [], 0, self._is_over
                self._overflow.clear()
            if is_last and self._response is not None:
                events.append(self._response)
            data = b"".join(map(self._frame, events))
            await write(send, data if data or is_last else b":\n\n", self.options.client_timeout)
        await send({"type": "http.response.body"})

    def _frame(self, message: bytes) -> bytes:
        if not message:
            return b":\n\n"
        if self.options.verbose:
            log_message("sent", message)
        return b"data: %b\n\n" % message

    def watch(self, receive: Receive) -> None:
        """This request is not a quick one: notice its client leaving, and do not leave that client in silence."""

        async def wait() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self._lose()

        self._watchers = (self.loop.create_task(wait()), self.loop.call_later(KEEP_ALIVE, self._begin_stream))

    def _begin_stream(self) -> None:
        if self.takes_reports:
            self.send(b"")  # a comment

    def _lose(self) -> None:
        if not (self._is_over or self._is_gone):
            self._is_gone = True
            self.disconnected()

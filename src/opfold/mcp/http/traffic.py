"""What an endpoint has in flight: the limits on it, and bringing it to an end."""

from __future__ import annotations

import asyncio
from time import monotonic

from opfold.mcp.http.exchange import Exchange
from opfold.mcp.http.wire import HttpError, busy
from opfold.mcp.log import log
from opfold.mcp.server import Server
from opfold.process import signals

_TO_NOTICE = 2.0  # seconds for cancelled calls to end


class Traffic:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._options = server.options
        self.exchanges: set[Exchange] = set()
        self._running = server.load.calls  # queued or running, whether or not anybody still waits for them
        self._awaited = 0  # calls whose response is not yet written, whether or not they are running
        # Those that never end by themselves, each with the task that ends it when its token lapses.
        self._streams: dict[Exchange, asyncio.Task[None] | None] = {}
        self._stopping_until = 0.0
        self._handlers = signals.Handlers()
        self._has_admitted = False
        self._is_finishing = False

    @property
    def is_stopping(self) -> bool:
        return monotonic() < self._stopping_until

    def admit(self, starts_work: bool) -> None:
        """Count a call that has just been read, or raise if there is no room for it."""
        if self._is_finishing and starts_work:  # a job that is draining can still be waited for
            raise busy("The server is stopping.")
        # An answer or a cancellation may be what the calls in flight are waiting for, so those have more room.
        most = self._options.max_calls + (0 if starts_work else self._options.max_jobs)
        # A call's thread may be a moment behind its reply, and that must not turn the client's next call away.
        if self._awaited >= most or (
            len(self._running) > most and sum(not call.is_finished for call in self._running.copy()) > most
        ):
            raise busy(f"{most} calls are in flight already (--max-calls).")
        self._awaited += 1
        if not self._has_admitted:  # by now the ASGI server has installed its handlers
            self._has_admitted = True
            signals.reset_hosts_in_children()

    def open_stream(self, exchange: Exchange) -> None:
        if self.is_stopping:
            raise busy("The server is stopping.")
        if len(self._streams) >= self._options.max_streams:
            raise busy(f"{self._options.max_streams} streams are open already (--max-streams).")
        if not self._streams:
            # An ASGI server waits for every response to end before it tells the app to stop, so we have to overhear.
            ending = (signals.INTERRUPT, *signals.TERMINATE)
            self._handlers.overhear(ending, lambda: exchange.loop.call_soon_threadsafe(self.wind_down))
        if exchange not in self._streams:
            self._streams[exchange] = exchange.loop.create_task(exchange.end_with_token()) if exchange.caller else None

    def remove(self, exchange: Exchange) -> None:
        self.exchanges.discard(exchange)
        self._awaited -= len(exchange.calls)
        exchange.calls.clear()  # each refers back to it, and the collector need not be left to find that
        if exchange in self._streams:
            if (watcher := self._streams.pop(exchange)) is not None:
                watcher.cancel()
            if not self._streams:
                self._handlers.restore()

    def wind_down(self) -> None:
        """End the streams and fail the open questions. Calls go on."""
        self._stopping_until = monotonic() + self._options.grace + _TO_NOTICE
        self._server.stop_asking()
        for exchange in self.exchanges.copy():
            self._server.close(exchange.session)
            if exchange in self._streams:
                exchange.reply(None)

    async def finish(self) -> None:
        """`wind_down`, give running calls the grace period, and cancel what is left."""
        self._is_finishing = True
        self.wind_down()
        if not await self._is_quiet_within(self._options.grace):
            left = len(self._server.load.unfinished())
            log(f"{left} call(s) did not finish within {self._options.grace:g} s (--grace).")
            self.give_up()
            await self._is_quiet_within(_TO_NOTICE)
        self._stopping_until, self._is_finishing = 0.0, False
        self._server.is_stopping = False

    def give_up(self) -> None:
        for exchange in self.exchanges.copy():
            id = next(iter(exchange.calls)).request.id if len(exchange.calls) == 1 else None
            has_started = any(call.job is not None and call.job.is_started for call in exchange.calls)
            reason = "The server stopped before the call finished."
            error = HttpError(503, f"{reason} It may still take effect.") if has_started else busy(reason)
            exchange.reply(error.response(id))
            exchange.cancel()
        for detached in self._server.load.detached.copy().values():
            detached.cancel("The server stopped before the job finished.")

    async def _is_quiet_within(self, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while self._server.load.unfinished() and monotonic() < deadline:
            await asyncio.sleep(0.01)
        return not self._server.load.unfinished()

"""`mcp serve --http`: binding the address, running uvicorn, and stopping in good order."""

import asyncio
import os
import socket
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import AsyncExitStack, contextmanager, suppress
from types import FrameType

from opfold.errors import Unavailable, UsageError
from opfold.mcp.http import handover, siblings, supervisor
from opfold.mcp.http.endpoint import Endpoint
from opfold.mcp.http.extra import missing_extra
from opfold.mcp.http.guard import NO_AUTHENTICATION
from opfold.mcp.http.options import is_loopback
from opfold.mcp.log import INFO, log
from opfold.mcp.options import ServerOptions
from opfold.process.signals import INTERRUPT, TERMINATE, Handlers
from opfold.program import Program

try:
    import uvicorn

    from opfold.mcp.http.upgrades import NoUpgrades
except ImportError as error:
    raise missing_extra(error) from None

_BACKLOG = 2048
_TO_FLUSH = 2.0  # seconds after the grace period for the last responses to go out


class _Uvicorn(uvicorn.Server):
    def __init__(self, endpoint: Endpoint, announce: Callable[[], None]) -> None:
        config = uvicorn.Config(
            endpoint,
            http=NoUpgrades,
            ws="none",
            lifespan="off",
            interface="asgi3",
            workers=1,
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=75,  # longer than load balancers keep theirs, so that they close first
            timeout_graceful_shutdown=int(endpoint.options.grace + _TO_FLUSH),
        )
        super().__init__(config)
        self._endpoint = endpoint
        self._announce = announce
        self.code = 0
        self.has_returned = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        await super().startup(sockets)
        self._announce()

    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """Unlike uvicorn's own, this does not raise the signal again, which would skip all clean-up."""
        handlers = Handlers()
        handlers.catch((INTERRUPT, *TERMINATE), self.handle_exit)
        try:
            yield
        finally:
            handlers.restore()

    def stop(self) -> None:
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == INTERRUPT:
            if self.code and self.started:
                self._loop.call_soon_threadsafe(self._endpoint.traffic.give_up)
            self.code = 130
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        watchdog = threading.Timer(self._endpoint.options.grace + supervisor.TO_CLEAN_UP, self._end_if_stuck)
        watchdog.daemon = True
        watchdog.start()
        if self._endpoint.health.is_watched:  # keep listening, so that /healthz can say that the server is draining
            await self._endpoint.traffic.finish()
        await asyncio.gather(self._endpoint.traffic.finish(), super().shutdown(sockets))
        await self._endpoint.app_state.close_async()

    def _end_if_stuck(self) -> None:
        """An operation may ignore its cancellation, or leave a thread that the interpreter waits for."""
        if not self.has_returned or not threading.main_thread().is_alive():
            os._exit(1)


def _bind(options: ServerOptions, is_open_to_all: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if is_open_to_all and not is_loopback(str(address[0])):
            raise UsageError(f"{options.host} is a public address, and there is no authentication.", NO_AUTHENTICATION)
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]  # it repeats the address
        hint = "Choose another address with --host or --port."
        raise Unavailable(f"Cannot listen on {options.host}, port {options.port}: {reason}.", hint) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio leaves it off on a socket made this way
    return listener


def _new_loop(is_worker: bool) -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        # A socket can belong to one process's completion port only.
        return asyncio.SelectorEventLoop() if is_worker else asyncio.new_event_loop()
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


def _run(endpoint: Endpoint, listener: socket.socket, announce: Callable[[], None], line: socket.socket | None) -> int:
    server = _Uvicorn(endpoint, announce)

    async def main() -> None:
        await endpoint.start()
        async with AsyncExitStack() as stack:
            if line is not None:
                store = await stack.enter_async_context(siblings.joined(line, server.stop))
                endpoint.share(store)  # with --state-url, the workers share through that instead
            stack.push_async_callback(endpoint.stop_sharing)
            await server.serve([listener])

    try:
        with asyncio.Runner(loop_factory=lambda: _new_loop(line is not None)) as runner:
            serving = runner.get_loop().create_task(main())
            while not serving.done():
                # asyncio lets `sys.exit` in any task out of the loop, though whoever awaits that task gets it too.
                with suppress(SystemExit):
                    runner.get_loop().run_until_complete(serving)
            serving.result()
    finally:
        server.has_returned = True
    return server.code


def serve(program: Program, options: ServerOptions) -> int:
    """Serve until a signal comes. Gives the exit code."""
    endpoint = Endpoint(program, options)
    endpoint.secure()
    if inherited := handover.inherited():
        listener, line = inherited
        with listener:
            return _run(endpoint, listener, lambda: None, line)
    with _bind(options, endpoint.guard.is_open_to_all) as listener:
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}{options.path}"

        def announce() -> None:
            log(f"{program.about['name']} is serving MCP at {url}", INFO)
            endpoint.advise()

        if options.workers > 1:
            return supervisor.supervise(options, listener, announce)
        return _run(endpoint, listener, announce, None)

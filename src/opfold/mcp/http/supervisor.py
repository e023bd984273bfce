"""`--workers`: running this very command several times over on one listening socket.

That works however the app was started, where importing it by name would not, and shares nothing that a fork would.
Each worker has a line to the supervisor. What it writes there goes to the others, and it stops when the line ends.
"""

import asyncio
import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from opfold.mcp.calls import log
from opfold.mcp.settings import Settings
from opfold.mcp.state import KEY_VARIABLE

TO_CLEAN_UP = 15.0  # seconds after the grace period until a process is ended, whatever it is doing
_SOCKETS_VARIABLE = "OPFOLD_WORKER_SOCKETS"


def inherited() -> tuple[socket.socket, socket.socket] | None:
    """In a worker, the listening socket and the line to the supervisor."""
    numbers = os.environ.pop(_SOCKETS_VARIABLE, None)
    if numbers is None:
        return None
    listener, line = (socket.socket(fileno=int(number)) for number in numbers.split())
    listener.set_inheritable(False)
    line.set_inheritable(False)
    return listener, line


class Line:
    """Messages between a worker and the supervisor. The first from a worker is empty, and says that it has started."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._is_open = True

    def write(self, message: bytes) -> None:
        # Messages for a process that has stopped reading are dropped rather than piled up.
        if self._is_open and not self._writer.is_closing() and self._writer.transport.get_write_buffer_size() < 1 << 24:
            self._writer.write(len(message).to_bytes(8) + message)

    async def messages(self) -> AsyncIterator[bytes]:
        try:
            while True:
                yield await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(8)))
        except (asyncio.IncompleteReadError, OSError):
            pass

    def end(self) -> None:
        if self._is_open and not self._writer.is_closing():
            self._is_open = False
            self._writer.write_eof()

    def close(self) -> None:
        self._writer.close()


def _own_command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, *sys.argv[1:]]
    arguments = sys.orig_argv[1:]
    main = sys.modules["__main__"]
    if main.__spec__ is None and sys.argv[0] in arguments and getattr(main, "__file__", None):
        arguments[arguments.index(sys.argv[0])] = str(main.__file__)  # the app may have changed the working folder
    return [sys.executable, *arguments]


class _Supervisor:
    def __init__(self, settings: Settings, listener: socket.socket, announce: Callable[[], None]) -> None:
        self._settings = settings
        self._listener = listener
        self._announce = announce
        self._key = os.environ.get(KEY_VARIABLE) or secrets.token_urlsafe(32)
        self._workers: dict[Line, subprocess.Popen[bytes]] = {}
        self._starts = 0
        self._code: int | None = None

    async def run(self) -> int:
        loop = asyncio.get_running_loop()

        def signalled(number: int, _: object) -> None:
            loop.call_soon_threadsafe(self._stop, 130 if number == signal.SIGINT else 0)

        names = [name for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
        handlers = {number: signal.signal(number, signalled) for number in (getattr(signal, name) for name in names)}
        try:
            await asyncio.gather(*(self._keep_one() for _ in range(self._settings.workers)))
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return self._code or 0

    def _stop(self, code: int) -> None:
        if self._code is None:
            self._code = code
            self._listener.close()
            for line, process in self._workers.items():
                line.end()
                asyncio.get_running_loop().call_later(self._settings.grace + TO_CLEAN_UP + 1, process.kill)

    async def _keep_one(self) -> None:
        while self._code is None:
            ours, theirs = socket.socketpair()
            line = Line(*await asyncio.open_connection(sock=ours))
            try:
                with theirs:
                    if self._code is not None:
                        return
                    process = self._workers[line] = self._spawn(theirs)
                started = await self._relay(line)
                while process.poll() is None:
                    await asyncio.sleep(0.02)
            finally:
                self._workers.pop(line, None)
                line.close()
            if self._code is None:
                outcome = "Starting another." if started else "It had not begun to serve, so the server stops."
                log(f"worker {process.pid} ended with code {process.returncode}. {outcome}")
                if not started:
                    self._stop(1)

    def _spawn(self, line: socket.socket) -> subprocess.Popen[bytes]:
        numbers = [self._listener.fileno(), line.fileno()]
        environment = os.environ | {KEY_VARIABLE: self._key, _SOCKETS_VARIABLE: " ".join(map(str, numbers))}
        passing: dict[str, Any] = {"pass_fds": numbers}
        if sys.platform == "win32":
            self._listener.set_inheritable(True)
            line.set_inheritable(True)
            passing = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": numbers})}
        return subprocess.Popen(_own_command(), env=environment, stdin=subprocess.DEVNULL, **passing)

    async def _relay(self, line: Line) -> bool:
        """Gives whether the worker got as far as serving."""
        started = False
        async for message in line.messages():
            if started:
                for other in self._workers.keys() - {line}:
                    other.write(message)
            else:
                started = True
                self._starts += 1
                if self._starts == self._settings.workers:
                    self._announce()
        return started


def supervise(settings: Settings, listener: socket.socket, announce: Callable[[], None]) -> int:
    return asyncio.run(_Supervisor(settings, listener, announce).run())

"""The shared state of `--workers`. The supervisor holds it, and each worker reaches it over its own line."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

from msgspec import msgpack

from opfold.mcp.store import RESULT_SECONDS, Store, StoreDown, Topic, pending
from opfold.mcp.store.expiring import ExpiringCache

_BACKLOG = 1 << 24  # bytes that may wait for a process that has stopped reading, before news for it is dropped


class WorkerLine:
    """Messages between a worker and the supervisor. Each is a list that begins with its kind."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @property
    def is_congested(self) -> bool:
        return self._writer.is_closing() or self._writer.transport.get_write_buffer_size() >= _BACKLOG

    def write(self, *message: object) -> None:
        if not self._writer.is_closing():
            data = msgpack.encode(message)
            self._writer.write(len(data).to_bytes(8) + data)

    async def messages(self) -> AsyncIterator[list[Any]]:
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                yield msgpack.decode(await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(8))))

    async def close(self) -> None:
        self._writer.close()
        with suppress(OSError):
            await self._writer.wait_closed()


class Hub:
    """The supervisor's side."""

    def __init__(self, budget: int) -> None:
        self._store = Store()
        self._kept = ExpiringCache(RESULT_SECONDS, budget)
        self._lines: dict[str, WorkerLine] = {}  # by node

    async def serve(self, line: WorkerLine, on_start: Callable[[], None]) -> bool:
        """Until the worker has gone. Gives whether it got as far as serving."""
        node = None
        async for kind, *rest in line.messages():
            if kind == "started":
                node = rest[0]
                self._lines[node] = line
                on_start()
            elif kind == "keep":
                self._kept.put(*rest)
            elif kind == "tell":
                self._pass_on(line, *rest)
            else:
                line.write("reply", rest[0], self._answer(kind, *rest[1:]))
        return self._lines.pop(node or "", None) is not None

    def _pass_on(self, sender: WorkerLine, node: str | None, topic: Topic, message: bytes) -> None:
        for name, line in self._lines.items():
            if (name == node or (node is None and line is not sender)) and not line.is_congested:
                line.write("news", topic, message)

    def _answer(self, kind: str, *arguments: Any) -> object:
        if kind == "spend":
            return self._store.spend(*arguments).result()
        return self._kept.get(*arguments) if kind == "fetch" else arguments[0] not in self._lines


class WorkerStore(Store):
    """A worker's side. Make this on the event loop that `line` belongs to."""

    def __init__(self, line: WorkerLine) -> None:
        super().__init__()
        self._line = line
        self._loop = asyncio.get_running_loop()
        self._numbers = count()
        self._awaited: dict[int, Future[Any]] = {}
        self._is_cut_off = False

    async def listen(self, stop: Callable[[], None]) -> None:
        """`stop` is called when the supervisor says so, or has gone."""
        try:
            async for kind, *rest in self._line.messages():
                if kind == "reply":
                    self._awaited.pop(rest[0]).set_result(rest[1])
                elif kind == "news":
                    self._loop.call_soon(self.heard, *rest)
                else:
                    stop()
        finally:
            self._is_cut_off = True
            self._fail_awaited()
            stop()

    def _fail_awaited(self) -> None:
        for number in self._awaited.copy():
            if (future := self._awaited.pop(number, None)) is not None:
                future.set_exception(StoreDown())

    def _write(self, *message: object) -> None:
        with suppress(RuntimeError):  # the loop has closed, and a sync call outlived it
            self._loop.call_soon_threadsafe(self._line.write, *message)

    def _ask(self, kind: str, *arguments: object) -> Future[Any]:
        number = next(self._numbers)
        future: Future[Any] = pending()
        self._awaited[number] = future
        self._write(kind, number, *arguments)
        if self._is_cut_off:
            self._fail_awaited()
        return future

    def spend(self, nonce: str, issued: float, expires: float) -> Future[bool]:
        return self._ask("spend", nonce, issued, expires)

    def keep(self, key: str, record: bytes) -> None:
        self._write("keep", key, record)

    def fetch(self, key: str) -> Future[bytes | None]:
        return self._ask("fetch", key)

    def tell(self, node: str, topic: Topic, message: bytes) -> None:
        self._write("tell", node, topic, message)

    def tell_all(self, topic: Topic, message: bytes) -> None:
        self._write("tell", None, topic, message)

    def is_gone(self, node: str) -> Future[bool]:
        return self._ask("is_gone", node)


@asynccontextmanager
async def joined(connection: socket.socket, stop: Callable[[], None]) -> AsyncIterator[WorkerStore]:
    """Inside this, a worker is in touch with its supervisor."""
    line = WorkerLine(*await asyncio.open_connection(sock=connection))
    store = WorkerStore(line)
    listening = asyncio.create_task(store.listen(stop))
    line.write("started", store.node)
    try:
        yield store
    finally:
        listening.cancel()
        await line.close()

"""A server's detached calls: their handles, the limit on them, and the results that are kept."""

from __future__ import annotations

import hmac
import os
import sys
from time import time
from typing import TYPE_CHECKING, Protocol

import msgspec

from opfold.errors import Unavailable
from opfold.mcp.detached.records import Inquiry, Snapshot, Visitor, bare, may_see
from opfold.mcp.detached.running import DetachedCall
from opfold.mcp.detached.visits import FirstVisit, JobWait, Visit
from opfold.mcp.store import NODE_LENGTH, RESULT_SECONDS, StoreDown
from opfold.mcp.store.expiring import ExpiringCache

if TYPE_CHECKING:
    from opfold.calls.context import Caller
    from opfold.mcp.calls import ToolCall
    from opfold.mcp.server import Server

# A key is the process, the time in milliseconds, and 96 random bits, in hexadecimal. A handle adds a signature.
_TIME = slice(NODE_LENGTH, NODE_LENGTH + 11)
_SIGNATURE_LENGTH = 16
_LONGEST_MESSAGE = 1000  # characters of a job's progress

_decode = msgspec.json.Decoder(Snapshot).decode


class Elsewhere(Protocol):
    """The calls of other processes."""

    def visit(self, inquiry: Inquiry, visitor: Visitor) -> None: ...

    def leave(self, key: str, visitor: Visitor, cancels: bool) -> None: ...


def from_record(record: bytes | None, inquiry: Inquiry) -> Snapshot:
    snapshot = None if record is None else _decode(record)
    return snapshot if snapshot is not None and may_see(inquiry, snapshot.scopes, snapshot.round) else bare("unknown")


class DetachedCalls:
    elsewhere: Elsewhere | None = None

    def __init__(self, server: Server) -> None:
        self._server = server
        self.answer_timeout = server.options.answer_timeout
        self.max_depth = server.options.max_depth
        self.longest_message = min(_LONGEST_MESSAGE, server.options.max_result // 32)  # a job's object holds it twice
        self.threads = server.program.app_state.threads()
        self._running = server.load.detached
        self._kept = ExpiringCache(RESULT_SECONDS, server.options.max_kept)

    # Handles

    def handle(self, key: str, caller: Caller | None) -> str:
        subject = None if caller is None else caller.subject
        return key + self._server.seals.signature(key, f"call of {subject!a}")[:_SIGNATURE_LENGTH]

    def key_of(self, handle: str, caller: Caller | None) -> str | None:
        """None unless a server with our key gave this handle to this caller."""
        key = handle[:-_SIGNATURE_LENGTH]
        return key if handle.isascii() and hmac.compare_digest(handle, self.handle(key, caller)) else None

    @staticmethod
    def created(key: str) -> float:
        return int(key[_TIME], 16) / 1000

    # The calls of this process

    def detach(self, call: ToolCall) -> FirstVisit:
        """Let `call` outlive its request, which becomes a visit like any other. Raises Unavailable."""
        store, most = self._server.store, self._server.options.max_jobs
        if len(self._running) >= most:
            busy = f"The server is busy: {most} jobs and calls that await an answer are open already (--max-jobs)."
            raise Unavailable(busy, "Try again later.")
        if store.down_since is not None:
            raise StoreDown
        key = f"{store.node}{int(time() * 1000):011x}{os.urandom(12).hex()}"
        call.detached = self._running[key] = DetachedCall(self, key, call)
        call.visit = visit = FirstVisit(call, key)
        return visit

    def start_job(self, call: ToolCall) -> None:
        """`call` is about to run a background operation."""
        call.authorize(call.operation.scopes)  # or the caller would get a handle that it may not use
        if call.operation.background == "required":
            call.request.require_tasks()
        if call.job is not None and not call.operation.is_async:
            call.job.lane = self.threads.lane("opfold-background", sys.maxsize)  # --max-jobs is the limit
        self.detach(call).begin()

    def resume(self, call: ToolCall, key: str, asked: list[str], round: int, is_job_wait: bool) -> None:
        """`call` brings the answers to these questions, and runs nothing itself."""
        call.visit = (JobWait if is_job_wait else Visit)(call, key, asked, round)

    def remove(self, detached: DetachedCall) -> None:
        self._running.pop(detached.key, None)

    def keep(self, key: str, snapshot: Snapshot) -> None:
        record, store = msgspec.json.encode(snapshot), self._server.store
        for evicted in self._kept.put(key, record):
            store.forget(evicted)
        store.keep(key, record)

    def has_kept(self, key: str) -> bool:
        return self._kept.get(key) is not None

    # Visiting a call, wherever it is

    def visit(self, inquiry: Inquiry, visitor: Visitor) -> None:
        if (detached := self._running.get(inquiry.key)) is not None:
            detached.visit(inquiry, visitor)
        elif self.elsewhere is None or inquiry.key.startswith(self._server.store.node):
            visitor.see(from_record(self._kept.get(inquiry.key), inquiry))
        else:
            self.elsewhere.visit(inquiry, visitor)

    def leave(self, key: str, visitor: Visitor | None, cancels: bool) -> None:
        """The visitor wants no reply any more."""
        if (detached := self._running.get(key)) is not None:
            detached.leave(visitor, cancels)
        elif self.elsewhere is not None and visitor is not None:
            self.elsewhere.leave(key, visitor, cancels)

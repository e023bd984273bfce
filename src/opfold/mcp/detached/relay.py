"""Visits to a call that another process runs.

Messages may be lost and processes may die. So a visit is sent again each second until it has its reply, and the
process that runs the call applies it only once.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import TYPE_CHECKING, Any

from msgspec import Struct, json, structs

from opfold.mcp.detached.records import Inquiry, Snapshot, Visitor, bare
from opfold.mcp.detached.registry import from_record
from opfold.mcp.store import NODE_LENGTH, Store
from opfold.mcp.store.expiring import ExpiringCache
from opfold.text import encodable

if TYPE_CHECKING:
    from opfold.mcp.detached.registry import DetachedCalls

_AGAIN = 1.0  # seconds between attempts
_OUTAGE = 10.0  # seconds that a visit which has been sent waits for the store to come back
_REPLY_SECONDS = 60  # how long a reply can be sent again
_REPLY_BYTES = 32 << 20
_LONG_REPLY = 1 << 20  # bytes; Redis drops a subscriber that has 32 MiB waiting, and all its messages with it
_BETWEEN_REPORTS = 0.05
_MOST_LOGGED = 100  # messages a second, so that one call cannot crowd out the others


class _Message(Struct, tag=lambda name: name.strip("_").lower()):
    """The names of these classes and their fields are part of `store.FORMAT`."""

    id: str  # of the visit; it begins with the visiting node


class _Visit(_Message):
    inquiry: Inquiry


class _Leave(_Message):
    key: str
    cancels: bool


class _Reply(_Message):
    snapshot: Snapshot


class _Progress(_Message):
    report: tuple[int | float, int | float | None, str | None]


class _Log(_Message):
    level: str
    message: str


_decode = json.Decoder(_Visit | _Leave | _Reply | _Progress | _Log).decode


class _Outgoing:
    """A visit from this process."""

    def __init__(self, relay: Relay, inquiry: Inquiry, visitor: Visitor) -> None:
        self.id = relay.store.node + os.urandom(8).hex()
        self.inquiry = inquiry
        self.visitor = visitor
        self._relay = relay
        self._store = relay.store
        self._owner = inquiry.key[:NODE_LENGTH]
        self._was_sent = False
        self._stop_timer: Callable[[], object] = lambda: None
        self._last_success = monotonic()

    def _then(self, future: Future[Any], step: Callable[[Any], None]) -> None:
        def done(_: object) -> None:
            if self.id not in self._relay.outgoing:
                return
            if future.exception() is None:
                self._last_success = monotonic()
                step(future.result())
            elif self._was_sent and monotonic() - self._last_success < _OUTAGE:
                self._later()
            else:
                self.finish(bare("unreachable"))

        future.add_done_callback(done)

    def begin(self) -> None:
        self._or_kept(self._send)

    def _or_kept(self, otherwise: Callable[[], None]) -> None:
        def fetched(record: bytes | None) -> None:
            # Once this visit has been sent, it may be the very one that spent its requestState.
            inquiry = structs.replace(self.inquiry, round=None) if self._was_sent else self.inquiry
            if record is None:
                otherwise()
            else:
                self.finish(from_record(record, inquiry))

        self._then(self._store.fetch(self.inquiry.key), fetched)

    def _send(self) -> None:
        self._was_sent = True
        _tell(self._store, self._owner, _Visit(self.id, self.inquiry))
        self._later()

    def _later(self) -> None:
        pause = _AGAIN - monotonic() % (_AGAIN / 4)  # in step with the other visits, so that they share a wake-up
        self._stop_timer = self._relay.timers.after(pause, self._look_again)

    def _look_again(self) -> None:
        def answered(is_gone: bool) -> None:
            self._or_kept((lambda: self.finish(bare("lost"))) if is_gone else self._send)

        if self.id in self._relay.outgoing:
            self._then(self._store.is_gone(self._owner), answered)

    def finish(self, snapshot: Snapshot) -> None:
        if self._relay.outgoing.pop(self.id, None) is not None:
            self._stop_timer()
            self.visitor.see(snapshot)


class _Incoming:
    """A visitor in another process."""

    def __init__(self, relay: Relay, id: str, key: str) -> None:
        self._relay = relay
        self._id = id
        self._key = key
        self._node = id[:NODE_LENGTH]
        self._next_report = 0.0
        self._logged = 0, 0  # a second, and the messages sent in it

    def see(self, snapshot: Snapshot) -> None:
        reply = json.encode(_Reply(self._id, snapshot))
        self._relay.replies.put(self._id, reply)
        self._relay.incoming.pop(self._id, None)
        # The visitor finds a long result in the store at its next attempt, or else is sent it then.
        if len(reply) < _LONG_REPLY or not self._relay.registry.has_kept(self._key):
            self._relay.store.tell(self._node, "call", reply)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if done == total or monotonic() >= self._next_report:
            self._next_report = monotonic() + _BETWEEN_REPORTS
            _tell(self._relay.store, self._node, _Progress(self._id, (done, total, message)))

    def log(self, level: str, message: str) -> None:
        second = int(monotonic())
        self._logged = second, self._logged[1] + 1 if self._logged[0] == second else 1
        if self._logged[1] <= _MOST_LOGGED:
            _tell(self._relay.store, self._node, _Log(self._id, level, encodable(message)))


def _tell(store: Store, node: str, message: _Message) -> None:
    store.tell(node, "call", json.encode(message))


class Relay:
    def __init__(self, registry: DetachedCalls, store: Store) -> None:
        self.store = store
        self.timers = registry.threads.timers
        self.outgoing: dict[str, _Outgoing] = {}
        self.incoming: dict[str, _Incoming] = {}
        self.replies = ExpiringCache(_REPLY_SECONDS, _REPLY_BYTES)
        self.registry = registry

    def visit(self, inquiry: Inquiry, visitor: Visitor) -> None:
        outgoing = _Outgoing(self, inquiry, visitor)
        self.outgoing[outgoing.id] = outgoing
        outgoing.begin()

    def leave(self, key: str, visitor: Visitor, cancels: bool) -> None:
        for id, outgoing in self.outgoing.copy().items():
            if outgoing.visitor is visitor and self.outgoing.pop(id, None) is not None:
                _tell(self.store, key[:NODE_LENGTH], _Leave(id, key, cancels))

    def hear(self, text: bytes) -> None:
        message = _decode(text)
        if isinstance(message, _Visit):
            self._host(message)
        elif isinstance(message, _Leave):
            self.registry.leave(message.key, self.incoming.pop(message.id, None), message.cancels)
        elif (outgoing := self.outgoing.get(message.id)) is None:
            pass
        elif isinstance(message, _Reply):
            outgoing.finish(message.snapshot)
        elif isinstance(message, _Progress):
            outgoing.visitor.progress(*message.report)
        else:
            outgoing.visitor.log(message.level, message.message)

    def _host(self, visit: _Visit) -> None:
        if visit.id in self.incoming:
            return
        if (reply := self.replies.get(visit.id)) is not None:
            self.store.tell(visit.id[:NODE_LENGTH], "call", reply)
        else:
            visitor = self.incoming[visit.id] = _Incoming(self, visit.id, visit.inquiry.key)
            self.registry.visit(visit.inquiry, visitor)

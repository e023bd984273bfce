"""The requests that wait, undecoded, while the server is full. It goes on reading what must not wait."""

from __future__ import annotations

from collections import deque

import msgspec

from opfold.mcp.load import Load
from opfold.mcp.protocol import JOB_TOOLS, PARKED

_MOST_BYTES = 64 * 1024 * 1024
_OVERHEAD = 200  # bytes to keep one line


class _Params(msgspec.Struct):
    name: str | None = None
    state: str | None = msgspec.field(default=None, name="requestState")
    target: int | str | None = msgspec.field(default=None, name="requestId")  # of a cancellation


class _Envelope(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None
    params: _Params | None = None

    def may_wait(self) -> bool:
        """What starts no call need not wait, and a call that holds a place may be waiting for it."""
        if self.id is None or self.method is None or self.method == "ping" or self.method.startswith("tasks/"):
            return False
        params = self.params or _Params()
        is_job_tool = self.method == "tools/call" and params.name in JOB_TOOLS
        return not (is_job_tool or (params.state or "").startswith(PARKED))


_read_envelopes = msgspec.json.Decoder(_Envelope | list[_Envelope]).decode


class Held(msgspec.Struct):
    id: int | str | None
    line: bytes  # empty once it is cancelled
    footprint: int


class Backlog:
    def __init__(self, load: Load) -> None:
        self.size = 0  # bytes
        self._load = load
        self._held: deque[Held] = deque()
        self._by_id: dict[int | str | None, Held] = {}

    @property
    def is_full(self) -> bool:
        return self.size >= _MOST_BYTES

    def sort(self, line: bytes) -> Held | None:
        """The entry for a line that may wait, or else None. A cancellation takes effect here too."""
        try:
            read = _read_envelopes(line)
        except (ValueError, RecursionError):
            return Held(None, line, self._load.weigh(line))  # it gets its error in its turn
        if isinstance(read, list):
            return Held(None, line, self._load.weigh(line)) if any(each.may_wait() for each in read) else None
        if read.method == "notifications/cancelled" and read.params is not None:
            self._cancel(read.params.target)
        return Held(read.id, line, self._load.weigh(line)) if read.may_wait() else None

    def hold(self, held: Held) -> None:
        self._held.append(held)
        self.size += len(held.line) + _OVERHEAD
        if held.id is not None:
            self._by_id[held.id] = held

    def _cancel(self, id: int | str | None) -> None:
        if (held := self._by_id.pop(id, None)) is not None:
            self.size -= len(held.line)
            held.line, held.footprint = b"", 0

    def take(self) -> bytes | None:
        """The first line that is still wanted, if there is memory for it."""
        while self._held and not self._load.must_wait(self._held[0].footprint):
            held = self._held.popleft()
            self.size -= len(held.line) + _OVERHEAD
            self._by_id.pop(held.id, None)
            if held.line:
                return held.line
        return None

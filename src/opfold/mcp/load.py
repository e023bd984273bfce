"""The calls that a server has in flight, and the memory that their messages take."""

from __future__ import annotations

from _thread import allocate_lock

from opfold.convert.jsontext import footprint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.mcp.calls import ToolCall
    from opfold.mcp.detached.running import DetachedCall

SMALL = 1024  # bytes; --max-calls alone bounds what messages this short can take


class NoRoom(Exception):
    """A message fits in --max-memory only once other calls have ended."""


class Load:
    """A call counts until it is over, even if its caller was answered or has gone.

    A parked call or a job leaves `calls` with its request. It has a limit of its own, but its memory still counts.
    """

    def __init__(self, max_memory: int) -> None:
        self.calls: set[ToolCall] = set()
        self.detached: dict[str, DetachedCall] = {}
        self.max_memory = max_memory
        self._memory = 0
        self._lock = allocate_lock()

    def unfinished(self) -> set[ToolCall]:
        return self.calls.copy() | {each.call for each in self.detached.copy().values()}

    def weigh(self, text: bytes) -> int:
        return 0 if len(text) <= SMALL else footprint(text, rough_below=self.max_memory // 64)

    def must_wait(self, memory: int) -> bool:
        """Whether a message would fit once other calls have ended, but does not now."""
        return self.max_memory - self._memory < memory <= self.max_memory

    def count_memory(self, change: int) -> None:
        with self._lock:
            self._memory += change

"""Values that are kept for a time, within a budget of memory."""

from __future__ import annotations

from collections import OrderedDict
from threading import Lock
from time import monotonic

_LEAST = 4096  # bytes that a value counts for, which bounds the number of small ones too


class ExpiringCache:
    """The oldest values make room for a new one."""

    def __init__(self, seconds: float, budget: int) -> None:
        self._seconds = seconds
        self._budget = budget
        self._lock = Lock()
        self._values: OrderedDict[str, tuple[float, bytes]] = OrderedDict()  # with the time at which each expires
        self._size = 0

    def put(self, key: str, value: bytes) -> list[str]:
        """Gives the keys that had to go before their time."""
        now, evicted = monotonic(), []
        with self._lock:
            self._drop(key)
            self._size += max(len(value), _LEAST)
            while self._values:
                oldest, (expires, _) = next(iter(self._values.items()))
                if expires > now:
                    if self._size <= self._budget:
                        break
                    evicted.append(oldest)
                self._drop(oldest)
            self._values[key] = now + self._seconds, value
        return evicted

    def get(self, key: str) -> bytes | None:
        expires, value = self._values.get(key, (0.0, None))
        return value if expires > monotonic() else None

    def _drop(self, key: str) -> None:
        if (entry := self._values.pop(key, None)) is not None:
            self._size -= max(len(entry[1]), _LEAST)

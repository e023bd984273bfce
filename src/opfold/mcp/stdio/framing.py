"""Bytes to lines, in bounded memory."""

from __future__ import annotations

from collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_BOM = b"\xef\xbb\xbf"
_LONG = 1 << 14  # bytes of a chunk that may well be one line
_END = 400  # how much of each end of an overlong line is kept


class Framer:
    """`lines` gets each line that is not blank, and then None at the end of input."""

    def __init__(self, limit: int, too_long: Callable[[bytes, bytes], None]) -> None:
        """`too_long` is called once for a line past the limit, with as much of its two ends as is known."""
        self.lines: deque[bytes | None] = deque()
        self._limit = limit
        self._too_long = too_long
        self._parts: list[bytes] = []
        self._size = 0
        self._refused = False

    def feed(self, chunk: bytes) -> None:
        """An empty chunk is the end of input."""
        rest = chunk or b"\n"
        if self._size or len(chunk) > _LONG:
            last, newline, rest = rest.partition(b"\n")  # far quicker than `split` on a long line
            if not newline:
                self._hold(last)
                return
            if (line := self._completed(last)) and not line.isspace():
                self.lines.append(line)
        may_need_care = len(rest) > self._limit or _BOM[0] in rest
        whole = rest.split(b"\n")
        rest = whole.pop()
        filled = filter(bytes.strip, map(self._completed, whole) if may_need_care else whole)
        self.lines += filled
        if rest:
            self._hold(rest)
        elif not chunk:
            self.lines.append(None)

    def _hold(self, part: bytes) -> None:
        self._parts.append(part)
        was_over, self._size = self._size > self._limit, self._size + len(part)
        if was_over:
            self._parts[1:] = [b"".join(self._parts[1:])[-_END:]]
        elif self._size > self._limit:
            from opfold.mcp.salvage import salvaged_id

            self._parts = [
                b"".join(part[:_END] for part in self._parts[:_END])[:_END],
                b"".join(self._parts[-_END:])[-_END:],
            ]
            # With the id in hand there is no reason to wait for the end of the line.
            self._refused = salvaged_id(self._parts[0], b"") is not None
            if self._refused:
                self._too_long(self._parts[0], b"")

    def _completed(self, last: bytes) -> bytes:
        """The line that ends so, without a BOM. Empty if it is too long."""
        self._hold(last)
        parts, size, refused = self._parts, self._size, self._refused
        self._parts, self._size, self._refused = [], 0, False
        if size <= self._limit:
            return b"".join(parts).removeprefix(_BOM)
        if not refused:
            self._too_long(parts[0], parts[-1])
        return b""

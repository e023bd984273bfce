"""A table that is wider than the terminal, with its long cells folded onto more lines."""

from __future__ import annotations

import sys
from itertools import zip_longest

from opfold.cli.style import paint, width, wrap

_NARROWEST = 12


def folded(columns: list[list[str]], sizes: list[int], limit: int) -> list[str] | None:
    """None if the columns would be too narrow to read."""
    room = limit - 2 * (len(sizes) - 1)
    cap = next((cap for cap in range(limit, _NARROWEST - 1, -1) if sum(min(size, cap) for size in sizes) <= room), None)
    if cap is None:
        return None
    sizes = [min(size, cap) for size in sizes]
    lines = []
    for index, row in enumerate(zip(*columns, strict=True)):
        cells = [[cell] if width(cell) <= cap else wrap(cell, cap) for cell in row]
        for parts in zip_longest(*cells, fillvalue=""):
            line = "  ".join(
                part + " " * (size - width(part)) for part, size in zip(parts, sizes, strict=True)
            ).rstrip()
            lines.append(line if index else paint(line, "1", sys.stdout))
    return lines

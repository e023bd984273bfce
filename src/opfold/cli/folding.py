"""A table that is wider than the terminal, with its long cells folded onto more lines."""

from __future__ import annotations

import sys
from itertools import zip_longest

from opfold.cli.style import NARROWEST, paint, width, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from opfold.cli.output import Column


def _narrow(table: Sequence[Column], excess: int) -> bool:
    """Take from the widest text until the table fits. Numbers stay whole, and text stays readable."""
    texts = [column for column in table if not column.is_numeric]
    for _ in range(excess):
        widest = max(texts, key=lambda column: column.size, default=None)
        if widest is None or widest.size <= NARROWEST:
            return False
        widest.size -= 1
    return True


def folded(table: Sequence[Column], room: int, gap: str) -> list[str] | None:
    """None if the columns would be too narrow to read."""
    for column in table:
        if not column.is_numeric:
            column.size = min(column.size, room)
    if not _narrow(table, sum(column.size + len(gap) for column in table) - len(gap) - room):
        return None
    lines = []
    for index, row in enumerate(zip(*([column.title, *map(str, column.cells)] for column in table), strict=True)):
        cells = [
            [cell] if width(cell) <= column.size else wrap(cell, column.size)
            for column, cell in zip(table, row, strict=True)
        ]
        for parts in zip_longest(*cells, fillvalue=""):
            line = gap.join(column.padded(part) for column, part in zip(table, parts, strict=True)).rstrip(" ")
            lines.append(line if index else paint(line, "1", sys.stdout))
    return lines

"""What a terminal can show: colour, and how wide text is. Plain ASCII needs no import, which keeps help quick."""

from __future__ import annotations

import os
import sys

from opfold.cli import is_terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def has_colour(stream: Any) -> bool:
    if not is_terminal(stream) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escape sequences as text; the newer hosts announce themselves.
    return sys.platform != "win32" or any(name in os.environ for name in ("WT_SESSION", "TERM_PROGRAM", "TERM"))


def paint(text: str, code: str, stream: Any) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if text and has_colour(stream) else text


def columns(stream: Any) -> int:
    given = os.environ.get("COLUMNS", "")
    if given.isdecimal() and int(given):
        return int(given)
    try:
        return os.get_terminal_size(stream.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 80


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrap(text: str, limit: int) -> list[str]:
    """Break one paragraph at spaces, and inside a word only if that is wider than a line."""
    lines = [""]
    for word in text.split():
        pieces = [word]
        if width(word) > limit:
            from rich.cells import chop_cells

            pieces = chop_cells(word, limit)
        for piece in pieces:
            if lines[-1] and width(lines[-1]) + 1 + width(piece) > limit:
                lines.append("")
            lines[-1] += " " + piece if lines[-1] else piece
    return lines

"""A result on standard output: plain text, aligned fields, a table, or JSON."""

from __future__ import annotations

import sys

from opfold.cli import is_terminal
from opfold.cli.style import columns, paint, width
from opfold.runtime.wording import encodable, inert, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_GAP = "  "
_UNESCAPED = {code: f"\\u{code:04x}" for code in (*range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))}


def json_text(data: Any, stream: Any) -> str:
    from opfold.runtime.jsontext import dumps

    text = dumps(data).decode()
    if not is_terminal(stream):
        return text
    import msgspec

    return msgspec.json.format(text).translate(_UNESCAPED)  # JSON itself escapes only the first 32 controls


def show(data: Any, as_json: bool) -> None:
    if as_json:
        sys.stdout.write(json_text(data, sys.stdout) + "\n")
    elif _is_block(data) or (type(data) is list and any(map(_is_block, data))):
        from opfold.cli.content import show_content

        show_content(data)
    else:
        text = "\n".join(_lines(data, is_terminal(sys.stdout)))
        if text or (data and type(data) is list):
            sys.stdout.write(text if text.endswith("\n") and type(data) is str else text + "\n")


def _is_block(data: Any) -> bool:
    return type(data) is not dict and isinstance(data, dict)


def _scalar(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is float or (type(value) is int and value.bit_length() < 999):
        return str(value)
    if type(value) is bool:
        return "true" if value else "false"
    from opfold.runtime.jsontext import dumps

    return dumps(value).decode()


def _is_flat(items: list[Any]) -> bool:
    return not any(isinstance(item, (list, dict)) for item in items)


def _cell(value: Any) -> str:
    is_short_list = type(value) is list and _is_flat(value)
    return one_line(", ".join(map(_scalar, value)) if is_short_list else _scalar(value))


def _lines(data: Any, terminal: bool) -> Iterator[str] | list[str]:
    if isinstance(data, dict):
        return _fields(data, terminal)
    if type(data) is list and data and all(isinstance(item, dict) for item in data):
        return _table(data, terminal)
    safe = inert if terminal else encodable
    return [safe(_scalar(item)) for item in (data if type(data) is list else [data])]


def _fields(record: dict[str, Any], terminal: bool) -> Iterator[str]:
    names = [one_line(key) for key in record]
    column = max(map(width, names), default=0)
    for name, value in zip(names, record.values(), strict=True):
        label = paint(name, "1", sys.stdout)
        if value and (isinstance(value, dict) or (type(value) is list and not _is_flat(value))):
            yield label
            yield from (_GAP + line for line in _lines(value, terminal))
        else:
            first, *rest = inert(value).split("\n") if type(value) is str else [_cell(value)]
            yield f"{label}{' ' * (column - width(name))}{_GAP}{first}" if first else label
            yield from (" " * column + _GAP + line for line in rest)


def _column(values: list[Any]) -> tuple[list[str], bool]:
    """A column's cells, and whether they are numbers. Whole columns at a time, since tables can be long."""
    kinds = set(map(type, values))
    if kinds == {str} and "".join(values).isprintable():
        return values, False
    if kinds == {float} or (kinds == {int} and max(map(abs, values)).bit_length() < 999):
        return list(map(str, values)), True
    return list(map(_scalar if kinds == {bool} else _cell, values)), kinds <= {int, float, type(None)}


def _padded(cells: list[str], right: bool) -> tuple[list[str], int]:
    pad = str.rjust if right else str.ljust
    if "".join(cells).isascii():
        most = max(map(len, cells))
        return [pad(cell, most) for cell in cells], most
    widths = list(map(width, cells))
    most = max(widths)
    return [pad(cell, most - own + len(cell)) for cell, own in zip(cells, widths, strict=True)], most


def _table(records: list[dict[str, Any]], terminal: bool) -> list[str]:
    keys: dict[str, Any] = {}
    for record in records:
        keys.update(record)
    # Mappings with few keys in common would make a table of mostly blanks, as big as the square of the data.
    if not keys or len(keys) * len(records) > 4 * sum(map(len, records)) + 100:
        return _one_by_one(records, terminal)
    cells, padded, sizes = [], [], []
    for key in keys:
        texts, right = _column([record.get(key) for record in records])
        cells.append([one_line(key), *texts])
        is_ragged_end = len(cells) == len(keys) and not right and not terminal
        column, size = (cells[-1], 0) if is_ragged_end else _padded(cells[-1], right)
        padded.append(column)
        sizes.append(size)
    if terminal and sum(sizes) + len(_GAP) * (len(sizes) - 1) > columns(sys.stdout):
        from opfold.cli.folding import folded

        return folded(cells, sizes, columns(sys.stdout)) or _one_by_one(records, terminal)
    lines = list(map(_GAP.join, zip(*padded, strict=True)))
    if terminal:
        lines = [line.rstrip(" ") for line in lines]
    lines[0] = paint(lines[0], "1", sys.stdout)
    return lines


def _one_by_one(records: list[dict[str, Any]], terminal: bool) -> list[str]:
    return [line for record in records for line in ("", *_fields(record, terminal))][1:]

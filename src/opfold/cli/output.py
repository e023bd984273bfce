"""A result on standard output: plain text, aligned fields or a table."""

import sys

from opfold.cli.style import NARROWEST, columns, is_terminal, paint, width, wrap
from opfold.text import escape_controls, keeping_bytes, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_GAP = "  "
_SHORT_INTEGER = 999  # bits; Python may refuse to print a much longer one


def item_text(data: "Any") -> str:
    """One item of a list that is not a table."""
    if type(data).__name__ != "Block":
        return _scalar(data)
    from opfold.cli.blocks import described

    return _scalar(described(data))


def show(data: "Any") -> None:
    if any(map(_is_block, set(map(type, data if type(data) is list else [data])))):
        from opfold.cli.blocks import show_content

        show_content(data, show)
    else:
        text = "\n".join(_lines(data, columns(sys.stdout) if is_terminal(sys.stdout) else None))
        if text or (data and type(data) is list):
            _write_text(text if text.endswith("\n") and type(data) is str else text + "\n")


def _write_text(text: str) -> None:
    """A file's name must reach the next program with the bytes that it has on disk, whatever they are."""
    stream = sys.stdout
    if text.isascii() or not hasattr(stream, "buffer"):
        stream.write(text)
        return
    try:
        text.encode()
    except UnicodeEncodeError:
        stream.flush()
        stream.buffer.write(text.encode("utf-8", "surrogateescape"))
    else:
        stream.write(text)


def _is_block(kind: type) -> bool:
    return kind is not dict and issubclass(kind, dict)


def _scalar(value: "Any") -> str:
    if type(value) is str:
        return value
    if value is None:
        return ""
    if type(value) is float or (type(value) is int and value.bit_length() < _SHORT_INTEGER):
        return str(value)
    if type(value) is bool:
        return "true" if value else "false"
    import opfold.cli.json_output as json_output

    return json_output.as_json(value)


def _is_flat(items: "list[Any]") -> bool:
    return not any(isinstance(item, (list, dict)) for item in items)


def _cell(value: "Any") -> str:
    is_short_list = type(value) is list and _is_flat(value)
    return one_line(", ".join(map(_scalar, value)) if is_short_list else _scalar(value))


def _lines(data: "Any", room: int | None) -> "Iterable[str]":
    """`room` is how wide a line may be on a terminal, and None for a pipe. An item may hold several lines."""
    if isinstance(data, dict):
        return _fields(data, room)
    if type(data) is list and data and all(issubclass(kind, dict) for kind in set(map(type, data))):
        return _table(data, room) or [line for record in data for line in ("", *_fields(record, room))][1:]
    safe = keeping_bytes if room is None else escape_controls
    return [safe(_scalar(item)) for item in (data if type(data) is list else [data])]


def _fitted(line: str, room: int | None) -> list[str]:
    """A line with a word that cannot fit, such as a link, is left to the terminal so that it can be copied whole."""
    if room is None or room < NARROWEST or width(line) <= room:
        return [line]
    return [line] if any(len(word) > room and word.isascii() for word in line.split(" ")) else wrap(line, room)


def _fields(record: "dict[str, Any]", room: int | None) -> "Iterator[str]":
    names = [one_line(key) for key in record]
    column = max(map(width, names), default=0)
    for name, value in zip(names, record.values(), strict=True):
        label = paint(name, "1", sys.stdout)
        if value and (isinstance(value, dict) or (type(value) is list and not _is_flat(value))):
            yield label
            is_mixed = type(value) is list and not all(isinstance(item, dict) for item in value)
            inner = map(_cell, value) if is_mixed else _lines(value, room and max(room - len(_GAP), 1))
            yield from (line and _GAP + line for line in "\n".join(inner).split("\n"))
        else:
            lines = escape_controls(value).removesuffix("\n").split("\n") if type(value) is str else [_cell(value)]
            first, *rest = (part for line in lines for part in _fitted(line, room and room - column - len(_GAP)))
            yield f"{label}{' ' * (column - width(name))}{_GAP}{first}" if first else label
            yield from (line and " " * column + _GAP + line for line in rest)


def _by_key(records: "list[dict[str, Any]]") -> "dict[str, list[Any]]":
    """Each column's values. None at all for mappings so unlike that a table would be mostly blanks."""
    from operator import itemgetter

    count = sum(map(len, records))
    if count == len(records) * len(records[0]):
        try:
            return {key: list(map(itemgetter(key), records)) for key in records[0]}
        except KeyError:
            pass
    keys = {key: None for record in records for key in record}
    if len(keys) * len(records) > 4 * count + 100:
        return {}
    return {key: [record.get(key) for record in records] for key in keys}


class Column:
    """A table's column. Tables can be long, so the common kinds are measured without a Python call for each cell."""

    def __init__(self, key: str, values: "list[Any]") -> None:
        kinds = set(map(type, values))
        self.title = one_line(key)
        self.is_numeric = kinds <= {int, float, type(None)} and kinds != {type(None)}
        self.cells: list[Any] = values  # text, or integers
        if kinds == {int} and max(map(abs, ends := (min(values), max(values)))).bit_length() < _SHORT_INTEGER:
            measured = list(map(str, ends))
        elif kinds == {bool}:
            self.cells = list(map(("false", "true").__getitem__, values))
            measured = ["true" if all(values) else "false"]
        elif kinds == {str} and "".join(values).isprintable():
            measured = values
        else:
            measured = self.cells = list(map(repr if kinds == {float} else _cell, values))
        is_ascii = self.is_numeric or "".join(measured).isascii()
        self._widths = None if is_ascii else list(map(width, measured))
        self.size = max(width(self.title), max(self._widths or map(len, measured)))

    def padded(self, text: str) -> str:
        blank = " " * (self.size - width(text))
        return blank + text if self.is_numeric else text + blank

    def formatted(self, is_last: bool) -> "tuple[str, list[Any]]":
        """A % format, and the cells for it."""
        if self.is_numeric:
            return f"%{self.size}s", self.cells
        if is_last:
            return "%s", self.cells
        if self._widths is None:
            return f"%-{self.size}s", self.cells
        return "%s", [cell + " " * (self.size - own) for cell, own in zip(self.cells, self._widths, strict=True)]


def _table(records: "list[dict[str, Any]]", room: int | None) -> list[str] | None:
    """None if the records are better shown one by one."""
    table = [Column(key, values) for key, values in _by_key(records).items()]
    if not table:
        return None
    gaps = len(_GAP) * (len(table) - 1)
    if room is not None and sum(column.size for column in table) + gaps > room:
        if sum(each.size if each.is_numeric else min(each.size, NARROWEST) for each in table) + gaps > room:
            return None
        from opfold.cli.rendering import folded

        return folded(table, room, _GAP)
    formats = []
    cells: list[Any] = [None] * (len(table) * len(records))
    for index, column in enumerate(table):
        spec, cells[index :: len(table)] = column.formatted(column is table[-1])
        formats.append(spec)
    body = "\n".join([_GAP.join(formats)] * len(records)) % tuple(cells)
    heading = paint(_GAP.join(column.padded(column.title) for column in table).rstrip(" "), "1", sys.stdout)
    if "" in table[-1].cells:
        return [heading, *(line.rstrip(" ") for line in body.split("\n"))]
    return [heading, body]

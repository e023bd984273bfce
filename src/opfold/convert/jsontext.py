"""JSON text in and out, with exact numbers and a nesting limit."""

from __future__ import annotations

from itertools import accumulate

import msgspec

from opfold.text import encodable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_DEPTH = 128

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_NOT_VALUES = bytes(set(range(256)) - set(b',[{"'))
_BLOCK = 1 << 16
_PER_VALUE, _PER_CONTAINER = 192, 320  # bytes: a value may be held as JSON data and as a Decimal, say, at once


class TooDeep(ValueError):
    pass


class _ExactFloat(float):
    """A number that prints as it was written, so that a Decimal gets every digit."""

    __slots__ = ("text",)
    text: str

    def __repr__(self) -> str:
        return self.text


def _number(text: str) -> float:
    number = float(text)
    if repr(number) != text:
        number = _ExactFloat(text)
        number.text = text
    return number


def _as_written(value: object) -> msgspec.Raw:
    if type(value) is not _ExactFloat:
        raise TypeError(f"{type(value).__name__} is not JSON data")
    return msgspec.Raw(value.text)


_decode = msgspec.json.Decoder().decode
_decode_exactly = msgspec.json.Decoder(float_hook=_number).decode
_encoder = msgspec.json.Encoder(enc_hook=_as_written)
encode, encode_lines = _encoder.encode, _encoder.encode_lines  # without the mending of `dumps`


def _fewer_than(text: bytes, mark: bytes, count: int) -> bool:
    end = found = 0
    while found < count and (end := text.find(mark, end) + 1):
        found += 1
    return found < count


def _without_inner_quotes(text: bytes) -> bytes:
    return text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text


def _inside_json_strings(text: bytes) -> Iterator[bytes]:
    """The punctuation of the strings that hold a JSON array or object, which a converter may decode in turn."""
    import re

    # No closing quote is followed by a bracket.
    for found in re.finditer(rb'"(?: |\\[nrt])*+[\[{][^"]*', _without_inner_quotes(text)):
        yield found[0].translate(None, _NOT_VALUES + b'"')


def _outside_strings(text: bytes, table: bytes | None, dropped: bytes) -> Iterator[bytes]:
    """The punctuation of JSON text, block by block, so that memory stays bounded and a caller can stop early."""
    marks = _without_inner_quotes(text).translate(table, dropped)
    unquoted = marks.translate(None, b'"')
    # Usually no string holds a mark, and counting the empty pairs of quotes is quicker than removing them.
    marks = unquoted if len(marks) == len(unquoted) + 2 * marks.count(b'""') else marks.replace(b'""', b"")
    quoted = 0
    for start in range(0, len(marks), _BLOCK):
        parts = marks[start : start + _BLOCK].split(b'"')
        yield b"".join(parts[quoted::2])
        quoted = (quoted + len(parts) - 1) % 2


def footprint(text: bytes, rough_below: int) -> int:
    """An upper estimate of the bytes that `text` takes once it is decoded and converted.

    An estimate below `rough_below` may count the punctuation inside strings too, which is quicker.
    """

    def of_values(marks: bytes) -> int:
        commas = marks.count(b",")
        return _PER_VALUE * commas + _PER_CONTAINER * (len(marks) - commas)

    # The text is held, and decoded up to twice. One wide character makes a whole string take four bytes for each.
    has_escapes = b"\\" in text and text.rfind(b"\\u") >= 0  # three times as quick as a forward search
    size = len(text) * (3 if text.isascii() and not has_escapes else 9)
    if has_escapes and b"\\u00" in text:
        for mark in b",[{ \t\n\r":
            plain = bytes([max(mark, ord(" "))])
            text = text.replace(b"\\u%04x" % mark, plain).replace(b"\\u%04X" % mark, plain)
    if all(_fewer_than(text, mark, 32) for mark in (b",", b"[", b"{")):
        return size
    rough = size + of_values(text.translate(None, _NOT_VALUES + b'"'))
    if rough < rough_below:
        return rough
    size += sum(map(of_values, _outside_strings(text, None, _NOT_VALUES)))
    return size + sum(map(of_values, _inside_json_strings(text)))


def _check_depth(text: bytes, limit: int) -> None:
    if _fewer_than(text, b"[", limit // 2) and _fewer_than(text, b"{", limit // 2):
        return  # as in one long string, which this passes over far faster than the steps below
    depth = 0
    for steps in _outside_strings(text, _STEPS, _NOT_STRUCTURE):
        # Containers that hold no other add one level between them, so a long flat list needs no counting.
        may_pass = depth + steps.replace(b"\x01\xff", b"").count(1) >= limit
        if may_pass and max(accumulate(memoryview(steps).cast("b"), initial=depth)) > limit:
            raise TooDeep(f"JSON is nested more than {limit} levels deep")
        depth += 2 * steps.count(1) - len(steps)


def loads(text: bytes, max_depth: int = MAX_DEPTH, exact: bool = False) -> Any:
    """Decode UTF-8 JSON, or raise ValueError. `exact` keeps the digits that a float drops, at some cost."""
    if len(text) > max_depth and (len(text) > 4096 or text.count(b"[") + text.count(b"{") > max_depth):
        _check_depth(text, max_depth)
    try:
        return _decode_exactly(text) if exact else _decode(text)
    except msgspec.ValidationError:
        if exact:
            raise
        # 1e999 is good JSON. Let it through as infinity, for a converter to refuse by name.
        return _decode_exactly(text)
    except RecursionError:
        raise TooDeep("JSON is nested too deeply") from None


def dumps(data: Any) -> bytes:
    """Encode JSON data as compact UTF-8."""
    try:
        return encode(data)
    except ValueError:
        return encode(_mended(data))


def _mended(data: Any) -> Any:
    """Replace what the encoder refuses: half a surrogate pair, and an integer past Python's limit on digits."""
    if isinstance(data, str):
        return encodable(data)
    if isinstance(data, dict):
        return {_mended(key): _mended(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [_mended(item) for item in data]
    if type(data) is int and data.bit_length() > 2000:
        from decimal import Decimal

        return msgspec.Raw(str(Decimal(data)))
    return data


def in_key_order(value: Any) -> Any:
    """For a digest that is the same however a client orders its objects."""
    if isinstance(value, dict):
        return {key: in_key_order(value[key]) for key in sorted(value)}
    return [in_key_order(item) for item in value] if isinstance(value, list | tuple) else value

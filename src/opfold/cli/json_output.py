"""A result's data as JSON text."""

import sys
from _json import encode_basestring  # `json` would import `re`

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FEW = 4000  # values; up to about this many are written here sooner than msgspec is imported
_DRIVES_TERMINALS = (*range(127, 160), *range(0x202A, 0x202F), *range(0x2066, 0x206A))  # JSON escapes the first 32


def json_text(data: "Any", stream: "Any", indents: bool = True) -> str:
    if not stream.isatty():
        return as_json(data)
    text = as_json(data, 2 if indents else None)
    if text.isascii() and "\x7f" not in text:
        return text
    return text.translate({code: f"\\u{code:04x}" for code in _DRIVES_TERMINALS})


def json_lines(items: "list[Any]", stream: "Any") -> bytes:
    from opfold.convert.jsontext import encode_lines

    if not stream.isatty():
        try:
            return encode_lines(items)
        except ValueError:
            pass  # one of them needs mending
    return "".join(json_text(item, stream, indents=False) + "\n" for item in items).encode()


def as_json(data: "Any", indent: int | None = None) -> str:
    """msgspec's text. Its import takes longer than the rest of a command, so a little plain data does without it."""
    if "msgspec" not in sys.modules and (text := plain_json(data, indent)) is not None:
        return text
    import msgspec

    from opfold.convert.jsontext import dumps, encode
    from opfold.text import keeping_bytes

    try:
        text = encode(data).decode()
    except UnicodeEncodeError:  # a file's name that is not UTF-8 survives only as an escape, which msgspec cannot write
        import json

        text = json.dumps(data, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))
        return keeping_bytes(text).encode("utf-8", "backslashreplace").decode()
    except ValueError:
        text = dumps(data).decode()
    return text if indent is None else msgspec.json.format(text, indent=indent)


def plain_json(data: "Any", indent: int | None) -> str | None:
    """None for much data, and for any value that Python and msgspec might spell differently."""
    left = _FEW
    colon, step = (":", "") if indent is None else (": ", " " * indent)

    def text_of(value: "Any", margin: str) -> str:
        nonlocal left
        kind = type(value)
        if kind is dict or kind is list:
            if (left := left - len(value)) < 0:
                raise ValueError
            inner = margin + step
            if kind is dict:
                ends, parts = "{}", [encode_basestring(key) + colon + text_of(value[key], inner) for key in value]
            else:
                ends, parts = "[]", [text_of(item, inner) for item in value]
            return f"{ends[0]}{inner}{(',' + inner).join(parts)}{margin}{ends[1]}" if parts else ends
        if kind is str and (left := left - len(value) // 256) >= 0:
            return encode_basestring(value)
        if kind is int or (kind is float and (value == 0 or 1e-4 <= abs(value) < 1e16)):  # with no exponent
            return repr(value)
        if kind is bool:
            return "true" if value else "false"
        if value is None:
            return "null"
        raise ValueError

    try:
        text = text_of(data, "" if indent is None else "\n")
        text.encode()  # which refuses half a surrogate pair
    except (TypeError, ValueError, RecursionError):
        return None
    return text

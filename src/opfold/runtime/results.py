"""How an operation's result becomes a tool's content and structured content."""

from __future__ import annotations

from opfold.runtime.jsontext import dumps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEAD = b'"content":[{"type":"text","text":'


def content_blocks(data: Any) -> list[Any]:
    """Each part of a result that holds images or resources, as a block."""
    from opfold.runtime.content import Block

    return [
        part if type(part) is Block else {"type": "text", "text": part if type(part) is str else dumps(part).decode()}
        for part in (data if type(data) is list else [data])
        if part is not None
    ]


def is_content(shape: str, data: Any) -> bool:
    if shape == "untyped" and isinstance(data, (list, dict)):
        from opfold.runtime.content import has_blocks

        return has_blocks(data)
    return shape == "content"


def data_members(shape: str, result: Any, data: Any, structured: bool) -> bytes:
    """The members of a tool result that is not content, as JSON text. The data is encoded once and used twice."""
    text = dumps(data)
    if type(data) is str and (result is data or shape == "text"):
        if shape != "value":
            return b"%b%b}]" % (_HEAD, text)
        quoted = text
    else:
        quoted = b'"%b"' % text if type(data) is int else dumps(text.decode())
    if not structured:
        return b"%b%b}]" % (_HEAD, quoted)
    if shape == "object":
        return b'%b%b}],"structuredContent":%b' % (_HEAD, quoted, text)
    return b'%b%b}],"structuredContent":{"result":%b}' % (_HEAD, quoted, text)


def tool_result(shape: str, result: Any, data: Any) -> dict[str, Any]:
    import msgspec

    if is_content(shape, data):
        return {"content": content_blocks(data)}
    return msgspec.json.decode(b"{%b}" % data_members(shape, result, data, True))  # type: ignore[no-any-return]

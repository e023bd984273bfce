"""How an operation's result becomes a tool's content and structured content."""

from __future__ import annotations

from opfold.convert.jsontext import dumps, encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from opfold.program import Compiled

HEAD = b'{"jsonrpc":"2.0","id":'
_TEXT = b',"result":{"content":[{"type":"text","text":'


def _text_block(data: Any) -> dict[str, str]:
    return {"type": "text", "text": data if type(data) is str else dumps(data).decode()}


def content_blocks(data: Any) -> list[Any]:
    """Each part of a result that holds images or resources, as a block."""
    from opfold.convert.content import Block, Reply

    if type(data) is Reply:
        return list(map(Block, data["content"]))
    parts = data if type(data) is list else [data]
    return [part if type(part) is Block else _text_block(part) for part in parts if part is not None]


def content_result(data: Any, blocks: list[Any], structured: bool = True) -> dict[str, Any]:
    """A tool's result with these blocks, and with what else the author put in a whole result."""
    from opfold.convert.content import Reply

    result = {**data, "content": blocks} if type(data) is Reply else {"content": blocks}
    if not structured and "structuredContent" in result:  # an older revision has only blocks
        held = result.pop("structuredContent")
        result["content"] = blocks or [{"type": "text", "text": dumps(held).decode()}]
    return result


def is_content(shape: str, data: Any) -> bool:
    if shape == "untyped" and isinstance(data, (list, dict)):
        from opfold.convert.content import has_blocks

        return has_blocks(data)
    return shape == "content"


def data_result(id: Any, shape: str, result: Any, data: Any, structured: bool, tail: bytes) -> bytes:
    """A response whose result is not content. `tail` closes it. The data is encoded only once."""
    try:
        text = encode(data)
    except ValueError:
        text = dumps(data)
    if type(data) is str and (result is data or shape == "text"):
        quoted, structured = text, structured and shape == "value"
    else:
        quoted = encode(text.decode())
    if not structured:
        return b"".join((HEAD, encode(id), _TEXT, quoted, b"}]", tail))
    if shape == "object":
        return b"".join((HEAD, encode(id), _TEXT, quoted, b'}],"structuredContent":', text, tail))
    return b"".join((HEAD, encode(id), _TEXT, quoted, b'}],"structuredContent":{"result":', text, b"}", tail))


def with_note(response: bytes, note: str) -> bytes:
    """A tool's response with one more block of text."""
    import json

    whole = json.loads(response)
    whole["result"]["content"].append(_text_block(note))
    return dumps(whole)


def formatted(formatter: Callable[[Any], object], result: Any) -> str:
    """The text of an `mcp_formatter`."""
    text = formatter(result)
    if not isinstance(text, str):
        from opfold.mcp.unsendable import not_text

        raise not_text(text)
    return str.__str__(text)


def tool_result(operation: Compiled, result: Any) -> dict[str, Any]:
    """A whole result, for a host that serves the tool itself."""
    import msgspec

    from opfold.mcp.unsendable import refuse_bytes

    shape, data = operation.shape, operation.encode(result)
    if operation.mcp_formatter is not None:
        shape, data = "text", formatted(operation.mcp_formatter, result)
    refuse_bytes(data)
    if is_content(shape, data):
        return content_result(data, content_blocks(data))
    return msgspec.json.decode(data_result(0, shape, result, data, True, b"}}"))["result"]  # type: ignore[no-any-return]

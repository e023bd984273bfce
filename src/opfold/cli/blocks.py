"""Content blocks, such as images, on standard output."""

from __future__ import annotations

import sys
from binascii import a2b_base64

from opfold.cli.style import is_terminal
from opfold.cli.writing import write_bytes
from opfold.convert.content import Block, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def described(block: Any, how: str = "--json includes them") -> Any:
    """The text of a content block, or the kind and size of its bytes."""
    body = _body(block)
    if (encoded := body.get("data", body.get("blob"))) is None:
        return body.get("text", body.get("uri"))
    return f"[{body['mimeType']}, {len(a2b_base64(encoded))} bytes: {how}]"


def _body(block: Any) -> Any:
    content = block.get("content", block)
    return content.get("resource", content)


def show_content(data: Any, show: Callable[[Any], None]) -> None:
    """One binary result is written as it is, so that `> file.png` works. Otherwise bytes are only described."""
    if type(data) is Reply:
        data = list(map(Block, data["content"])) or [data.get("structuredContent")]
    parts = data if type(data) is list else [data]
    for part in parts:
        if type(part) is not Block:
            show(dict(part) if type(part) is Reply else part)
            continue
        encoded = _body(part).get("data", _body(part).get("blob"))
        if encoded is not None and len(parts) == 1 and not is_terminal(sys.stdout) and hasattr(sys.stdout, "buffer"):
            write_bytes(a2b_base64(encoded), sys.stdout)
        else:
            show(described(part, "redirect the output to save it") if len(parts) == 1 else described(part))

"""Images, audio and resources as a command's output."""

from __future__ import annotations

import binascii
import sys
from typing import Any

from opfold.cli import is_terminal
from opfold.cli.output import show


def show_content(data: Any) -> None:
    """One binary result is written as it is, so that `> file.png` works. Otherwise bytes are only described."""
    parts = data if type(data) is list else [data]
    for part in parts:
        if type(part) is dict or not isinstance(part, dict):
            show(part, as_json=False)
            continue
        part = part.get("content", part)
        body = part.get("resource", part)
        encoded = body.get("data", body.get("blob"))
        if encoded is None:
            show(body.get("text", body.get("uri")), as_json=False)
        elif len(parts) == 1 and not is_terminal(sys.stdout) and hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            sys.stdout.buffer.write(binascii.a2b_base64(encoded))
        else:
            how = "redirect the output to save it" if len(parts) == 1 else "--json includes them"
            show(f"[{body['mimeType']}, {len(binascii.a2b_base64(encoded))} bytes: {how}]", as_json=False)

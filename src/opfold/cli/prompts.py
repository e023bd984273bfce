"""An MCP form, asked in the terminal."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from opfold.runtime.asking import CONFIRMATION, ELICIT
from opfold.runtime.errors import Unavailable
from opfold.runtime.wording import inert

_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


def _input(prompt: str) -> str:
    # Not input(), which may prompt on standard output.
    print(inert(prompt), end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        print(file=sys.stderr)
        raise EOFError
    return line.rstrip("\r\n")


def _field(label: str, schema: Mapping[str, Any]) -> Any:
    """What was typed, for the converter to judge, or None for nothing."""
    choices = schema.get("items", schema).get("enum") or ["y", "n"] * (schema.get("type") == "boolean")
    notes = [f"({'/'.join(choices)})"] * bool(choices) + [f"[{schema.get('default')}]"] * ("default" in schema)
    text = _input(" ".join([label, *notes]))
    if not text:
        return schema.get("default")
    if schema.get("type") == "array":
        return [item.strip() for item in text.split(",")]
    return _YES_OR_NO.get(text.strip().lower(), text) if schema.get("type") == "boolean" else text


def answer(key: str, request: Mapping[str, Any]) -> dict[str, Any]:
    params = request.get("params", {})
    if request["method"] != ELICIT or "requestedSchema" not in params:
        raise Unavailable(f"This operation needs {request['method']}, which only an MCP client can answer.")
    message, fields = params["message"], params["requestedSchema"]["properties"]
    try:
        if key == CONFIRMATION:
            agreed = _YES_OR_NO.get(_input(f"{message} [y/N]").strip().lower())
            return {"action": "accept" if agreed else "decline"}
        if list(fields) == ["value"]:
            content = {"value": _field(message, fields["value"])}
        else:
            print(inert(message), file=sys.stderr)
            content = {name: _field(f"  {each.get('description') or name}:", each) for name, each in fields.items()}
    except EOFError:
        return {"action": "cancel"}
    return {"action": "accept", "content": {name: value for name, value in content.items() if value is not None}}

"""JSON arguments as the flags that mean the same, where there are any."""

import json
from collections.abc import Mapping
from typing import Any


class _NoFlags(Exception):
    pass


def _options(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return list(schema.get("anyOf", [schema]))


def _token(value: Any, schema: Mapping[str, Any]) -> str:
    if isinstance(value, str):
        return value
    if value is None or any(each.get("type", "string") == "string" for each in _options(schema)):
        raise _NoFlags  # it would arrive as text
    return json.dumps(value, ensure_ascii=False)


def _tokens(value: Any, slot: tuple[str, str, Any], schema: Mapping[str, Any]) -> list[str]:
    _, action, brackets = slot
    if action in ("pairs", "record") and isinstance(value, dict):
        return [json.dumps(value, ensure_ascii=False)]
    if action == "list" and isinstance(value, list) and value:
        items = [each["items"] for each in _options(schema) if "items" in each]
        tokens = [_token(item, {"anyOf": [part for each in items for part in _options(each)]}) for item in value]
        if brackets is None or not any("".join(token.split()).startswith("[" * (brackets + 1)) for token in tokens):
            return tokens
    if action in ("list", "pairs"):
        raise _NoFlags
    return [_token(value, schema)]


def as_flags(grammar: Mapping[str, Any], schemas: Mapping[str, Any], arguments: Mapping[str, Any]) -> list[str] | None:
    """None where only `--json-args` can say it."""
    rest = dict(arguments)
    flags: list[str] = []
    positionals: list[str] = []
    try:
        for slot in grammar["positionals"]:
            if slot[0] not in rest:
                break
            kind = slot if slot is grammar["positionals"][-1] else (slot[0], "value", None)
            positionals += _tokens(rest.pop(slot[0]), kind, schemas[slot[0]])
        for key, value in rest.items():
            flag = grammar["names"].get(key)
            if flag not in grammar["options"]:
                return None
            flags += [f"{flag}={token}" for token in _tokens(value, grammar["options"][flag], schemas[key])]
    except _NoFlags:
        return None
    return [*flags, "--", *positionals]

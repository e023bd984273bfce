"""The id of a request that is too big or too deep to decode, so that its sender is not left waiting."""

import re

_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[\x20\x21\x23-\x5b\x5d-\x7e]{0,100}")\s*'
_PLAIN = rb'\s*"(?:jsonrpc|method)"\s*:\s*"[\w./]{0,100}"\s*'
_HEAD = re.compile(rb"\s*\{(?:" + _PLAIN + rb",)*\s*" + _ID + rb",")
_TAIL = re.compile(rb",\s*" + _ID + rb"(?:," + _PLAIN + rb")*\}\s*\Z")


def salvaged_id(head: bytes, tail: bytes) -> int | str | None:
    """Only an id with nothing nested between it and an outer brace, which is certainly the request's own."""
    match = _HEAD.match(head[:400]) or _TAIL.search(tail[-400:])
    if match is None:
        return None
    return match[1][1:-1].decode() if match[1].startswith(b'"') else int(match[1])

"""MCP requests as bytes, and the checks of their replies."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from measure import Failure, expect

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
CLIENT = {"name": "benchmark", "version": "1.0.0"}
META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": CLIENT,
}


def encode(method: str, params: dict[str, Any], **members: Any) -> bytes:
    message = {"jsonrpc": "2.0", **members, "method": method, "params": params}
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


INITIALIZE = encode("initialize", {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}, id=0)
INITIALIZED = encode("notifications/initialized", {})


def results(chunks: list[bytes], ids: list[int]) -> list[dict[str, Any]]:
    """The results of these requests, in whatever order they were answered."""
    replies = [json.loads(line) for line in b"".join(chunks).splitlines()]
    for reply in replies:
        if "result" not in reply:
            raise Failure(f"expected a result, got {reply!r:.200}")
    expect(sorted(reply["id"] for reply in replies), ids)
    return [reply["result"] for reply in sorted(replies, key=lambda reply: reply["id"])]


@dataclass(frozen=True)
class Call:
    """A tool call. Its arguments and its value may depend on the request's id, so that no two replies are alike."""

    tool: str
    arguments: Callable[[int], dict[str, Any]]
    value: Callable[[int], Any] | None  # None: the call must be refused
    revision: str = HANDSHAKE

    def request(self, id: int) -> bytes:
        meta = {"_meta": META} if self.revision == STATELESS else {}
        return encode("tools/call", {"name": self.tool, "arguments": self.arguments(id), **meta}, id=id)

    def check(self, id: int, result: dict[str, Any]) -> None:
        if result.get("isError", False) != (self.value is None):
            raise Failure(f"unexpected result {result!r:.200}")
        if self.value is not None:
            value, texts = self.value(id), [block["text"] for block in result["content"]]
            parts = texts if isinstance(value, str) else [json.loads(text) for text in texts]
            expect(parts[0] if len(parts) == 1 else parts, value)  # the SDK sends a list as one block an item
            if isinstance(value, dict):
                expect(result["structuredContent"], value)
            elif "structuredContent" in result:
                expect(result["structuredContent"], {"result": value})


def addition(tool: str = "math_add", revision: str = HANDSHAKE) -> Call:
    return Call(tool, lambda id: {"x": id, "y": 5}, lambda id: id + 5, revision)

"""A request's span, by OpenTelemetry's conventions for MCP."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from opfold.calls import tracing

if TYPE_CHECKING:
    from opfold.mcp.request import Request

_NAMED = {"tools/call": "tool", "prompts/get": "prompt"}


class RequestSpan:
    """A client chooses the method and the name, so only those that exist go into a span's name or the metric."""

    def __init__(self, request: Request, is_known_method: bool) -> None:
        self._request = request
        peer = request.peer
        name = request.method if is_known_method else "_OTHER"
        labels: tracing.Attributes = {"mcp.method.name": name, "mcp.protocol.version": request.revision.date}
        labels["network.transport"] = "tcp" if peer.is_http else "pipe"
        kind, target = _NAMED.get(name), request.params.get("name")
        if kind == "tool":
            labels["gen_ai.operation.name"] = "execute_tool"
        if kind is not None and type(target) is str and request.server.offer.find(kind, target):
            labels[f"gen_ai.{kind}.name"] = target
            name += f" {target}"
        details: tracing.Attributes = {"jsonrpc.request.id": str(request.id)[:100]}
        if peer.address is not None:
            details["client.address"] = peer.address
        parent = tracing.parent_in(request.meta)
        if parent is None and not tracing.is_inside_span():  # a host that traces HTTP has read the headers already
            parent = tracing.parent_in(peer.request_headers)
        self.span = tracing.Span(name, tracing.MCP_DURATION, labels, details, parent, request.began)

    def end(self, outcome: str, error_type: str | None) -> None:
        details: tracing.Attributes = {"opfold.outcome": outcome}
        if (operation := self._request.operation) is not None:
            details["opfold.operation"] = operation.id
            if self._request.method == "resources/read":  # a template as it is defined, since its values are arguments
                details["mcp.resource.uri"] = operation.id.partition(":")[2]
        self._request.span = None
        is_code = error_type is not None and error_type.lstrip("-").isdigit()
        self.span.end(error_type, details, {"rpc.response.status_code": str(error_type)} if is_code else None)


def traced(request: Request, handle: Callable[[Request], None], is_known_method: bool) -> None:
    """`handle` the request inside a span, which `Request.respond` ends."""
    if not tracing.has_provider():
        handle(request)
        return
    request.span = RequestSpan(request, is_known_method)
    with request.span.span.current():
        handle(request)

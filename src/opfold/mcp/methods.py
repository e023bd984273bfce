"""What each MCP method does, and in which eras it exists."""

from __future__ import annotations

from opfold.calls.channel import LEVELS
from opfold.convert.jsontext import loads
from opfold.mcp.calls import ToolCall
from opfold.mcp.protocol import (
    HANDSHAKE,
    INVALID_PARAMS,
    INVALID_REQUEST,
    MODERN,
    NO_METHOD,
    RpcError,
    object_param,
    text_param,
)
from opfold.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from opfold.mcp.request import Request

    Handler = Callable[[Request], None]


def _call_tool(request: Request) -> None:
    params = request.params
    name = params.get("name")
    if type(name) is not str:
        name = text_param(params, "name")
    operation = request.server.offer.tool(name)
    if operation is None:
        from opfold.mcp.detached.methods import call_job_tool

        call_job_tool(request, name)
        return
    if operation.exact and request.text is not None:
        params.clear()  # so that only one reading of a long message is held at a time
        params = request.params = loads(request.text, request.server.options.max_depth, exact=True)["params"]
    arguments = params.get("arguments")
    if type(arguments) is not dict:
        arguments = object_param(params, "arguments")
    request.peer.start(ToolCall(request, operation, arguments))


def _run_content(request: Request) -> None:
    from opfold.mcp.content import content_call

    request.peer.start(content_call(request))


def _task(request: Request) -> None:
    from opfold.mcp.detached.methods import task_method

    task_method(request)


def _list(request: Request) -> None:
    page = request.server.offer.page(request.method, request.params.get("cursor"), request.revision)
    request.respond(request.revision.response_with(request.id, page))


def _discover(request: Request) -> None:
    server = request.server
    server.revision_for(request.method, request.params, request.meta, request.peer)
    cacheable = request.revision.cacheable(server.options.cache_seconds)
    request.reply({"supportedVersions": [MODERN], **server.offer.introduction(request.revision), **cacheable})


def _listen(request: Request) -> None:
    from opfold.mcp.subscriptions import Subscription

    Subscription(request)


def _initialize(request: Request) -> None:
    if request.text is None:
        raise RpcError(INVALID_REQUEST, "initialize cannot be part of a batch.")
    offer = request.server.offer
    asked = text_param(request.params, "protocolVersion")
    capabilities = object_param(request.params, "capabilities")
    session = request.peer.greet()
    session.capabilities, session.client_info = capabilities, request.params.get("clientInfo")
    session.revision = request.server.revisions[asked if asked in HANDSHAKE else HANDSHAKE[0]]
    request.reply({"protocolVersion": session.revision.date, **offer.introduction(session.revision)})


def _ping(request: Request) -> None:
    request.reply({})


def _set_log_level(request: Request) -> None:
    if request.params.get("level") not in LEVELS:
        raise RpcError(INVALID_PARAMS, f"params.level must be one of {', '.join(LEVELS)}.")
    request.peer.session.log_level = request.params["level"]
    _share_preference(request)


def _subscribe(request: Request) -> None:
    from opfold.mcp.subscriptions import admit

    uri, watched = text_param(request.params, "uri"), request.peer.session.resources
    admit(request, {uri}, watched)
    watched.add(uri)
    _share_preference(request)


def _unsubscribe(request: Request) -> None:
    request.peer.session.resources.discard(text_param(request.params, "uri"))
    _share_preference(request)


def _share_preference(request: Request) -> None:
    request.peer.pass_on({"jsonrpc": "2.0", "id": 0, "method": request.method, "params": request.params})
    request.reply({})


def unknown_method(request: Request) -> None:
    raise RpcError(NO_METHOD, f"Unknown method: {shorten(request.method)}", status=404)


def _needing(capability: str, handle: Handler) -> Handler:
    """A method that exists only if the server offers this."""
    return lambda request: (handle if capability in request.server.offer.capabilities() else unknown_method)(request)


_IN_BOTH_ERAS: dict[str, Handler] = {
    "tools/call": _call_tool,
    "tools/list": _list,
    "prompts/get": _needing("prompts", _run_content),
    "prompts/list": _needing("prompts", _list),
    "resources/read": _needing("resources", _run_content),
    "resources/list": _needing("resources", _list),
    "resources/templates/list": _needing("resources", _list),
    "completion/complete": _needing("completions", _run_content),
    "server/discover": _discover,
}
MODERN_METHODS = _IN_BOTH_ERAS | {
    "subscriptions/listen": _listen,
    "tasks/get": _task,
    "tasks/update": _task,
    "tasks/cancel": _task,
}
HANDSHAKE_METHODS = _IN_BOTH_ERAS | {
    "initialize": _initialize,
    "ping": _ping,
    "logging/setLevel": _set_log_level,
    "resources/subscribe": _needing("resources", _subscribe),
    "resources/unsubscribe": _needing("resources", _unsubscribe),
}

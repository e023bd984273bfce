"""One JSON-RPC request, read and ready for its method."""

from __future__ import annotations

from time import monotonic

from opfold.mcp.log import log_request
from opfold.mcp.protocol import CAPABILITIES, CLIENT_INFO, NO_CAPABILITY, TASKS, Noted, RpcError
from opfold.text import shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from opfold.mcp.peer import Peer
    from opfold.mcp.protocol import Revision
    from opfold.mcp.server import Server
    from opfold.mcp.spans import RequestSpan
    from opfold.program import Compiled


class Request:
    __slots__ = (
        *("began", "footprint", "id", "is_answered", "is_muted", "meta", "method", "operation"),
        *("params", "peer", "revision", "server", "span", "text"),
    )

    server: Server
    peer: Peer
    id: int | str
    method: str
    params: dict[str, Any]
    meta: Mapping[str, Any]
    revision: Revision
    text: bytes | None  # the message as it came; None inside a batch, and once a call that cannot ask has started
    footprint: int  # the memory that it is reckoned to take
    began: float
    operation: Compiled | None  # what it runs, once that is known
    span: RequestSpan | None
    is_muted: bool  # nothing more may be sent for it
    is_answered: bool

    @property
    def client_info(self) -> Any:
        """What the client says of itself, unchecked."""
        return self.meta.get(CLIENT_INFO) if self.revision.is_modern else self.peer.session.client_info

    @property
    def declares_tasks(self) -> bool:
        extensions = self.meta[CAPABILITIES].get("extensions") if self.revision.is_modern else None
        return type(extensions) is dict and TASKS in extensions

    def require_tasks(self) -> None:
        if not self.declares_tasks:
            lacking: Any = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
            status = 400 if self.revision.is_modern else 200
            raise RpcError(NO_CAPABILITY, f"This needs a client with the extension {TASKS}.", lacking, status)

    def reply(self, result: Mapping[str, Any]) -> None:
        self.respond(self.revision.response(self.id, result))

    def respond(self, response: bytes | None) -> None:
        """Every request ends here, once. What came of it is recorded even if the client no longer wants to know."""
        if self.is_answered:
            return
        wanted = None if self.is_muted else response
        self.is_answered = self.is_muted = True
        if type(response) is not bytes or self.span is not None or self.server.logs_calls:
            self._record(response)
        self.peer.reply(wanted)

    def _record(self, response: bytes | None) -> None:
        if isinstance(response, Noted):
            outcome, error_type = response.outcome, response.error_type
        elif response is None and self.operation is not None:
            outcome, error_type = "Cancelled", "cancelled"
        else:
            outcome, error_type = "ok", None
        if self.span is not None:
            self.span.end(outcome, error_type)
        if error_type is not None or (self.server.logs_calls and self.operation is not None):
            seconds = monotonic() - self.began
            log_request(shorten(self.method), self._subject(), self.peer.caller, outcome, seconds, bool(error_type))

    def _subject(self) -> str | None:
        """The operation's id, or else the name that was asked for. A URI may hold arguments, so it is left out."""
        if self.operation is not None:
            return self.operation.id
        name = self.params.get("name")
        return shorten(name) if type(name) is str else None

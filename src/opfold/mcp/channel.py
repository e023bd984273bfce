"""What an operation can learn of the request that runs it, and what it can report to that request's client."""

from __future__ import annotations

from time import monotonic

from opfold.calls.channel import LEVELS, CallChannel
from opfold.errors import OperationError, Unavailable
from opfold.mcp.protocol import CAPABILITIES, LOG_LEVEL, RpcError, notification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from opfold.calls.channel import Credential, PathGuard
    from opfold.calls.context import Caller, ClientInfo
    from opfold.calls.settings import Settings
    from opfold.mcp.request import Request
    from opfold.program import Compiled

_FREE_REPORTS = 100  # after these, progress is sent at most twenty times a second


class RequestChannel(CallChannel):
    request: Request
    operation: Compiled

    surface = "mcp"
    is_model = True
    how_to_confirm = "Use a client that supports elicitation, or start the server with `mcp serve --yes`."
    _reports = 0
    _last_done = float("-inf")
    _last_time = 0.0

    @property
    def caller(self) -> Caller | None:  # type: ignore[override]
        return self.request.peer.caller

    @property
    def client(self) -> ClientInfo | None:  # type: ignore[override]
        from opfold.calls.context import ClientInfo

        return ClientInfo.read(self.request.client_info)

    @property
    def is_http(self) -> bool:  # type: ignore[override]
        return self.request.peer.is_http

    @property
    def headers(self) -> Mapping[str, str]:  # type: ignore[override]
        return self.request.peer.request_headers

    @property
    def roots(self) -> PathGuard | None:  # type: ignore[override]
        if self.request.server.roots is None and self.is_http:
            from opfold.mcp.roots import Roots

            return Roots(())
        return self.request.server.roots

    @property
    def confirmed(self) -> bool:  # type: ignore[override]
        return self.request.server.options.yes

    @property
    def settings(self) -> Settings | None:  # type: ignore[override]
        return self.request.server.options.app_settings

    def credential(self, variable: str, header: str) -> Credential:
        if (given := self.request.peer.credentials) is not None:
            return given.get(variable), "credentials="
        if self.is_http and header.lower() == "authorization" and self.request.server.options.oauth_issuer:
            # A start with such a credential is refused. This is for one that was defined later.
            raise OperationError(f"The credential {variable} would be an OAuth token, which must not be passed on.")
        found = super().credential(variable, header)
        if found is not None and found[0] and len(owners := self.request.server.credentials_in(header)) > 1:
            cause = f"The credentials {' and '.join(owners)} share the header {header}, so none is given it."
            raise Unavailable(cause, "The tool's author must give each Credential its own header=.")
        return found

    def authorize(self, scopes: tuple[str, ...]) -> None:
        try:
            self.request.peer.authorize(scopes)
        except RpcError as error:  # for a nested call, since a driver has checked the request's own operation
            raise OperationError(error.message) from None

    def serves(self, id: str) -> bool:
        return self.request.server.offer.serves(id)

    def capabilities(self) -> Mapping[str, Any]:
        request = self.request
        if request.revision.is_modern:
            return request.meta[CAPABILITIES]  # type: ignore[no-any-return]
        declared = request.peer.session.capabilities
        return {
            name: value for name, value in declared.items() if name != "elicitation" or request.revision.has_elicitation
        }

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        request = self.request
        token = request.meta.get("progressToken")
        if type(token) not in (int, str) or request.is_muted or not self._last_done < done < float("inf"):
            return
        now = monotonic()
        is_due = self._reports < _FREE_REPORTS or now - self._last_time >= 0.05 or done == total
        if is_due and request.peer.takes_reports:
            self._reports, self._last_done, self._last_time = self._reports + 1, done, now
            params = {"progressToken": token, "progress": done if type(done) is int else float(done)}
            if total is not None and total - total == 0:
                params["total"] = total if type(total) is int else float(total)
            if message is not None and request.revision.has_progress_messages:
                params["message"] = str(message)
            request.peer.send(notification("notifications/progress", params))

    def log(self, level: str, message: str) -> None:
        request, peer = self.request, self.request.peer
        least = request.meta.get(LOG_LEVEL) if request.revision.is_modern else peer.session.log_level
        is_wanted = least is not None and LEVELS.index(level) >= LEVELS.index(least)
        if is_wanted and not request.is_muted and peer.takes_reports:
            params = {"level": level, "logger": self.operation.id, "data": message}
            peer.send(notification("notifications/message", params))

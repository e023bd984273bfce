"""One HTTP request, as the protocol core's peer."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from time import time
from typing import TYPE_CHECKING, Any, Protocol

from opfold.calls.context import Caller
from opfold.calls.lanes import PATIENCE
from opfold.errors import Cancelled
from opfold.mcp.calls import ToolCall
from opfold.mcp.http import mirrored
from opfold.mcp.http.channel import Channel
from opfold.mcp.http.sessions import NamedSession
from opfold.mcp.http.wire import Header, Headers, HttpError
from opfold.mcp.peer import Session
from opfold.mcp.protocol import RpcError

if TYPE_CHECKING:
    from opfold.mcp.http.auth import Authority
    from opfold.mcp.http.sharing import Sharing
    from opfold.mcp.options import ServerOptions

RECHECK = 60.0  # seconds between checks of an open stream's token


def _until_next_check(caller: Caller) -> float:
    expiry = caller.claims.get("exp")
    left = expiry - time() if isinstance(expiry, int | float) else 0
    return min(RECHECK, left + 0.05) if left > 0 else RECHECK  # a timer may fire a little early


class Limits(Protocol):
    """Each method raises HttpError if there is no room."""

    def admit(self, starts_work: bool) -> None: ...

    def open_stream(self, exchange: Exchange) -> None: ...


class Site(Protocol):
    """What an exchange needs of its endpoint."""

    options: ServerOptions
    authority: Authority | None
    sharing: Sharing | None

    @property
    def traffic(self) -> Limits: ...


class Exchange(Channel):
    greeted: Session | None = None  # the session that this request began

    def __init__(
        self, endpoint: Site, headers: Headers, extra: tuple[Header, ...], caller: Caller | None, is_modern: bool
    ) -> None:
        super().__init__(endpoint.options, headers, extra)
        self._endpoint = endpoint
        self._traffic = endpoint.traffic
        self.caller = caller
        self.subject = None if caller is None else caller.subject
        self.is_modern = is_modern
        self.calls: set[ToolCall] = set()

    def verify(self, method: str, params: Mapping[str, Any], version: str) -> None:
        mirrored.check_request(self.headers, method, params, version)
        if method == "subscriptions/listen":
            self._traffic.open_stream(self)

    def authorize(self, scopes: tuple[str, ...]) -> None:
        if not scopes:
            return
        if self._endpoint.authority is None or self.caller is None:
            message = f"This needs the scope {' and '.join(scopes)}, and the server has no authentication."
            raise HttpError(403, f"{message} Set --token-env or --oauth-issuer.")
        self._endpoint.authority.require(self.caller, scopes)

    async def end_with_token(self) -> None:
        """End this stream once its token no longer gives what it did. The client then opens one with a new token."""
        authority, caller = self._endpoint.authority, self.caller
        assert authority is not None and caller is not None
        while True:
            await asyncio.sleep(_until_next_check(caller))
            try:
                now = await authority.caller(self.headers)
            except HttpError:
                break
            if now.subject != caller.subject or not now.scopes >= caller.scopes:
                break
        for subscription in list(self.session.subscriptions) if self.is_modern else ():
            subscription.end()
        self.reply(None)

    def greet(self) -> Session:
        self.greeted = Session()
        return self.greeted

    def pass_on(self, message: Mapping[str, Any]) -> None:
        if isinstance(self.session, NamedSession) and self._endpoint.sharing is not None:
            self._endpoint.sharing.pass_on(self.session.key, message)

    def start(self, call: ToolCall) -> None:
        if call not in self.calls:
            try:
                self._admit(call)
            except RpcError as error:
                call.refuse(error)
                return
        call.submit(self.loop, PATIENCE)

    def _admit(self, call: ToolCall) -> None:
        operation = call.operation
        if operation.scopes:
            self.authorize(operation.scopes)
        if operation.headers and self.is_modern:
            mirrored.check_arguments(self.headers, operation.headers, call.arguments)
        self._traffic.admit(starts_work=call.visit is None)
        self.must_stream = True  # if it is cancelled: a request cannot be answered with 202
        self.calls.add(call)

    def disconnected(self) -> None:
        if self.is_modern or not self.calls:
            self.cancel()
            self.reply(None)
        for call in self.calls:
            call.abandon_questions()
            # Without a session the client can neither cancel the call nor hear of it again, and will send it anew.
            if not isinstance(self.session, NamedSession) and (job := call.job) is not None:
                job.stop_before_start(Cancelled())

    def cancel(self) -> None:
        for call in self.calls:
            call.cancel()
        for subscription in list(self.session.subscriptions):
            subscription.cancel()

"""The ASGI app: takes a request through the checks, finds its era and session, and hands it to the core."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from opfold.calls.log_records import watch_log_records
from opfold.convert.jsontext import loads
from opfold.errors import OperationError
from opfold.mcp.hooks import make_eager_services_async
from opfold.mcp.http.auth import authority
from opfold.mcp.http.channel import DisconnectWatcher
from opfold.mcp.http.exchange import Exchange
from opfold.mcp.http.guard import FORWARDING, AddressCheck, preflight
from opfold.mcp.http.health import PATH as HEALTH
from opfold.mcp.http.health import Health
from opfold.mcp.http.sessions import NamedSession, Sessions
from opfold.mcp.http.traffic import Traffic
from opfold.mcp.http.wire import Bodies, Header, HttpError, Receive, Scope, Send, busy, headers_of, respond
from opfold.mcp.load import NoRoom
from opfold.mcp.log import log, log_request
from opfold.mcp.options import ServerOptions
from opfold.mcp.peer import Session
from opfold.mcp.protocol import HANDSHAKE
from opfold.mcp.server import Server
from opfold.mcp.state import KEY_VARIABLE, Seals, configured_key
from opfold.mcp.subscriptions import tell_session
from opfold.program import Program

if TYPE_CHECKING:
    from opfold.mcp.http.sharing import Sharing
    from opfold.mcp.store import Store

_UNSTATED = "2025-03-26"  # the revision of a request that names none
_NO_STORE = (b"cache-control", b"no-store")


class Endpoint:
    sharing: "Sharing | None" = None  # set while this process is one of several
    _replicas: "Store | None" = None  # the store behind --state-url

    def __init__(self, program: Program, options: ServerOptions) -> None:
        self.options = options
        watch_log_records()
        program.prepare()
        self.app_state = program.app_state
        self.server = Server(program, options)
        if options.state_url:
            from opfold.mcp.store.redis import RedisStore

            self._replicas = store = RedisStore(options.state_url, program.about["name"])
            self.server.share(store, Seals(store.signing_key()))
        self._choose_authority()
        self._generation = -1  # that of the program when `secure` last ran
        self.sessions = Sessions(self.server)
        self.traffic = Traffic(self.server)
        self.health = Health(self.server, self.traffic)
        self._watcher = DisconnectWatcher()
        self._bodies = Bodies(options)
        self._path = options.path.rstrip("/")
        self._handshakes = {date.encode(): self.server.revisions[date] for date in HANDSHAKE}
        self._handshakes[b""] = self.server.revisions[_UNSTATED]

    def secure(self) -> None:
        """Before serving, and when the definitions change, since an authenticator may be defined after `app.asgi()`."""
        program = self.server.program
        if self.authority is None and not self.options.allow_unauthenticated:
            program.commands()  # imports the lazy includes, as one of them may expect its authenticator to guard it
        generation = program.generation
        self._choose_authority()
        self._generation = generation

    def _choose_authority(self) -> None:
        self.authority = authority(self.server)
        self.guard = AddressCheck(self.options, self.authority is not None)
        self._documents = self.authority.documents if self.authority else {}

    @property
    def paths(self) -> list[str]:
        """The paths for a host to route here. It keeps its own /healthz unless the app has a health function."""
        own = [self._path, self._path + "/"] if self._path else ["/"]
        return [*own, *self._documents, *([HEALTH] if self.health.has_functions else [])]

    async def start(self) -> None:
        self.secure()
        self.app_state.serves_http = True
        try:
            await make_eager_services_async(self.server)
        except BaseException:
            await self.app_state.close_async()  # those that were made need this loop for their clean-up
            raise
        if self._replicas is not None:
            self.share(self._replicas)

    def share(self, store: "Store") -> None:
        """Join the server's other processes, unless this one has already."""
        from opfold.mcp.http.sharing import Sharing

        self.sharing = self.sharing or Sharing(self.server, self.sessions, store)

    async def stop_sharing(self) -> None:
        sharing, self.sharing = self.sharing, None
        if sharing is not None:
            await sharing.close()

    def advise(self) -> None:
        """A key in the environment is the sign of a replica."""
        if configured_key() and self._replicas is None:
            log(
                f"{KEY_VARIABLE} is set, but --state-url is not. Without it, a question, a job, a cancellation or a "
                "change notice works only on the replica where it began, and an approval can be used once on each."
            )

    @asynccontextmanager
    async def lifespan(self, host: object = None) -> AsyncIterator[None]:
        """Make eager services. On leaving, let running calls finish and clean up. Fits a host's `lifespan=`."""
        await self.start()
        try:
            yield
        finally:
            await self.traffic.finish()
            await self.stop_sharing()
            await self.app_state.close_async()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._other(scope, receive, send)
            return
        headers, method = headers_of(scope), scope["method"]
        extra: tuple[Header, ...] = ()
        began, caller = monotonic(), None
        if scope["path"] != self._path and self._asks_for_health(scope):
            with suppress(OSError):
                await respond(send, *await self.health.answer(), [_NO_STORE], self.options.client_timeout)
            return
        self.app_state.serves_http = True  # a host that mounts this may skip its lifespan
        if self._replicas is not None and self.sharing is None:
            self.share(self._replicas)
        if self._generation != self.server.program.generation:
            self.secure()
        try:
            address = (scope.get("server") or ("",))[0]
            is_forwarded = not headers.keys().isdisjoint(FORWARDING)
            extra = self.guard.admit(address, is_forwarded, headers.get(b"host", b""), headers.get(b"origin"))
            if method == "OPTIONS" and extra:
                status, body, extra = 200, b"", extra + preflight(headers)
            elif scope["path"] != self._path and not self._is_endpoint(scope):
                status, body = 200, self._document(scope)
            else:
                if self.authority is not None:
                    if root := scope.get("root_path"):
                        self.authority.mounted_at(root)
                    caller = await self.authority.caller(headers)
                revision = self._handshakes.get(headers.get(b"mcp-protocol-version", b""))
                exchange = Exchange(self, headers, extra, caller, revision is None)
                exchange.address = (scope.get("client") or (None,))[0]
                await self._serve(exchange, method, receive, send)
                return
        except HttpError as refused:
            status, body, extra = refused.status, refused.response(None), extra + refused.headers
            if status != 405 or method not in ("GET", "DELETE"):  # which is how a client learns of no stream or session
                log_request(method, None, caller, refused.outcome, monotonic() - began, True, refused.message)
        with suppress(OSError):
            await respond(send, status, body, extra, self.options.client_timeout)

    def _asks_for_health(self, scope: Scope) -> bool:
        path, root = scope["path"], scope.get("root_path", "").removesuffix("/")
        return scope["method"] in ("GET", "HEAD") and path in (HEALTH, root + HEALTH)

    def _is_endpoint(self, scope: Scope) -> bool:
        """At its path, with or without a slash. When mounted below a prefix, also at the prefix itself."""
        path, root = scope["path"].removesuffix("/"), scope.get("root_path", "").removesuffix("/")
        return path in (self._path, root + self._path) or (bool(root) and path == root)

    def _document(self, scope: Scope) -> bytes:
        document = self._documents.get(scope["path"].removeprefix(scope.get("root_path", "")))
        if document is None or scope["method"] not in ("GET", "HEAD"):
            raise HttpError(404, f"There is nothing here. MCP is served at {self.options.path}.")
        return document

    async def _serve(self, exchange: Exchange, method: str, receive: Receive, send: Send) -> None:
        headers = exchange.headers
        id = None if exchange.is_modern else headers.get(b"mcp-session-id")
        body = None
        if method == "POST":
            kind = headers.get(b"content-type", b"")
            if kind != b"application/json" and kind.partition(b";")[0].strip().lower() != b"application/json":
                raise HttpError(415, "Content-Type must be application/json.")
            body = await self._bodies.read(headers, receive)
        elif method != "GET" or id is None:
            raise HttpError(405, "Send MCP messages with POST.", (b"allow", b"POST" if id is None else b"GET, POST"))
        named = None if id is None else self._named_session(id, exchange, body)
        exchange.session = named or Session()
        if named is None and not exchange.is_modern:
            exchange.session.revision = self._handshakes[headers.get(b"mcp-protocol-version", b"")]
        self.traffic.exchanges.add(exchange)
        try:
            if body is not None:
                self._receive(body, exchange)
                del body
                await exchange.deliver(receive, send, self._watcher)
            elif named is not None:
                await self._listen(named, exchange, receive, send)
        finally:
            self.traffic.remove(exchange)
            if named is not None:
                self.sessions.release(named)

    def _named_session(self, id: bytes, exchange: Exchange, body: bytes | None) -> NamedSession | None:
        session = self.sessions.hold((id.decode("latin-1"), exchange.subject))
        if session is None:
            with suppress(ValueError):
                message = loads(body or b"", self.options.max_depth)
                if type(message) is dict and message.get("method") == "initialize":
                    return None
            raise HttpError(
                404, f"This session is unknown: initialize again. Replicas must share --state-url or {KEY_VARIABLE}."
            )
        return session

    def _receive(self, body: bytes, exchange: Exchange) -> None:
        try:
            has_reply = self.server.receive(body, exchange, True)
        except NoRoom:
            raise busy("The calls in flight hold too much memory to take this message too (--max-memory).") from None
        if not has_reply:
            exchange.reply(None)
        elif exchange.greeted is not None:
            id = self.sessions.issue(exchange.greeted, exchange.subject)
            exchange.extra += ((b"mcp-session-id", id),)

    async def _listen(self, session: NamedSession, exchange: Exchange, receive: Receive, send: Send) -> None:
        """A handshake-era client's stream of changes. A new one replaces the old, so that no message goes twice."""
        self.traffic.open_stream(exchange)
        if session.stream is not None:
            session.stream.reply(None)
        session.stream = exchange
        listener = partial(tell_session, exchange)
        self.app_state.listeners.append(listener)
        try:
            exchange.send(b"")  # a comment, which takes the headers through a proxy
            await exchange.deliver(receive, send, self._watcher)
        finally:
            self.app_state.listeners.remove(listener)
            if session.stream is exchange:
                session.stream = None

    async def _other(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        phase = "startup"
        try:
            async with self.lifespan():
                await send({"type": "lifespan.startup.complete"})
                phase = "shutdown"
                await receive()
        except Exception as error:
            message = error.message if isinstance(error, OperationError) else f"The {phase} failed: {error!r}"
            await send({"type": f"lifespan.{phase}.failed", "message": message})
            raise
        await send({"type": "lifespan.shutdown.complete"})

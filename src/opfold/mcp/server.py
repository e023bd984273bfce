"""MCP's protocol core, free of I/O. Messages come in through `receive`; replies and work go out through the `Peer`."""

from __future__ import annotations

from _thread import allocate_lock
from sys import modules
from time import monotonic

from opfold.calls.channel import LEVELS
from opfold.convert.jsontext import TooDeep, loads
from opfold.mcp.load import SMALL, Load, NoRoom
from opfold.mcp.log import internal_failure, log_message, log_request
from opfold.mcp.methods import HANDSHAKE_METHODS, MODERN_METHODS, unknown_method
from opfold.mcp.offer import Offer
from opfold.mcp.protocol import (
    CAPABILITIES,
    HANDSHAKE,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    LOG_LEVEL,
    MODERN,
    NO_VERSION,
    PARSE_ERROR,
    VERSION,
    Revision,
    RpcError,
    object_param,
)
from opfold.mcp.request import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from opfold.mcp.calls import ToolCall
    from opfold.mcp.detached.registry import DetachedCalls
    from opfold.mcp.options import ServerOptions
    from opfold.mcp.peer import Peer, Session
    from opfold.mcp.roots import Roots
    from opfold.mcp.state import Seals
    from opfold.mcp.store import Store
    from opfold.mcp.subscriptions import Subscription
    from opfold.program import Program

_NOTHING: dict[str, Any] = {}


def _as_rpc_error(error: BaseException) -> RpcError:
    """Any other error comes from a broken definition, or from a module that fails when it is imported."""
    return error if isinstance(error, RpcError) else RpcError(INTERNAL_ERROR, internal_failure(error))


def _refuse(error: RpcError, id: Any, peer: Peer) -> None:
    """Answer a message that could not be read as a request."""
    log_request(None, None, peer.caller, error.outcome, 0, has_failed=True)
    peer.reply(error.response(id, peer.session.revision))


class Server:
    def __init__(self, program: Program, options: ServerOptions) -> None:
        self.program = program
        self.options = options
        self.offer = Offer(program, options)
        self.load = Load(options.max_memory)
        self.revisions = {
            date: Revision(date, self.offer.identity, options.output_schemas) for date in (MODERN, *HANDSHAKE)
        }
        self._modern = self.revisions[MODERN]
        self._max_depth = options.max_depth
        self._is_verbose = options.verbose
        self.logs_calls = options.log_calls
        self.max_result = options.max_result
        self.roots: Roots | None = None
        if options.root:
            from opfold.mcp import roots

            self.roots = roots.Roots(options.root)
        self.is_stopping = False
        self._making = allocate_lock()  # several calls may be the first to need one of these
        self._seals: Seals | None = None
        self._store: Store | None = None
        self._detached: DetachedCalls | None = None
        self._credentials: tuple[object, dict[str, list[str]]] | None = None  # with the generation that had them
        program.app_state.threads().parallel.size = options.threads

    def credentials_in(self, header: str) -> list[str]:
        """The variables of all the credentials that an HTTP header would fill."""
        if self._credentials is None or self._credentials[0] != self.program.generation:
            from opfold.calls.credentials import by_header

            found = by_header(self.program)
            self._credentials = self.program.generation, found
        return self._credentials[1].get(header.lower(), [])

    @property
    def seals(self) -> Seals:
        if self._seals is None:
            from opfold.mcp.state import Seals

            with self._making:
                self._seals = self._seals or Seals()
        return self._seals

    @property
    def store(self) -> Store:
        if self._store is None:
            from opfold.mcp.store import Store

            with self._making:
                self._store = self._store or Store()
        return self._store

    def share(self, store: Store, seals: Seals) -> None:
        """Be one of several processes. Call this before anything is served."""
        self._store, self._seals = store, seals

    @property
    def detached(self) -> DetachedCalls:
        if self._detached is None:
            from opfold.mcp.detached.registry import DetachedCalls

            with self._making:
                self._detached = self._detached or DetachedCalls(self)
        return self._detached

    def receive(self, text: bytes, peer: Peer, may_wait: bool = False) -> bool:
        """Take one message as it came. Gives whether `peer.reply` is, or will be, called for it.

        With `may_wait`, this raises NoRoom for a message that the driver must hold back or refuse.
        """
        footprint = self.load.weigh(text) if len(text) > SMALL else 0
        if footprint and may_wait and self.load.must_wait(footprint):
            raise NoRoom
        if self._is_verbose:
            log_message("received", text)
        if footprint and footprint > self.load.max_memory:
            reason = f"The message holds too many values: it may take {footprint} bytes of memory (--max-memory)."
            self.refuse_unread(text, text, reason, peer)
            return True
        try:
            message = loads(text, self._max_depth)
        except TooDeep as error:
            self.refuse_unread(text, text, f"{error}.", peer)
            return True
        except ValueError as error:
            _refuse(RpcError(PARSE_ERROR, f"Not valid JSON in UTF-8: {error}", status=400), None, peer)
            return True
        if type(message) is list and message and peer.session.revision and peer.session.revision.has_batches:
            del message
            return self._receive_batch(text, peer, footprint)
        return self._receive(message, text, peer, footprint)

    def refuse_unread(self, head: bytes, tail: bytes, reason: str, peer: Peer) -> None:
        """Refuse a message that is past a limit. Its id is used if one of its ends shows that plainly."""
        from opfold.mcp.salvage import salvaged_id

        _refuse(RpcError(INVALID_REQUEST, reason, status=400), salvaged_id(head, tail), peer)

    def _receive_batch(self, text: bytes, peer: Peer, footprint: int) -> bool:
        from opfold.mcp.batches import Batch

        messages = loads(text, self._max_depth, exact=True)
        if len(messages) > self.options.max_calls:
            self.refuse_unread(b"", b"", f"A batch may hold at most {self.options.max_calls} messages.", peer)
            return True
        batch = Batch(peer, messages, self.options.max_result)
        for message, member in zip(messages, batch.members, strict=True):
            if not self._receive(message, None, member, footprint // len(messages)):
                member.reply(None)
        return True

    def _receive(self, message: Any, text: bytes | None, peer: Peer, footprint: int) -> bool:
        """`text` is None inside a batch."""
        try:
            id, method = message["id"], message["method"]
            is_request = message["jsonrpc"] == "2.0" and type(method) is str and (type(id) is int or type(id) is str)
        except (KeyError, TypeError):
            is_request = False
        if not is_request:
            return self._receive_other(message, peer)
        request = Request()
        request.server = self
        request.peer = peer
        request.id = id
        request.method = method
        request.text = text
        request.footprint = footprint
        request.began = monotonic()
        request.operation = request.span = None
        request.is_muted = request.is_answered = False
        request.params = params = message.get("params")
        try:
            if type(params) is not dict:
                given, request.params, params = params, _NOTHING, _NOTHING
                if given is not None:
                    raise RpcError(INVALID_PARAMS, "params must be an object.", status=400)
            request.meta = meta = object_param(params, "_meta") if "_meta" in params else _NOTHING
            revision = peer.session.revision
            if revision is None or VERSION in meta or peer.is_modern:
                revision = self.revision_for(method, params, meta, peer)
            request.revision = revision
            handle = (MODERN_METHODS if revision.is_modern else HANDSHAKE_METHODS).get(method, unknown_method)
            if "opentelemetry.trace" in modules:
                from opfold.mcp.spans import traced

                traced(request, handle, method in MODERN_METHODS or method in HANDSHAKE_METHODS)
            else:
                handle(request)
        except (Exception, SystemExit) as error:
            request.respond(_as_rpc_error(error).response(id))
        return True

    def _receive_other(self, message: Any, peer: Peer) -> bool:
        """A notification, a response, or no valid message at all."""
        id = None
        try:
            if type(message) is not dict:
                raise RpcError(INVALID_REQUEST, "A message must be a JSON object.", status=400)
            id, method = message.get("id"), message.get("method")
            if type(method) is str and "id" not in message:
                params = message.get("params")
                if method == "notifications/cancelled" and type(params) is dict:
                    self._cancel(peer.session, params.get("requestId"))
                    peer.pass_on(message)
            elif "method" not in message and ("result" in message or "error" in message):
                awaited = peer.session.questions.pop(id, None) if type(id) is str else None
                (awaited or peer.pass_on)(message)
            else:
                need = 'A request needs "jsonrpc": "2.0", a method, and an id that is a string or an integer.'
                raise RpcError(INVALID_REQUEST, need, status=400)
        except (Exception, SystemExit) as error:
            _refuse(_as_rpc_error(error), id if type(id) in (int, str) else None, peer)
            return True
        return False

    def _cancel(self, session: Session, id: object) -> None:
        running: list[ToolCall | Subscription] = [*self.load.calls.copy(), *session.subscriptions]
        for each in running:
            request = each.request
            if request.id == id and type(request.id) is type(id) and request.peer.session is session:
                each.cancel()

    def revision_for(self, method: str, params: Mapping[str, Any], meta: Mapping[str, Any], peer: Peer) -> Revision:
        """The revision of a request that no handshake speaks for."""
        version = meta.get(VERSION)
        if type(version) is not str or type(meta.get(CAPABILITIES)) is not dict:
            if VERSION not in meta and not peer.is_modern and method in ("initialize", "ping"):
                return self.revisions[HANDSHAKE[0]]
            needs = f"params._meta needs {VERSION} and {CAPABILITIES}; or begin with initialize."
            raise RpcError(INVALID_PARAMS, needs, status=400)
        peer.verify(method, params, version)
        if version != MODERN:
            data = {"supported": [MODERN], "requested": version[:100]}
            raise RpcError(NO_VERSION, "That protocol version is not supported.", data, status=400)
        if LOG_LEVEL in meta and meta[LOG_LEVEL] not in LEVELS:
            raise RpcError(INVALID_PARAMS, f"{LOG_LEVEL} must be one of {', '.join(LEVELS)}.")
        return self._modern

    def stop_asking(self) -> None:
        """The server is stopping, so no answer will reach a parked call or a job."""
        self.is_stopping = True
        for detached in self.load.detached.copy().values():
            detached.expire("The server stopped before the answer came.")

    def close(self, session: Session) -> None:
        """No more will come from this client: fail the questions that await it, and end its subscriptions."""
        session.is_closed = True
        session.fail_questions("the client has gone")
        for subscription in list(session.subscriptions):
            subscription.end()

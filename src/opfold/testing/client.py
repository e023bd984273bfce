"""An MCP client that talks to the real protocol core, with no process or socket between."""

import itertools
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from opfold.calls.channel import NO_HEADERS
from opfold.calls.context import Caller
from opfold.calls.credentials import by_variable
from opfold.calls.dispatch import run_job
from opfold.calls.questions import ELICIT
from opfold.errors import Cancelled, ProtocolError
from opfold.mcp import hooks
from opfold.mcp.calls import ToolCall
from opfold.mcp.http.headers import RequestHeaders
from opfold.mcp.peer import Peer, Session
from opfold.mcp.protocol import CAPABILITIES, CLIENT_INFO, INVALID_REQUEST, LOG_LEVEL, MODERN, TASKS, VERSION
from opfold.mcp.server import Server
from opfold.mcp.starting import host_options
from opfold.testing.command import Subject, program_of

Answer = Callable[[str, Mapping[str, Any]], Mapping[str, Any] | None]


@dataclass(frozen=True)
class ToolResult:
    content: list[dict[str, Any]]
    structured: Any
    is_error: bool

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


class _Wire(Peer):
    """Lends each call the test's own thread, so `receive` returns once it has ended. Only a job gets another."""

    def __init__(self, receive: Callable[[dict[str, Any]], None], headers: Mapping[str, str] | None) -> None:
        self.session = Session()
        self.is_http = headers is not None
        self._receive = receive
        self._headers = {name.lower().encode(): value.encode("latin-1") for name, value in (headers or {}).items()}

    @property
    def request_headers(self) -> Mapping[str, str]:
        return RequestHeaders(self._headers) if self.is_http else NO_HEADERS

    def reply(self, response: bytes | None) -> None:
        if response is not None:
            self._receive(json.loads(response))

    def send(self, message: bytes) -> None:
        self.reply(message)

    def start(self, call: ToolCall) -> None:
        call.submit(here=True)


class Client:
    """`answer(message, schema)` gives the content of a form, or None to decline. Without it nobody can be asked.

    With `headers` or `token`, calls are made as if over HTTP. The app's authenticator turns `token` into the caller.
    With `tasks`, the client declares the tasks extension, and `call` follows a task to its end.
    """

    def __init__(
        self,
        app: Subject,
        *,
        revision: str = MODERN,
        answer: Answer | None = None,
        tasks: bool = False,
        caller: Caller | None = None,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        settings: Mapping[str, Any] | None = None,
        credentials: Mapping[str, str | None] | None = None,
        **options: Any,
    ) -> None:
        program = program_of(app)
        self.notifications: list[dict[str, Any]] = []
        self._server = Server(program, host_options(program, options | {"settings": settings}))
        hooks.make_eager_services(self._server)
        if token is not None:
            headers = {**(headers or {}), "Authorization": f"Bearer {token}"}
        self._wire = _Wire(self._received, headers)
        self._wire.caller = caller if token is None or caller is not None else self._authenticate(token)
        self._wire.credentials = None if credentials is None else by_variable(program, credentials)
        self._answer = answer
        self._mistakes: list[BaseException] = []  # what `answer` has raised, which is for the test to see
        self._ids = itertools.count(1)
        self._awaited: dict[Any, Callable[[dict[str, Any]], None]] = {}  # what takes the response, by request id
        capabilities: dict[str, Any] = {"elicitation": {}} if answer else {}
        if tasks:
            capabilities["extensions"] = {TASKS: {}}
        client = {"name": "opfold.testing", "version": "1"}
        self._meta: dict[str, Any] = {}
        if revision == MODERN:
            self._meta = {VERSION: revision, CAPABILITIES: capabilities, CLIENT_INFO: client, LOG_LEVEL: "debug"}
        else:
            self.request(
                "initialize", {"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client}
            )

    def _authenticate(self, token: str) -> Caller:
        ids = hooks.ids_of(self._server, "authenticator")
        if not ids:
            raise ValueError("This app has no @app.authenticator to check token=. Give caller= as well.")
        result, _ = run_job(hooks.job_for(self._server, ids[0], self._wire.request_headers, token))
        if (caller := hooks.caller_from(result, token)) is None:
            raise ProtocolError(INVALID_REQUEST, "The token is not valid: this server does not accept it.")
        return caller

    def is_healthy(self) -> bool:
        """Whether `GET /healthz` would give 200."""
        for id in hooks.health_checks(self._server):
            try:
                is_healthy = hooks.is_healthy(id, run_job(hooks.job_for(self._server, id)))
            except Exception as error:
                is_healthy = hooks.is_healthy(id, error)
            if not is_healthy:
                return False
        return True

    def _send(self, message: Mapping[str, Any]) -> None:
        self._server.receive(json.dumps({"jsonrpc": "2.0", **message}).encode(), self._wire)

    def _received(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            self._awaited.pop(message.get("id") or max(self._awaited))(message)  # an unread request has no id
        elif "id" in message:
            self._send({"id": message["id"], "result": self._answered(message)})
        else:
            self.notifications.append(message)

    def _answered(self, request: Mapping[str, Any]) -> dict[str, Any]:
        assert request["method"] == ELICIT and self._answer is not None
        try:
            content = self._answer(request["params"]["message"], request["params"]["requestedSchema"])
            return {"action": "decline"} if content is None else {"action": "accept", "content": dict(content)}
        except BaseException as error:
            self._mistakes.append(error)
            return {"action": "cancel"}

    def request(self, method: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Any request, through all its round trips. Raises `ProtocolError`."""
        last: SimpleQueue[dict[str, Any]] = SimpleQueue()

        def send(extra: Mapping[str, Any]) -> None:
            id = next(self._ids)
            meta = {"progressToken": id, **self._meta, **(params or {}).get("_meta", {})}
            self._awaited[id] = take
            self._send({"id": id, "method": method, "params": {**(params or {}), **extra, "_meta": meta}})

        def take(response: dict[str, Any]) -> None:
            """Answers at once, since the call that is parked on the question holds this thread."""
            result = response.get("result", {})
            if result.get("resultType") != "input_required":
                last.put(response)
                return
            answers = {key: self._answered(request) for key, request in result["inputRequests"].items()}
            send({"inputResponses": answers, "requestState": result["requestState"]})

        send({})
        response = last.get()
        if self._mistakes:
            mistakes, self._mistakes = self._mistakes, []
            raise mistakes[0]
        if "error" in response:
            raise ProtocolError(**response["error"])
        return response["result"]  # type: ignore[no-any-return]

    def tools(self) -> dict[str, dict[str, Any]]:
        """Every tool's definition, by name."""
        pages = [self.request("tools/list")]
        while "nextCursor" in pages[-1]:
            pages.append(self.request("tools/list", {"cursor": pages[-1]["nextCursor"]}))
        return {tool["name"]: tool for page in pages for tool in page["tools"]}

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        result = self.request("tools/call", {"name": tool, "arguments": dict(arguments or {})})
        if result.get("resultType") == "task":
            result = self._result_of(result["taskId"])
        return ToolResult(result["content"], result.get("structuredContent"), result.get("isError", False))

    def _result_of(self, id: str) -> dict[str, Any]:
        while (task := self.request("tasks/get", {"taskId": id}))["status"] in ("working", "input_required"):
            if answers := {key: self._answered(each) for key, each in task.get("inputRequests", {}).items()}:
                self.request("tasks/update", {"taskId": id, "inputResponses": answers})
            time.sleep(0.002)
        if task["status"] == "cancelled":
            raise Cancelled
        if task["status"] == "failed":
            raise ProtocolError(**task["error"])
        return task["result"]  # type: ignore[no-any-return]

    def pages(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Iterator[ToolResult]:
        """Each page of a `paged=True` tool in turn, up to the last or to an error."""
        cursor: dict[str, str] = {}
        while True:
            yield (page := self.call(tool, {**(arguments or {}), **cursor}))
            # From the note after the page, as a model reads it: not every page has structured content.
            found = re.search(r'"cursor": "(\S+)"', page.content[-1].get("text", "")) if page.content[1:] else None
            if found is None:
                return
            cursor = {"cursor": found[1]}

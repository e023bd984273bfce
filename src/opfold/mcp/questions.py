"""Asking the client: by a round trip in the modern era, and by a request of our own in the handshake era."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import Lock
from time import time
from typing import TYPE_CHECKING, Any, TypeVar

from opfold.calls.questions import CONFIRMATION, ELICIT, can_show_forms, is_confirmation
from opfold.convert.jsontext import dumps, loads
from opfold.errors import ProtocolError, Unavailable
from opfold.mcp.old_forms import OldForm
from opfold.mcp.protocol import INVALID_PARAMS, NO_CAPABILITY, PARKED, NeedsApproval, RpcError, noted, notification
from opfold.mcp.state import UNUSABLE, digest
from opfold.mcp.store import pending

if TYPE_CHECKING:
    from opfold.mcp.calls import ToolCall

T = TypeVar("T")
Requests = Mapping[str, Mapping[str, Any]]

_NEEDS = {ELICIT: "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}
_ANSWER_HAS = {ELICIT: "action", "sampling/createMessage": "content", "roots/list": "roots"}


class _NoCapability(ProtocolError, Unavailable):
    """An operation catches this as it does on every surface. If it does not, the client gets the protocol's error."""


def is_answer(request: Mapping[str, Any], answer: Any) -> bool:
    if type(answer) is not dict or _ANSWER_HAS[request["method"]] not in answer:
        return False
    return request["method"] != ELICIT or answer["action"] in ("accept", "decline", "cancel")


async def result_of(future: Future[T], blocking: bool) -> T:
    if blocking or future.done():
        return future.result()
    import asyncio

    return await asyncio.wrap_future(future)


def _feature(request: Mapping[str, Any]) -> str | None:
    """The part of a capability that this request needs, if a client must declare that part by itself."""
    params = request.get("params", {})
    if request["method"] == ELICIT:
        return "url" if params.get("mode") == "url" else None
    return "tools" if "tools" in params or "toolChoice" in params else None


class Questions:
    def __init__(self, call: ToolCall) -> None:
        self.call = call

    async def ask(self, requests: Requests, blocking: bool) -> Mapping[str, Any]:
        raise NotImplementedError

    def abandon(self) -> None:
        """The peer has gone, so no answer will come."""

    def seek_approval(self, request: Mapping[str, Any]) -> None:
        """The call has ended before anything ran, for want of its own confirmation."""
        raise NotImplementedError

    def require_capabilities(self, requests: Requests) -> None:
        """Raise unless the client has declared all that these requests need."""
        declared = self.call.capabilities()
        lacking: dict[str, Any] = {}
        for request in requests.values():
            if request["method"] not in _NEEDS:
                raise ValueError(f"A client can be asked only {', '.join(_NEEDS)}")
            name, feature = _NEEDS[request["method"]], _feature(request)
            if feature is not None:
                if type(declared.get(name)) is not dict or feature not in declared[name]:
                    lacking.setdefault(name, {})[feature] = {}
            elif not (can_show_forms(declared) if name == "elicitation" else name in declared):
                lacking.setdefault(name, {})
        if lacking:
            names = [f"{name} ({', '.join(features)})" if features else name for name, features in lacking.items()]
            message = f"This needs a client with {' and '.join(names)}."
            if self.call.request.revision.is_modern:
                raise _NoCapability(NO_CAPABILITY, message, {"requiredCapabilities": lacking})
            raise Unavailable(message)


class RoundTrips(Questions):
    """The request ends with the questions, and the call stays parked until a retry brings the answers.

    A call's own confirmation comes before anything runs, so it parks nothing: the retry starts the call anew.
    """

    def __init__(self, call: ToolCall) -> None:
        super().__init__(call)
        request = call.request
        responses = request.params.get("inputResponses", {})
        if type(responses) is not dict or not all(type(each) is dict for each in responses.values()):
            raise RpcError(INVALID_PARAMS, "params.inputResponses must map each key to a result object.")
        self._responses = responses
        self._lock = Lock()
        self._approval: tuple[str, str, float] | None = None  # the question's digest, a nonce, and when it was issued
        self._beforehand: dict[str, Any] = {}  # answers to questions that are still to come, but never an approval
        sealed = request.params.get("requestState")
        if sealed is None:
            self._beforehand = {key: answer for key, answer in responses.items() if not is_confirmation(key)}
        elif type(sealed) is str and sealed.startswith(PARKED):
            state = request.server.seals.open(sealed.removeprefix(PARKED), self._binding(PARKED))
            request.server.detached.resume(call, *state)
        else:
            self._approval = request.server.seals.open(sealed, self._binding(""))

    def _binding(self, prefix: str) -> str:
        """What a retry must repeat. The message is read again, since the operation may have changed its arguments."""
        call, request = self.call, self.call.request
        params = request.params
        if request.text is not None:
            params = loads(request.text, request.server.options.max_depth, call.operation.exact)["params"]
        given = params["arguments"] if type(params.get("arguments")) is dict else {}
        arguments = {key: value for key, value in given.items() if key not in call.operation.ignored}
        subject = call.caller and call.caller.subject
        return digest([prefix, request.method, call.operation.id, params.get("uri"), arguments, subject])

    async def ask(self, requests: Requests, blocking: bool) -> Mapping[str, Any]:
        call = self.call
        if CONFIRMATION in requests:
            if await self._is_answered(requests[CONFIRMATION], blocking):
                return {CONFIRMATION: self._responses[CONFIRMATION]}
            if call.detached is None or call.detached.reattach():
                raise NeedsApproval(requests[CONFIRMATION])
        answers = {key: self._beforehand.pop(key) for key in requests if key in self._beforehand}
        for key, answer in answers.items():
            _check_answer(key, requests[key], answer)
        if missing := {key: request for key, request in requests.items() if key not in answers}:
            self.require_capabilities(missing)
            with self._lock:  # nested calls may ask from several threads
                if call.detached is None and not call.request.is_muted:
                    call.request.server.detached.detach(call).begin()
            if (detached := call.detached) is None:
                raise (call.job and call.job.why_stop()) or Unavailable("The client is no longer waiting.")
            answers.update(await detached.ask(missing, blocking))
        return answers

    async def _is_answered(self, request: Mapping[str, Any], blocking: bool) -> bool:
        """An approval counts only for the very question that was asked.

        It is spent only now, so that a request which a busy server turned away can be sent again.
        """
        if self._approval is None or self._approval[0] != digest(request) or CONFIRMATION not in self._responses:
            return False
        (_, nonce, issued), self._approval = self._approval, None
        server = self.call.request.server
        _check_answer(CONFIRMATION, request, self._responses[CONFIRMATION])
        if not await result_of(server.store.spend(nonce, issued, issued + server.options.answer_timeout), blocking):
            if self.call.detached is not None:
                self.call.detached.reattach()  # so that the refusal does not become a task
            raise ProtocolError(INVALID_PARAMS, UNUSABLE)
        return True

    def seek_approval(self, request: Mapping[str, Any]) -> None:
        state = [digest(request), os.urandom(12).hex(), time()]
        self.call.finish(self._input_required({CONFIRMATION: request}, "", state))

    def parked(self, requests: Requests, key: str, round: int, is_job_wait: bool) -> bytes:
        """The response that puts the open questions of the detached call `key`."""
        return self._input_required(requests, PARKED, [key, list(requests), round, is_job_wait])

    def _input_required(self, requests: Requests, prefix: str, state: list[Any]) -> bytes:
        request = self.call.request
        sealed = prefix + request.server.seals.seal(state, self._binding(prefix), request.server.options.answer_timeout)
        result = {"resultType": "input_required", "inputRequests": requests, "requestState": sealed}
        return noted(request.revision.response(request.id, result), "asked")


def _check_answer(key: str, request: Mapping[str, Any], answer: Any) -> None:
    if request["method"] in _ANSWER_HAS and not is_answer(request, answer):
        raise ProtocolError(INVALID_PARAMS, f"params.inputResponses.{key} does not answer {request['method']}.")


class ServerRequests(Questions):
    """The request stays open while the client answers."""

    def __init__(self, call: ToolCall) -> None:
        super().__init__(call)
        self._confirmation: tuple[Mapping[str, Any], Any] | None = None  # the question, and the response to it
        self._open: set[Callable[[], None]] = set()  # what withdraws each unanswered question

    def abandon(self) -> None:
        for withdraw in self._open.copy():
            withdraw()

    async def ask(self, requests: Requests, blocking: bool) -> Mapping[str, Any]:
        self.require_capabilities(requests)
        if self.call.detached is not None:  # a job's questions go to whichever request is waiting for it
            return await self.call.detached.ask(requests, blocking)
        if CONFIRMATION in requests and blocking:
            # Nothing has run yet, so give the thread back: other calls should not wait while a person decides.
            if self._confirmation is None or self._confirmation[0] != requests[CONFIRMATION]:
                raise NeedsApproval(requests[CONFIRMATION])
            return {CONFIRMATION: self._result(*self._confirmation)}
        return {key: await self._answer(request, blocking) for key, request in requests.items()}

    async def _answer(self, request: Mapping[str, Any], blocking: bool) -> Any:
        response: Future[Any] = pending()
        withdraw = self._send(request, response.set_result)
        try:
            return self._result(request, await result_of(response, blocking))
        finally:
            withdraw()

    def seek_approval(self, request: Mapping[str, Any]) -> None:
        call = self.call

        def resume(response: Any) -> None:
            if response is None:  # on a timer's thread, perhaps, which cannot start a call
                call.finish(call.response_to(self._unanswered(request, None)))
            else:
                self._confirmation = request, response
                call.request.peer.start(call)

        self._send(request, resume)

    def forward(self, request: Mapping[str, Any], deliver: Callable[[Any, bool], None]) -> Callable[[], None]:
        """Put a job's question. `deliver` gets the answer or None, and whether the question was withdrawn."""

        def answered(response: Any) -> None:
            answer = response and response.get("result")
            deliver(answer if is_answer(request, answer) else None, response is None)

        return self._send(request, answered)

    def _send(self, request: Mapping[str, Any], deliver: Callable[[Any], None]) -> Callable[[], None]:
        """`deliver` gets the response, or None, exactly once. Gives the function that withdraws the question."""
        call, session = self.call, self.call.request.peer.session
        is_old = "requestedSchema" in request.get("params", {}) and not call.request.revision.has_choice_lists
        form = OldForm(request) if is_old else None
        id = os.urandom(12).hex()  # unguessable, since over HTTP anybody can post a response
        message = dumps({"jsonrpc": "2.0", "id": id, **(request if form is None else form.request)})

        def withdraw() -> None:
            if session.questions.pop(id, None) is not None:
                if not call.request.is_muted and not session.is_closed:
                    call.request.peer.send(notification("notifications/cancelled", {"requestId": id}))
                answered(None)

        def answered(response: Any) -> None:
            self._open.discard(withdraw)
            stop_timer()
            if form is not None and response is not None and is_answer(request, response.get("result")):
                response = {"result": form.restore(response["result"])}
            deliver(response)

        server = call.request.server
        stop_timer = server.program.app_state.threads().timers.after(server.options.answer_timeout, withdraw)
        self._open.add(withdraw)
        session.questions[id] = answered
        if session.is_closed or call.request.is_muted or call.request.peer.is_gone:
            withdraw()
        else:
            call.request.peer.send(message)
        return withdraw

    def _result(self, request: Mapping[str, Any], response: Any) -> Any:
        if self.call.job is not None:
            self.call.job.check()
        if response is None or not is_answer(request, response.get("result")):
            raise self._unanswered(request, response and response.get("error"))
        return response["result"]

    def _unanswered(self, request: Mapping[str, Any], error: Any) -> Unavailable:
        why = f": {str(error.get('message'))[:200]}" if type(error) is dict else ""
        return Unavailable(f"The client did not answer {request['method']}{why}.")

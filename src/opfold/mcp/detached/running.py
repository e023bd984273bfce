"""A call that may outlive its request, in the process that runs it: its open questions, and who is waiting for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import Lock
from time import monotonic, time
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Raw

from opfold.convert.jsontext import dumps, loads
from opfold.errors import Cancelled, Unavailable
from opfold.mcp.detached.records import Inquiry, Snapshot, Visitor, bare, may_see
from opfold.mcp.log import log_request
from opfold.mcp.protocol import Noted
from opfold.mcp.questions import Requests, is_answer, result_of
from opfold.mcp.store import FORMAT, pending
from opfold.text import encodable

if TYPE_CHECKING:
    from opfold.mcp.calls import ToolCall
    from opfold.mcp.detached.registry import DetachedCalls

_STOPPING = "The server is stopping, so no answer can reach it."
_MOST_WAITING = 16  # requests for one call; past this, the one that has waited longest is answered


class _Question(NamedTuple):
    request: Mapping[str, Any]
    answer: Future[Any]  # gets the client's result, or the reason why there is none, as text


class _Waiting(NamedTuple):
    seen: set[str]
    stop_timer: Callable[[], object]


class DetachedCall:
    """Visitors are called back with the lock released, since one may come straight back with an answer."""

    is_job = False  # the caller has been given the handle, so the result is kept for it
    _is_cancelled = False
    _expiry: str | None = None  # why it was stopped while it was parked
    _last: Snapshot | None = None  # set once it has ended

    def __init__(self, registry: DetachedCalls, key: str, call: ToolCall) -> None:
        self.key = key
        self.call = call
        self._registry = registry
        self._threads = registry.threads
        self._lock = Lock()
        self._open: dict[str, _Question] = {}
        self._used: set[str] = set()  # each key that a question has had
        self._round = 0
        self._waiting: dict[Visitor, _Waiting] = {}
        self._updated = time()
        self._progress: tuple[float, float | None, str | None] | None = None

    # For visitors

    def visit(self, inquiry: Inquiry, visitor: Visitor) -> None:
        answers = loads(bytes(inquiry.answers), self._registry.max_depth, exact=True)
        if inquiry.cancels and may_see(inquiry, self.call.operation.scopes, self._round):
            self.cancel()
        with self._lock:
            reply = self._refusal(inquiry, answers) or self._last
            answered = {} if reply else {key: self._open.pop(key) for key in answers if key in self._open}
            # An answer to a question that the operation has withdrawn spends its requestState too.
            if answered or (reply is None and inquiry.round is not None and not self._open):
                self._round += 1
            if reply is None and inquiry.wait != 0 and self._open.keys() == set(inquiry.seen):
                self._wait(inquiry, visitor)
            elif reply is None:
                self.is_job |= inquiry.wait == 0 and not (inquiry.keeps_waiting or self._open)
                reply = self._snapshot()
        if answered or len(self._waiting) > _MOST_WAITING:
            self._changed()
        for key, (request, answer) in answered.items():
            answer.set_result(answers[key] or f"The client did not answer {request['method']}.")
        if reply is not None:
            visitor.see(reply)

    def _refusal(self, inquiry: Inquiry, answers: Mapping[str, Any]) -> Snapshot | None:
        if not may_see(inquiry, self.call.operation.scopes, self._round):
            return bare("unknown")
        if self._expiry is not None and inquiry.round is not None:
            return bare("expired", self._expiry)
        for key, answer in answers.items():
            if key in self._open and answer is not None and not is_answer(self._open[key].request, answer):
                return bare(
                    "refused", f"params.inputResponses.{key} does not answer {self._open[key].request['method']}."
                )
        return None

    def _wait(self, inquiry: Inquiry, visitor: Visitor) -> None:
        if inquiry.wait is None:
            self._waiting[visitor] = _Waiting(set(inquiry.seen), lambda: None)
        else:
            stop_timer = self._threads.timers.after(inquiry.wait, lambda: self._time_is_up(visitor))
            self._waiting[visitor] = _Waiting(set(inquiry.seen), stop_timer)

    def _time_is_up(self, visitor: Visitor) -> None:
        with self._lock:
            if self._waiting.pop(visitor, None) is None:
                return
            self.is_job |= not self._open  # a question goes out in place of the handle
            snapshot = self._snapshot()
        visitor.see(snapshot)

    def leave(self, visitor: Visitor | None, cancels: bool) -> None:
        with self._lock:
            waiting = None if visitor is None else self._waiting.pop(visitor, None)
        if waiting is not None:
            waiting.stop_timer()
        if cancels:
            self.cancel()

    def _snapshot(self) -> Snapshot:
        snapshot = Snapshot(FORMAT, "working", self._updated, round=self._round)
        if self._progress is not None:
            done, total, message = self._progress
            snapshot.progress = done, total
            snapshot.message = message or ""
        if self._open:
            snapshot.status = "asking"
            snapshot.questions = Raw(dumps({key: question.request for key, question in self._open.items()}))
        return snapshot

    def _changed(self) -> None:
        """The open questions have changed."""
        with self._lock:
            self._updated = time()
            if (job := self.call.job) is not None and self._open:
                self._threads.park(job, self._give_way)
            elif job is not None:
                self._threads.unpark(job)
            surplus = list(self._waiting)[:-_MOST_WAITING]
            due = [each for each, (seen, _) in self._waiting.items() if seen != self._open.keys() or each in surplus]
            for visitor in due:
                self._waiting.pop(visitor).stop_timer()
            snapshot = self._snapshot()
        for visitor in due:
            visitor.see(snapshot)

    # For the operation

    async def ask(self, requests: Requests, blocking: bool) -> Mapping[str, Any]:
        dumps(requests)  # what cannot be sent must fail inside the operation
        asked = {key: _Question(request, pending()) for key, request in requests.items()}
        with self._lock:
            opened = {self._fresh(key): question for key, question in asked.items()}
            self._open.update(opened)
        seconds = self._registry.answer_timeout
        stop_timer = self._threads.timers.after(seconds, lambda: self.expire(f"No answer came in {seconds:g} s."))
        try:
            self._check()  # a stop from here on withdraws the questions
            request = self.call.request
            if request.server.is_stopping and request.peer.is_http:
                raise Unavailable(_STOPPING)
            self._changed()
            if request.server.is_stopping:  # a piped request gets its question, however soon the input ends
                self.expire(_STOPPING)
            answers = {}
            for key, question in asked.items():
                answers[key] = await result_of(question.answer, blocking)
                self._check()
                if type(answers[key]) is str:
                    raise Unavailable(answers[key])
            return answers
        finally:
            stop_timer()
            self._withdraw(list(opened), "")

    def _fresh(self, key: str) -> str:
        """A key is used once, so that a late or repeated answer cannot pass for that to a later question."""
        while key in self._used:
            key = f"{key}_{len(self._used)}"
        self._used.add(key)
        return key

    def _check(self) -> None:
        if (job := self.call.job) is not None:
            job.check()

    def _withdraw(self, keys: list[str], reason: str) -> None:
        with self._lock:
            withdrawn = [self._open.pop(key) for key in keys if key in self._open]
        if withdrawn:
            self._changed()
        for question in withdrawn:
            question.answer.set_result(reason)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if done - done != 0:
            return
        total = _plain(total) if total is not None and total - total == 0 else None
        self._progress = report = (
            _plain(done),
            total,
            None if message is None else encodable(str(message)[: self._registry.longest_message]),
        )
        self._updated = time()
        for visitor in self._waiting.copy():
            visitor.progress(*report)

    def log(self, level: str, message: str) -> None:
        for visitor in self._waiting.copy():
            visitor.log(level, message)

    # Ending

    def abandon_questions(self, reason: str = "The client did not answer.") -> None:
        self._withdraw(list(self._open), reason)

    def _give_way(self) -> None:
        self.expire(
            "The question was withdrawn, because other calls were waiting for the thread that it held. "
            "The tool's author can avoid that with parallel=True."
        )

    def expire(self, reason: str) -> None:
        """No answer will come. A job may carry on, but nobody would hear what a parked call did, so that stops."""
        with self._lock:
            if not self._open:
                return
            if self.is_job:
                self._round += 1
            else:
                self._expiry = reason
            withdrawn, self._open = self._open, {}
        if self._expiry is not None and (job := self.call.job) is not None:
            job.stop(Cancelled(reason))
        self._changed()
        for question in withdrawn.values():
            question.answer.set_result(reason)

    def cancel(self, reason: str = "The call was cancelled.") -> None:
        with self._lock:
            self._is_cancelled = True
            if not self.is_job:  # whoever gave up on a parked call cannot come back for it
                self._round += 1
        if (job := self.call.job) is not None:
            job.stop(Cancelled(reason))
        self.abandon_questions()

    def reattach(self) -> bool:
        """Leave the reply to the call's own request again. False if that has been given the handle already."""
        with self._lock:
            if self.is_job:
                return False
            waiting, self._waiting = self._waiting, {}
        for each in waiting.values():
            each.stop_timer()
        self._registry.remove(self)
        self.call.detached = self.call.visit = None
        return True

    def end(self, response: bytes) -> None:
        """The call has its outcome. After a timeout it may still be running."""
        call = self.call
        outcome = (response.outcome, response.error_type) if isinstance(response, Noted) else ("ok", None)
        was_cancelled = self._is_cancelled and outcome[0] == "Cancelled"
        last = Snapshot(FORMAT, "cancelled" if was_cancelled else "ended", time(), response=Raw(response))
        last.outcome, last.scopes = outcome, call.operation.scopes
        with self._lock:
            self._last, last.round = last, self._round
            self.is_job |= call.operation.background == "required" and self._expiry is None
            waiting, self._waiting = self._waiting, {}
        if self._expiry is not None:
            self._registry.keep(self.key, Snapshot(FORMAT, "expired", message=self._expiry, round=last.round))
        elif self.is_job or not (waiting or self._is_cancelled):
            self._registry.keep(self.key, last)
        request = call.request
        is_unlogged = self.is_job or not (waiting or self._is_cancelled)  # otherwise a request has this outcome
        if is_unlogged and (outcome[1] is not None or request.server.logs_calls):
            seconds = monotonic() - request.began
            log_request("job", call.operation.id, call.caller, outcome[0], seconds, outcome[1] is not None)
        for visitor, (_, stop_timer) in waiting.items():
            stop_timer()
            visitor.see(last)

    def close(self) -> None:
        """The call is over."""
        self.abandon_questions()  # those of an asyncio task that the operation left behind
        self._registry.remove(self)


def _plain(number: float) -> float:
    return number if type(number) is int and abs(number) < 1 << 53 else float(number)

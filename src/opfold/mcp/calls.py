"""A request that runs an operation: starting it, stopping it, and its one reply."""

from __future__ import annotations

from _contextvars import copy_context

from opfold.calls import dispatch
from opfold.calls.channel import FALLBACK, KEPT
from opfold.calls.job import Job
from opfold.convert import ABSENT
from opfold.errors import Cancelled, OperationError, ProtocolError, outcome_of
from opfold.mcp.channel import RequestChannel
from opfold.mcp.log import internal_failure
from opfold.mcp.protocol import CAPABILITIES, NeedsApproval, RpcError, noted
from opfold.mcp.results import content_blocks, content_result, data_result, formatted, is_content

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Mapping
    from typing import Any

    from opfold.calls.channel import Requests
    from opfold.calls.consumer import Consumer
    from opfold.calls.job import Outcome
    from opfold.mcp.detached.running import DetachedCall
    from opfold.mcp.detached.visits import Visit
    from opfold.mcp.paging import Pager
    from opfold.mcp.questions import Questions
    from opfold.mcp.request import Request
    from opfold.program import Compiled


class ToolCall(RequestChannel):
    """A `tools/call`. The other methods that run an operation override `result` and `failure`."""

    questions: Questions | None = None
    _has_committed = False

    def __init__(self, request: Request, operation: Compiled, arguments: dict[str, Any]) -> None:
        self.request = request
        self.operation = operation
        self.arguments = arguments
        self.job: Job | None = None
        self.detached: DetachedCall | None = None  # set once the call may outlive its request
        self.visit: Visit | None = None  # set if the request waits for a detached call: this one, or an earlier one
        self.is_finished = False
        self._pager: Pager | None = None
        self._prepared: tuple[Any, bytes] | None = None  # the data that was about to be committed, and its reply
        self._context = copy_context()
        request.operation = operation
        if not request.revision.is_modern:
            request.text = None  # no retry will have to be compared with it
        else:
            if not request.meta[CAPABILITIES]:
                request.text = None
            if "requestState" in request.params or "inputResponses" in request.params:
                self.questioner()  # bad state is a protocol error, found before anything runs
        request.server.load.calls.add(self)
        if request.footprint:
            request.server.load.count_memory(request.footprint)

    # For the core and the drivers

    def submit(self, loop: AbstractEventLoop | None = None, patience: float | None = None, here: bool = False) -> None:
        """Hand the call to the dispatcher. `loop` is the server's, and `here` lends the call this thread."""
        if self.visit is not None:
            self.visit.begin()
            return
        operation = self.operation
        if operation.paged or operation.path_inputs:
            try:
                self._take_own_arguments()
            except Exception as error:
                self._fail(error)
                return
        job = self.job = Job(self.request.server.program, operation, self.arguments, self)
        if loop is not None:
            job.loop, job.is_served, job.patience = loop, True, patience
        if operation.background:
            here = False  # its caller must get the thread back
            try:
                self.request.server.detached.start_job(self)
            except (OperationError, RpcError) as error:
                self._fail(error)
                return
        dispatch.submit(job, self, self._context.copy(), here)

    def _take_own_arguments(self) -> None:
        """Those that the server adds to a tool, and the operation never sees."""
        server = self.request.server
        if self.operation.paged:
            from opfold.mcp.paging import Pager

            self._pager = Pager(self.operation, self.arguments, server.options.page_chars)
            self.arguments = self._pager.arguments
        if self.operation.path_inputs and server.roots is not None:
            from opfold.mcp.path_inputs import with_files

            self.arguments = with_files(self.arguments, self.operation.path_inputs, server.roots)

    def cancel(self) -> None:
        """The client no longer wants a reply. What is being committed already is left to finish."""
        self.request.is_muted = True
        if (job := self.job) is not None:
            job.stop(Cancelled())
        if (visit := self.visit) is not None:
            visit.cancel()
        if (detached := self.detached) is not None:
            detached.cancel()
        self.abandon_questions()

    def abandon_questions(self) -> None:
        if self.questions is not None:
            self.questions.abandon()

    def refuse(self, error: RpcError) -> None:
        self.finish(error.response(self.request.id))

    def finish(self, response: bytes | None) -> None:
        """The call is over."""
        self.is_finished = True
        if self.detached is not None:
            self._finish_detached(self.detached, response)
            return
        self.job = self.visit = None  # each refers back to this call, and the collector need not be left to find that
        request = self.request
        try:
            request.respond(response)
        finally:  # only now, since a stdio server exits once it has no calls
            if request.footprint:
                request.server.load.count_memory(-request.footprint)
            request.server.load.calls.discard(self)

    def _finish_detached(self, detached: DetachedCall, response: bytes | None) -> None:
        try:
            if response is not None:
                detached.end(response)
            elif self.request.is_answered:  # it has had its outcome early, perhaps just before it was detached
                self.request.server.load.calls.discard(self)
        finally:
            self.request.server.load.count_memory(-self.request.footprint)
            detached.close()
            self.job = self.visit = self.detached = self.questions = None

    def let_go(self, response: bytes | None) -> None:
        """Answer the request of a detached call, which may go on."""
        self.request.server.load.calls.discard(self)
        self.request.respond(response)

    # For the dispatcher

    def answer_early(self, error: OperationError) -> None:
        if self.detached is None:
            self.request.respond(self.failure(error, error.message))
        else:
            self.detached.end(self.failure(error, error.message))
            self.detached.abandon_questions()
        self.abandon_questions()

    def ended(self, outcome: Outcome | BaseException | None) -> None:
        if type(outcome) is tuple:
            result, data = outcome
            prepared, self._prepared = self._prepared, None
            try:
                response = prepared[1] if prepared and prepared[0] is data else self._reply(result, data)
            except Exception as error:  # an `mcp_formatter` runs here, outside the dispatcher
                self._fail(error if self.job is None else self.job.redacted(error))
            else:
                self.finish(response)
        elif isinstance(outcome, BaseException):
            self._fail(outcome)
        else:
            self.finish(None)

    def consumer(self, job: Job, is_formatted: bool) -> Consumer | None:
        if self.operation.mcp_formatter is not None:
            return None
        if self._pager is not None:
            return self._pager.consumer()
        from opfold.mcp.collecting import Collector

        return Collector(self.request.server.max_result)

    def before_commit(self, result: Any, data: Any) -> None:
        # A paged call changes nothing, and its cursor speaks of the result as middleware leaves it.
        if data is not ABSENT and self._pager is None:
            self._prepared = data, self._reply(result, data)

    def note_rollback(self) -> None:
        """In the result, since a model reads no log. Only this call's `result` is wrapped, so others pay nothing."""
        from opfold.mcp.results import with_note

        result = self.result
        vars(self)["result"] = lambda *outcome: with_note(result(*outcome), FALLBACK)
        self._prepared = None

    def note_commit(self) -> None:
        self._has_committed = True

    def _reply(self, result: Any, data: Any) -> bytes:
        """Raises BadResult for a reply that would not reach the client as it is."""
        if data is ABSENT:
            return self._after_exit()
        if self.operation.mcp_formatter is not None:
            result = data = formatted(self.operation.mcp_formatter, result)
        if self._pager is None:
            return self._sendable(self.result(result, data), data)
        page, revision = self._pager.page(data), self.request.revision
        whole = page.tool_result(revision.structured and self.operation.mcp_formatter is None)
        try:
            return self._sendable(revision.response(self.request.id, whole), page.part)
        except OperationError as error:
            error.hint = page.advice()
            raise

    def _sendable(self, response: bytes, data: Any) -> bytes:
        request = self.request
        if len(response) > request.server.max_result:
            from opfold.mcp.unsendable import too_large

            raise too_large(len(response), request.server.max_result)
        if 0xEF in response:  # the first byte of U+FFFD, which the encoder may have put in
            from opfold.mcp.unsendable import refuse_bytes

            refuse_bytes(data)
        if request.peer.is_in_batch and not request.peer.reserve(len(response)):
            from opfold.mcp.unsendable import no_room_in_batch

            raise no_room_in_batch()
        return response

    def _after_exit(self) -> bytes:
        """The operation called `sys.exit(0)`, so it has committed but has no result."""
        if self.operation.mcp_formatter is not None:
            return self.result("", "")
        if self.operation.shape == "text":
            return self._reply("", "")
        try:
            return self.result(None, self.operation.encode(None))
        except Exception:
            raise OperationError(f"{self.operation.id} exited without a result. Its changes were kept.") from None

    def _fail(self, error: BaseException) -> None:
        try:
            if isinstance(error, NeedsApproval):
                self.questioner().seek_approval(error.request)
                return
            response = self.response_to(error)
        except Exception as failure:  # a question or an error that cannot be sent must not leave the request open
            response = self.response_to(failure)
        self.finish(response)

    def response_to(self, error: BaseException) -> bytes:
        if isinstance(error, ProtocolError):
            return self._protocol_error(error)
        if isinstance(error, RpcError):
            return error.response(self.request.id)
        if isinstance(error, OperationError):
            message = self._cut_to_fit(str(error.message))
            hint = error.hint or (self._pager and self._pager.hint_for(error))
            return self.failure(error, f"{message}\nHint: {hint}" if hint else message)
        if not isinstance(error, Exception) and self.job is not None and self.job.stopped is not None:
            return self.response_to(self.job.stopped)  # it was interrupted because it had to stop
        return self.failure(error, internal_failure(error, {**self.arguments, **self.secrets()}))

    def _protocol_error(self, error: ProtocolError) -> bytes:
        message = self._cut_to_fit(str(error.message))
        response = RpcError.raised(error.code, message, error.data).response(self.request.id)
        if error.data is None or len(response) <= self.request.server.max_result:
            return response
        return RpcError.raised(error.code, f"{message} (data left out to fit --max-result)").response(self.request.id)

    def _cut_to_fit(self, message: str) -> str:
        most = self.request.server.max_result // 8  # a character takes up to six bytes
        return message if len(message) <= most else f"{message[:most]}... (cut to fit --max-result)"

    def result(self, result: Any, data: Any) -> bytes:
        shape = "text" if self.operation.mcp_formatter else self.operation.shape
        revision = self.request.revision
        if shape in {"content", "untyped"} and is_content(shape, data):
            blocks = [revision.block(block.get("content", block)) for block in content_blocks(data)]
            return revision.response(self.request.id, content_result(data, blocks, revision.structured))
        return data_result(self.request.id, shape, result, data, revision.structured, revision.tail)

    def failure(self, error: BaseException, message: str) -> bytes:
        text = f"{message}\n{KEPT}" if self._has_committed else message
        result = {"content": [{"type": "text", "text": text}], "isError": True}
        return noted(self.request.revision.response(self.request.id, result), outcome_of(error), "tool_error")

    # For the operation

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if (detached := self.detached) is not None:
            detached.progress(done, total, message)
        super().progress(done, total, message)

    def log(self, level: str, message: str) -> None:
        if (detached := self.detached) is not None:
            detached.log(level, message)
        super().log(level, message)

    async def ask(self, requests: Requests, blocking: bool) -> Mapping[str, Any]:
        return await self.questioner().ask(requests, blocking)

    def questioner(self) -> Questions:
        if self.questions is None:
            from opfold.mcp.questions import RoundTrips, ServerRequests

            self.questions = (RoundTrips if self.request.revision.is_modern else ServerRequests)(self)
        return self.questions

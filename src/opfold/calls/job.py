"""The state of one call: whether it has started, must stop, is committing, or has been answered."""

import os
import sys
from _contextvars import ContextVar  # `contextvars` only re-exports this
from _thread import allocate_lock
from time import monotonic

from opfold.errors import Cancelled, OperationError, TimedOut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from asyncio import AbstractEventLoop, Task
    from collections.abc import Callable, Iterator, Sequence
    from contextvars import Context
    from typing import Any, Protocol

    from opfold.calls.channel import CallChannel
    from opfold.calls.consumer import Consumer
    from opfold.calls.lanes import Lane
    from opfold.calls.redaction import Redactor
    from opfold.calls.scope import Scope
    from opfold.calls.settings import Settings
    from opfold.calls.state import AppState
    from opfold.calls.turns import Turn
    from opfold.program import Compiled, Program

    Outcome = tuple[Any, Any]  # a result and its JSON data, which is ABSENT after `sys.exit(0)`

    class Waiter(Protocol):
        """A caller that does not wait on the call's own thread. Any thread may call it back."""

        def answer_early(self, error: OperationError) -> None:
            """The caller's time is up, and the call is still running."""

        def ended(self, outcome: Outcome | BaseException | None) -> None:
            """The call is over. `outcome` is None if the caller was answered early."""


current: "ContextVar[Job | None]" = ContextVar("opfold_job", default=None)
"""The call that the running code belongs to."""

lock = allocate_lock()
"""Held for each change of a job's state that another thread could race with."""

_TO_UNWIND = 1.0  # seconds for an async call that has timed out to end, before its caller is answered anyway


class Job:
    """One call, as the dispatcher holds it. A built-in command takes this as a parameter."""

    # Nesting
    outer: "Job | None" = None  # the call that made this one
    joins = False  # it uses the outer call's services, and leaves the commit to it
    questions_asked = 0  # counted on the outermost call
    reports_progress = False
    including: "Callable[[], Sequence[AppState]] | None" = None  # gives the apps around the one that a host has invoked

    # What it was given, once something has asked
    scope: "Scope | None" = None  # the services that it commits
    settings: "Settings | None" = None
    credentials: "dict[str, str] | None" = None  # each one's variable by its value, for it and its nested calls
    _redactor: "Redactor | None" = None

    # Where it runs
    context: "Context"  # set while a sync call waits for its thread
    loop: "AbstractEventLoop | None" = None  # for its async code; None is the app's own loop
    is_served = False  # `loop` is a server's, which other callers may rely on
    task: "Task[Any] | None" = None  # set while the operation may be interrupted
    lane: "Lane | None" = None
    turn: "Turn | None" = None  # the thread on which the sync calls nested in it run
    is_forked = False  # this process is a child that the operation forked
    patience: float | None = None  # the seconds that it may wait for a thread
    queued_at = 0.0

    # How far it has come
    stopped: OperationError | None = None  # why it must stop
    is_settled = False  # it is committing, and can no longer be stopped
    consumer: "Consumer | None" = None  # set if the result is streamed, and not returned
    has_exited = False  # the operation called `sys.exit(0)`
    has_failed = False
    _cancel_timer: "Callable[[], object] | None" = None

    def __init__(
        self, program: "Program", operation: "Compiled", arguments: "dict[str, Any]", channel: "CallChannel"
    ) -> None:
        self.program = program
        self.operation = operation
        self.arguments = arguments
        self.channel = channel
        # Every call reads these, and Python 3.11 is slow to read an attribute that has a default on the class.
        self.is_plain = True  # no outer call, cancel flag, stop, service, turn or fork bears on how it starts or ends
        self.thread = 0
        self.waiter: Waiter | None = None
        self.is_started = False
        self.is_over = False
        self.exit_code = 0  # for a command that succeeds
        self._deadline: float | None = None
        self._early_answer: LockType | None = None  # held while that answer is being given

    def outers(self) -> "Iterator[Job]":
        """The calls around this one that are still running, from the innermost outwards."""
        outer = self.outer
        while outer is not None and not outer.is_forked:
            if not outer.is_over:
                yield outer
            outer = outer.outer

    @property
    def outermost(self) -> "Job":
        return [self, *self.outers()][-1]

    def redactor(self) -> "Redactor | None":
        """For the credentials and the bearer token, which nothing that it reports may show. None if it has none."""
        caller = self.channel.caller
        secrets = {caller.token: "token"} if caller is not None and caller.token else {}
        job: Job | None = self
        while job is not None:  # those that are over too: one may have handed this call its credential
            secrets |= job.credentials or {}
            job = job.outer
        if secrets and (self._redactor is None or self._redactor.secrets != secrets):
            from opfold.calls.redaction import Redactor

            self._redactor = Redactor(secrets)
        return self._redactor

    def redacted(self, error: BaseException) -> BaseException:
        if (redactor := self.redactor()) is None:
            return error
        from opfold.calls.redaction import redacted

        return redacted(error, redactor)

    # Stopping

    def why_stop(self) -> OperationError | None:
        """The error that this call should end in, if it was cancelled or has timed out."""
        if self.stopped is not None or self.is_settled:
            return self.stopped
        deadline = self._deadline  # read once, as another thread may stop the clock
        if deadline is not None and monotonic() >= deadline:
            return self._timed_out()
        if self.channel.cancel_flag is not None and self.channel.cancel_flag.is_set():
            return Cancelled()
        return None if self.outer is None or self.outer.is_over else self.outer.why_stop()

    def check(self) -> None:
        if (reason := self.why_stop()) is not None:
            raise reason

    def stop_before_start(self, reason: Exception) -> bool:
        """End a submitted call that is still waiting. False if it is not."""
        self.is_plain = False
        with lock:
            if self.waiter is None or self.is_started or self.is_over:
                return False
            self.is_over = True
        self.report(reason)
        return True

    def stop(self, reason: OperationError) -> bool:
        """Stop the call from any thread. False if it is stopping already, is committing, or is over."""
        if self.stop_before_start(reason):
            return True
        with lock:
            if self.stopped is not None or self.is_settled or self.is_over:
                return False
            self.stopped = reason
        if (task := self.task) is not None:
            if not task.get_loop().is_closed():
                task.get_loop().call_soon_threadsafe(self._cancel_task)
        elif self.lane is not None:
            self.lane.abandon(self)
        return True

    def _cancel_task(self) -> None:
        if self.task is not None:  # an operation that has ended meanwhile is left to clean up
            self.task.cancel()

    def shield(self) -> None:
        """The operation has ended, and what follows it must not be interrupted."""
        task, self.task = self.task, None
        if task is not None and self.stopped is not None:
            task.uncancel()

    def settle(self) -> OperationError | None:
        """Decide between committing and stopping. Gives the reason to stop, if there is one."""
        reason = self.why_stop()
        with lock:
            self.stopped = self.stopped or reason
            self.is_settled = self.stopped is None
        return self.stopped

    def explain(self, error: BaseException) -> BaseException:
        """What a failure stands for, without the wrapping of task groups and of asyncio's cancellation."""
        inner = error
        while isinstance(inner, BaseExceptionGroup) and len(inner.exceptions) == 1:
            inner = inner.exceptions[0]
        if "click" in sys.modules or "typer" in sys.modules:
            from opfold.calls.click_errors import translated

            inner = translated(inner)
        if isinstance(inner, (OperationError, SystemExit)):
            return inner
        return self.stopped if self.stopped is not None and type(error).__name__ == "CancelledError" else error

    # The timeout

    def start_clock(self, seconds: float) -> None:
        self._deadline = monotonic() + seconds
        # A sync call that its caller waits for has nothing to interrupt, and nobody to answer before it ends.
        if self.operation.is_async or self.waiter is not None:
            self._cancel_timer = self.program.app_state.threads().timers.after(seconds, self._expire)

    def stop_clock(self) -> float | None:
        """Gives the seconds that were left. A timeout that the caller has not heard of no longer stops the call."""
        deadline, self._deadline = self._deadline, None
        if deadline is None:
            return None
        if self._cancel_timer is not None:
            self._cancel_timer()
        with lock:
            if isinstance(self.stopped, TimedOut) and self._early_answer is None:
                self.stopped = None
        return deadline - monotonic()

    def _timed_out(self, more: str = "") -> TimedOut:
        return TimedOut(f"{self.operation.id} timed out after {self.operation.timeout:g} s.{more}")

    def _expire(self) -> None:
        if self._deadline is None:
            return
        if self.stop_before_start(self._timed_out(" It was waiting for other calls, and never started.")):
            return
        self.stop(self._timed_out())
        # A joined call shares its services with the outer one, which must not go on while it runs.
        if self.waiter is None or self.joins:
            return
        if self.operation.is_async:
            self._cancel_timer = self.program.app_state.threads().timers.after(_TO_UNWIND, self._answer_early)
        else:
            self._answer_early()

    # The answer

    def _answer_early(self) -> None:
        answering = allocate_lock()
        with answering:
            with lock:
                waiter = self.waiter
                if waiter is None or self.is_over or not isinstance(self.stopped, TimedOut):
                    return
                self._early_answer = answering
            waiter.answer_early(self._timed_out(" It is still running, and may still take effect."))

    def report(self, outcome: "Outcome | BaseException") -> None:
        """Tell the waiter that the call is over."""
        waiter, self.waiter = self.waiter, None
        self.arguments = {}  # a queue may hold the job a while longer
        if self._deadline is not None:
            self.stop_clock()
        assert waiter is not None
        if self._early_answer is None:
            waiter.ended(outcome)
        else:
            with self._early_answer:
                waiter.ended(None)


def _note_fork() -> None:
    if lock.locked():  # by a thread that the child does not have
        lock.release()
    if (job := current.get()) is not None:
        for each in (job, *job.outers()):
            each.is_forked, each.is_plain = True, False


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)

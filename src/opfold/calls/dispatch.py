"""The dispatcher: it runs every call, whichever surface it came from.

A caller either waits on its own thread (`run_job`), waits on an event loop (`run_async`), or is called back (`submit`).
Each way leads to `_perform` or `_perform_async`, in the call's own copy of its caller's context variables.

A plain call starts and ends without the lock. It sets `is_started` or `is_over`, and then reads `is_plain`. A thread
that would stop it, or give it services, clears `is_plain`, and then reads those under the lock. So at least one of the
two sees the other, and a call that is no longer plain settles the matter under the lock.
"""

from _contextvars import copy_context
from _thread import get_ident

from opfold.calls import drive
from opfold.calls.job import Job, current, lock
from opfold.convert import ABSENT
from opfold.errors import Cancelled, is_clean_exit
from opfold.process import end_forked_child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextvars import Context

    from opfold.calls.job import Outcome, Waiter

_POLL = 0.02  # seconds between an async call's looks at a cancel flag, or at the call around it
_make_current = current.set


def run_job(job: Job) -> "Outcome":
    """Run a call while this thread waits. A sync operation usually runs on this very thread."""
    operation = job.operation
    if not job.is_plain and not operation.is_async and _is_beside_a_loop(job):
        from opfold.calls.waiting import Blocked

        blocked = Blocked()
        submit(job, blocked, copy_context())
        return blocked.outcome()
    if operation.is_guarded:
        _admit(job)
    if operation.is_async:
        from opfold.calls.waiting import wait

        return wait(job.outer, job.program.app_state, _perform_async(job), job.loop)
    return copy_context().run(_perform, job)


def _is_beside_a_loop(job: Job) -> bool:
    """As under `asyncio.to_thread`. A service that was made on such a thread could not be cleaned up there."""
    return job.joins and job.outer is not None and job.outer.operation.is_async and job.outer.thread != get_ident()


async def run_async(job: Job) -> "Outcome":
    """Run a call while this task waits. Cancelling the task cancels the call."""
    from opfold.calls.waiting import Awaited

    awaited = Awaited()
    # The caller's loop may be one that `asyncio.run` ends before the outer call commits, or that a sync call blocks.
    if not job.joins or (job.operation.is_async and not job.operation.has_async_services):
        job.loop = awaited.loop
    submit(job, awaited, copy_context())
    try:
        await awaited.answered()
    except BaseException:
        job.stop(Cancelled())
        # A sync call cannot be hurried, so it is waited for only if it shares the caller's services.
        if job.operation.is_async or job.joins:
            await awaited.answered()
        raise
    return awaited.outcome()


def submit(job: Job, waiter: "Waiter", context: "Context", here: bool = False) -> None:
    """Start a call in `context`, and tell `waiter` how it ends. With `here`, lend it this thread as `run_job` does."""
    operation, state = job.operation, job.program.app_state
    job.waiter = waiter
    if operation.is_guarded:
        try:
            _admit(job)
        except Exception as error:
            job.stop_before_start(error)
            return
    if operation.is_async:
        import opfold.calls.waiting as waiting  # in a third of the time that `from` takes

        if here:
            context.run(waiting.wait, None, state, _attend_async(job), job.loop)
        else:
            waiting.start_task(state, _attend_async(job), job.loop, context)
        return
    job.context = context
    if here:
        _attend(job)
    else:
        state.threads().place(job, _attend)


def _admit(job: Job) -> None:
    operation = job.operation
    if operation.scopes:
        job.channel.authorize(operation.scopes)
    if operation.app_services and not job.joins:
        job.loop = job.program.app_state.store().loop_for(job)
    if operation.timeout is not None:
        job.start_clock(operation.timeout)


def _claim(job: Job) -> bool:
    """False if the call was stopped while it waited. Then its waiter has been told."""
    with lock:
        job.is_started = not job.is_over
    return job.is_started


def _attend(job: Job) -> None:
    context = job.context
    del job.context  # which will refer back to the job
    job.is_started = not job.is_over
    if job.is_plain or _claim(job):
        try:
            outcome = context.run(_perform, job)
        except BaseException as error:
            job.report(error)
        else:
            job.report(outcome)


async def _attend_async(job: Job) -> None:
    job.is_started = not job.is_over
    if job.is_plain or _claim(job):
        try:
            outcome = await _perform_async(job)
        except BaseException as error:
            job.report(error)
        else:
            job.report(outcome)


def _perform(job: Job) -> "Outcome":
    _make_current(job)
    job.thread = get_ident()
    try:
        if not job.is_plain:
            job.check()
        call = job.operation.call
        outcome: Outcome = call(job.arguments, job)
    except BaseException as error:
        return drive(_conclude(job, error))
    job.is_over = job.is_plain  # which must then be read again
    return outcome if job.is_plain else drive(_conclude(job, outcome))


async def _perform_async(job: Job) -> "Outcome":
    import asyncio

    _make_current(job)
    task, tasks = asyncio.current_task(), job.program.app_state.tasks
    job.thread, job.task, job.is_started = get_ident(), task, True
    tasks.add(task)  # a loop holds its tasks only weakly
    try:
        if not job.is_plain:
            if job.outer is not None or job.channel.cancel_flag is not None:
                _poll(job)
            job.check()
        outcome: Outcome = await job.operation.call(job.arguments, job)
    except BaseException as error:
        return await _conclude(job, error)
    else:
        job.is_over = job.is_plain  # as in `_perform`
        if not job.is_plain:
            return await _conclude(job, outcome)
        job.task = None
        job.stop_clock()
        return outcome
    finally:
        tasks.discard(task)


def _poll(job: Job) -> None:
    """Neither a host's flag nor an outer call's deadline calls back, so an async call looks at them."""
    if job.task is not None and not ((reason := job.why_stop()) and job.stop(reason)):
        job.task.get_loop().call_later(_POLL, _poll, job)


def _undeliverable(job: Job, ending: "Outcome | BaseException") -> BaseException | None:
    """Why the caller cannot be given this outcome, which must then roll back."""
    assert not isinstance(ending, BaseException)
    try:
        job.channel.before_commit(*ending)
    except BaseException as error:
        return error
    return None


async def _conclude(job: Job, ending: "Outcome | BaseException") -> "Outcome":
    """Commit or roll back, and then give the outcome or raise the failure."""
    error = job.explain(ending) if isinstance(ending, BaseException) else None
    if job.is_forked:
        end_forked_child(error)
    job.shield()
    if is_clean_exit(error):
        error, ending = None, (None, ABSENT)
    with lock:
        job.has_failed = error is not None
        job.is_over = not job.joins and (job.scope is None or job.scope.is_idle())
    try:
        if not job.is_over:
            import opfold.calls.scope as scope

            error = await scope.conclude(job, error or _undeliverable(job, ending))
    finally:
        job.has_failed, job.is_over = error is not None, True
        job.stop_clock()
        if job.turn is not None:
            job.turn.leave(job)
    if error is not None:
        try:
            raise job.redacted(error)
        finally:
            del error, ending  # the traceback holds this frame, and the collector need not be left to find that
    assert not isinstance(ending, BaseException)
    return ending

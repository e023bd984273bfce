"""The services of one call and of the calls that join it, and the decision to commit them or roll them back."""

from __future__ import annotations

from _contextvars import copy_context

from opfold.calls import drive
from opfold.calls.job import lock
from opfold.calls.lifetimes import Lifetime, start
from opfold.calls.store import acquire, provided
from opfold.errors import Cancelled, OperationError, TimedOut, is_clean_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from typing import Any

    from opfold.calls.job import Job
    from opfold.calls.services import Provider


class Rollback:
    """An operation failed after it had used a service with clean-up, and its middleware may yet give a result."""

    is_made_good = False  # the middleware has run the operation again, with success

    def __init__(self, error: BaseException, is_pending: bool) -> None:
        self.error = error
        self.is_pending = is_pending  # it shares a service with its middleware, which still holds the failed work


class Scope:
    """In a sync call no coroutine here suspends: it blocks instead."""

    __slots__ = ("_locks", "asked", "borrowers", "doom", "has_committed", "made", "open", "rollback")

    def __init__(self) -> None:
        self.made: dict[object, Lifetime] = {}  # by the provider's key, in the order of making
        self.open: list[Lifetime] = []  # those that have a clean-up
        self.borrowers: set[Job] = set()  # the running nested calls that have used one of those
        self.doom: OperationError | None = None  # why nothing may be committed
        self.asked: dict[object, Provider] | None = None  # by the operation, while its middleware has services open
        self.rollback: Rollback | None = None  # set if middleware could hide one
        self.has_committed = False  # the operation's changes, before its middleware has ended
        self._locks: dict[object, LockType] = {}

    def is_idle(self) -> bool:
        """Whether the end of the call has nothing to do here, as when no service has a clean-up."""
        return not (self.open or self.borrowers or self.doom or self.has_committed)

    async def get(self, job: Job, provider: Provider, apart: bool) -> Lifetime:
        """With `apart`, the code that asks is not the code that will clean up."""
        made = self.made.get(provider.key)
        if made is None:
            made = self.made[provider.key] = await self._make(job, provider, apart)
        made.share_variables()
        return made

    async def _make(self, job: Job, provider: Provider, apart: bool) -> Lifetime:
        state, store = job.program.app_state, None
        for override in state.overrides[::-1]:
            if override.replaces(provider):
                made = Lifetime(provider)
                made.value = override.replacement
                return made
            if store is None and provider.involves(override.cls):
                store = override.store  # what is built on a replacement must not outlive it
        needs = []
        for need in provider.needs:
            needs.append(await self.get(job, need, apart))
        if provider.per_app:
            store = store or state.store()
            return store.find(job, provider) or await store.make(job, provider, needs)
        making = await acquire(self._locks, job, provider)
        try:
            if provider.key not in self.made:
                made = await start(job, provider, [need.value for need in needs], copy_context() if apart else None)
                self.made[provider.key] = provided(made)
                if made.generator is not None:
                    self.open.append(made)
            return self.made[provider.key]
        finally:
            making.release()

    async def close(self, job: Job, error: BaseException | None, keep: int = 0) -> BaseException | None:
        """Commit or roll back all but the first `keep` services, the last first. Gives the call's failure."""
        if self.borrowers:
            await self._wait_for_borrowers(job, error)
        error = error or self.doom
        if error is None and len(self.open) > keep:
            error = after_its_end(job.settle())
        while len(self.open) > keep:
            lifetime = self.open.pop()
            # Whoever asks from now on must not get it, or anything that was built on it.
            while lifetime.provider.key in self.made:
                self.made.popitem()
            raised = await lifetime.finish(job, error)
            error = error if is_clean_exit(raised) else raised or error  # no service can swallow a failure
            error = error or self.doom
        return error

    async def _wait_for_borrowers(self, job: Job, error: BaseException | None) -> None:
        """A nested call that nobody awaited is still using a service."""
        import asyncio

        from opfold.calls.waiting import on_loop

        async def until_returned() -> None:
            while self.borrowers:
                await asyncio.sleep(0.005)

        for borrower in self.borrowers.copy() if error is not None else ():
            borrower.stop(Cancelled())
        await on_loop(job, until_returned(), None if job.operation.is_async else job.loop)


def after_its_end(reason: OperationError | None) -> OperationError | None:
    """The failure of a call that ran to its end although it should have stopped."""
    if isinstance(reason, TimedOut):
        return TimedOut(f"{reason.message} It ran to its end: its services rolled back, and any other effect stands.")
    return reason


def owner_of(job: Job) -> Job:
    """The call that commits for this one."""
    while job.joins and job.outer is not None:
        job = job.outer
    return job


def _scope_for(job: Job, provider: Provider) -> Scope:
    with lock:
        owner = owner_of(job)
        if owner is not job and owner.has_failed and provider.cleans_up:  # as after `gather`, whose other tasks go on
            raise OperationError(
                f"{job.operation.id} did not run, because {owner.operation.id} has failed around it.",
                "A call that must outlast a failure of the outer one is invoked with separate=True.",
            )
        owner.is_plain = False
        if owner.is_over:  # this call was started in the background, and is on its own now
            owner, job.joins = job, False
        scope = owner.scope = owner.scope or Scope()
        if owner is not job and provider.cleans_up:
            scope.borrowers.update(each for each in (job, *job.outers()) if each.joins and owner_of(each) is owner)
    owner.channel.before_clean_up()
    return scope


async def service(job: Job, provider: Provider, apart: bool = False) -> Any:
    """The value of a service for this call, made on first need."""
    if provider.varies:
        provider = provider.bound(job)
    scope = job.scope or _scope_for(job, provider)
    if scope.asked is not None:
        scope.asked[provider.key] = provider
    return (await scope.get(job, provider, apart or scope is not job.scope)).value


def service_now(job: Job, provider: Provider) -> Any:
    """`service`, for code that cannot await."""
    if provider.varies:
        provider = provider.bound(job)
    scope = owner_of(job).scope
    if provider.waits and job.operation.is_async and (scope is None or provider.key not in scope.made):
        raise RuntimeError("This service is async: use `await context.service_async(...)`.")
    return drive(service(job, provider, apart=True))


def has_rollback(job: Job) -> bool:
    """Whether a failure of this call would undo anything."""
    scope = owner_of(job).scope
    return scope is not None and (job in scope.borrowers if job.joins else bool(scope.open))


def spoil(job: Job, error: BaseException) -> None:
    """A joined call has failed. What it did to the outer call's services cannot be undone alone, so nothing commits."""
    owner = owner_of(job)
    if owner.scope is not None and owner.scope.doom is None and has_rollback(job):
        cause = f": {error.message}" if isinstance(error, OperationError) else f" with {type(error).__name__}."
        owner.scope.doom = OperationError(
            f"{owner.operation.id} was rolled back, because {job.operation.id} failed inside it{cause}",
            "An operation that must outlast a nested call's failure invokes it with separate=True.",
        )
        owner.scope.doom.__cause__ = error


async def conclude(job: Job, error: BaseException | None) -> BaseException | None:
    """End a call's use of services, and mark it as over. Gives its failure."""
    if job.joins:
        if error is None and has_rollback(job):
            error = after_its_end(job.why_stop())
        if error is not None:
            spoil(job, error)
        with lock:
            job.is_over = True
            if (shared := owner_of(job).scope) is not None:
                shared.borrowers.discard(job)
    while not job.is_over:
        assert job.scope is not None
        error = await job.scope.close(job, error)
        with lock:  # a nested call on another thread may have opened one more
            job.is_over = not job.scope.open and not job.scope.borrowers
    if error is not None and job.scope is not None and job.scope.has_committed:
        job.channel.note_commit()
    return error

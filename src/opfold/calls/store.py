"""App-scoped services. Each is made once, and cleaned up on the thread or loop that made it."""

from __future__ import annotations

from _contextvars import copy_context
from _thread import allocate_lock, get_ident

from opfold.calls.channel import CallChannel
from opfold.calls.job import Job, current
from opfold.calls.lifetimes import TaskBound, ThreadBound, start
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import LockType
    from asyncio import AbstractEventLoop

    from opfold.calls.channel import Credential
    from opfold.calls.lifetimes import Lifetime
    from opfold.calls.services import Provider
    from opfold.calls.state import AppState

_TO_CLEAN_UP = 10.0  # seconds to wait for the thread that must clean up a service


async def acquire(locks: dict[object, LockType], job: Job, provider: Provider) -> LockType:
    """The lock under which a service is made, so that two threads or tasks do not each make one."""
    lock = locks.setdefault(provider.key, allocate_lock())
    while not lock.acquire(not provider.is_async):  # whoever makes an async one may need this thread to run its loop
        import asyncio

        from opfold.calls.waiting import on_loop

        await on_loop(job, asyncio.sleep(0.005), None if job.operation.is_async else job.loop)
    return lock


def provided(lifetime: Lifetime) -> Lifetime:
    if lifetime.value is ABSENT:
        raise RuntimeError(f"The service {lifetime.provider.source!r} ended without yielding")
    return lifetime


def _is_alive(made: Lifetime) -> bool:
    """A host's loop can end before the app does, and takes its services with it."""
    has_ended = isinstance(made, TaskBound) and made.generator is not None and made.task.done()
    return not has_ended and (made.loop is None or not made.loop.is_closed())


class _ServiceChannel(CallChannel):
    """For what an app-scoped service invokes: the settings that the tool was started with, and nobody's credentials."""

    inherits_settings = False

    def __init__(self, job: Job) -> None:
        if job.outermost.program is job.program:
            self.settings = job.outermost.channel.settings

    def credential(self, variable: str, header: str) -> Credential:
        return None, "credentials=, since an app-scoped service belongs to no user"


class ServiceStore:
    """An async service works only on the event loop that made it, so each loop that needs one gets its own."""

    def __init__(self, state: AppState) -> None:
        self._state = state
        self._made: dict[object, list[Lifetime]] = {}
        self._locks: dict[object, LockType] = {}
        self._open: list[Lifetime] = []
        self._servers_loop: AbstractEventLoop | None = None

    def _loop_of(self, job: Job) -> AbstractEventLoop:
        return job.loop or self._state.own_loop().loop

    def find(self, job: Job, provider: Provider) -> Lifetime | None:
        for made in self._made.get(provider.key, ()):
            if made.loop is None or (made.loop is self._loop_of(job) and _is_alive(made)):
                return made
        return None

    def loop_for(self, job: Job) -> AbstractEventLoop | None:
        """The loop for a call that is about to start: one where its services live already, if that is sure to run."""
        for declared in job.operation.app_services:
            provider = declared.bound(job) if declared.varies else declared
            if self.find(job, provider) is None:
                for made in filter(_is_alive, self._made.get(provider.key, ())):
                    if self._state.is_own_loop(made.loop) or self._is_serving(made.loop):
                        return made.loop
        return job.loop

    def _is_serving(self, loop: AbstractEventLoop | None) -> bool:
        from opfold.calls.loop import running_loop

        return loop is not None and loop is self._servers_loop and loop.is_running() and loop is not running_loop()

    async def make(self, job: Job, provider: Provider, needs: list[Lifetime]) -> Lifetime:
        lock = await acquire(self._locks, job, provider)
        try:
            return self.find(job, provider) or await self._make(job, provider, needs)
        finally:
            lock.release()

    async def _make(self, job: Job, provider: Provider, needs: list[Lifetime]) -> Lifetime:
        # The service outlives the call that happens to need it first, so it must not act as that caller.
        stand_in = Job(job.program, job.operation, {}, _ServiceChannel(job))
        stand_in.outer, stand_in.is_over = job, True
        context = copy_context()
        context.run(current.set, stand_in)
        try:
            made = provided(await start(job, provider, [need.value for need in needs], context))
        finally:
            stand_in.outer = None
        if hasattr(type(made.value), "__aenter__") or any(need.loop for need in needs):
            made.loop = made.loop or self._loop_of(job)
        if job.is_served:
            self._servers_loop = job.loop
        self._made[provider.key] = [*filter(_is_alive, self._made.get(provider.key, ())), made]
        if made.generator is not None:
            self._open = [*(each for each in self._open if isinstance(each, ThreadBound) or _is_alive(each)), made]
            self._state.close_at_exit()
        return made

    def close(self) -> None:
        """Clean up in reverse order. Every service gets its turn; the first failure is raised at the end."""
        self._made.clear()
        errors = []
        while self._open:
            try:
                self._end(self._open.pop())
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _end(self, made: Lifetime) -> None:
        if isinstance(made, ThreadBound):
            self._end_on_its_thread(made)
        elif isinstance(made, TaskBound) and made.loop is not None and _is_alive(made):
            from opfold.calls.loop import running_loop
            from opfold.calls.waiting import wait

            if made.loop is running_loop():  # which cannot wait for itself
                task = made.loop.create_task(made.release(None))
                self._state.tasks.add(task)
                task.add_done_callback(self._state.tasks.discard)
            else:
                wait(None, self._state, made.release(None), made.loop)

    def _end_on_its_thread(self, made: ThreadBound) -> None:
        def clean_up() -> None:
            made.context.run(made.clean_up, None)

        if made.thread == get_ident():
            clean_up()
            return
        from opfold.calls.waiting import reporting

        run, outcome = reporting(clean_up)
        serial = self._state.threads().serial
        if made.threads_loop is not None and made.threads_loop.is_running():
            made.threads_loop.call_soon_threadsafe(run)
        elif made.thread in serial.threads and serial.lender is None:
            serial.put(None, lambda _: run())
        else:
            run()
        outcome.result(_TO_CLEAN_UP)

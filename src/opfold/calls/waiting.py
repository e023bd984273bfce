"""Crossing between threads and event loops: a thread that waits for async code, and a task that waits for a call."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context, copy_context
from queue import SimpleQueue
from threading import get_ident
from typing import TYPE_CHECKING, Any, TypeVar

from opfold.calls.loop import running_loop
from opfold.calls.turns import Turn

if TYPE_CHECKING:
    from opfold.calls.job import Job, Outcome
    from opfold.calls.state import AppState
    from opfold.errors import OperationError

T = TypeVar("T")
Loop = asyncio.AbstractEventLoop

_STOPPED = "The event loop that this call depends on has stopped."
_BLOCKS = "This would block the running event loop: await the method that ends in _async."


def start_task(state: AppState, steps: Coroutine[Any, Any, None], loop: Loop | None, context: Context) -> None:
    """Run `steps` as a task on `loop`, or on the app's own. Once it has begun, it must see that the task is held."""
    target = loop or state.own_loop().loop
    if target is running_loop():
        target.create_task(steps, context=context)
    else:
        if state.is_own_loop(target):
            state.own_loop().keep_running()
        target.call_soon_threadsafe(lambda: target.create_task(steps, context=context))


def _turn_of(job: Job | None) -> Turn:
    """The turn that this thread serves while it waits."""
    for each in () if job is None else (job, *job.outers()):
        if each.turn is not None and each.turn.thread == get_ident():
            return each.turn
    for each in () if job is None else reversed((job, *job.outers())):
        if each.thread == get_ident() and not each.operation.is_async and not each.operation.parallel:
            each.turn = Turn(each)
            return each.turn
    return Turn()


def wait(job: Job | None, state: AppState, steps: Awaitable[T], loop: Loop | None) -> T:
    """Block until `steps` has run on `loop`, or on the app's own. `job` is the call whose thread this is."""
    target = loop or state.own_loop().loop
    if target is running_loop() or target.is_closed():
        getattr(steps, "close", lambda: None)()
        raise RuntimeError(_STOPPED if target.is_closed() else _BLOCKS)
    own = state.own_loop() if state.is_own_loop(target) else None
    turn, outcome = _turn_of(job), Future[T]()
    tasks: list[asyncio.Task[None]] = []

    async def run() -> None:
        try:
            outcome.set_result(await steps)
        except BaseException as error:  # SystemExit too, which would otherwise end the loop
            outcome.set_exception(error)
        turn.take(lambda: None)

    def serve() -> None:
        while not outcome.done():
            if own is None and not target.is_running():
                raise RuntimeError(_STOPPED)
            if not turn.run_next(0, job) and not (own is not None and own.run_here()):
                turn.run_next(0.05, job)

    outer_wake, turn.on_take = turn.on_take, own.give_back if own else None
    target.call_soon_threadsafe(lambda: tasks.append(target.create_task(run())), context=copy_context())
    try:
        serve()
    except (KeyboardInterrupt, SystemExit):
        target.call_soon_threadsafe(lambda: tasks[0].cancel())
        while not outcome.done():
            with suppress(SystemExit):
                serve()
        raise
    finally:
        turn.on_take = outer_wake
        turn.resume()
    return outcome.result()


async def on_loop(job: Job, steps: Coroutine[Any, Any, T], loop: Loop | None) -> T:
    """Run `steps` on `loop` for a call of either kind. In a sync call this blocks, and never suspends."""
    state = job.program.app_state
    if not job.operation.is_async:
        return wait(job, state, steps, loop)
    if loop is None or loop is running_loop():
        return await steps
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(steps, loop))


def reporting(task: Callable[[], None]) -> tuple[Callable[[], None], Future[None]]:
    """`task` for another thread to run, and the future that says how that went."""
    outcome: Future[None] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            task()
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    return run, outcome


async def on_thread(job: Job, task: Callable[[], None], turn: Turn | None, loop: Loop | None) -> None:
    """Run `task` on the thread of `turn` or else of `loop`. If that thread is gone, run it here."""
    run, outcome = reporting(task)
    if turn is None or not turn.take(run):
        if loop is not None and loop.is_running():
            loop.call_soon_threadsafe(run)
        else:
            run()
    if job.operation.is_async:
        await asyncio.wrap_future(outcome)
    else:
        outcome.result()


class Blocked:
    """The waiter of a joined call that a thread waits for. Such a call is never answered early."""

    def __init__(self) -> None:
        self._ending: SimpleQueue[Outcome | BaseException] = SimpleQueue()

    def answer_early(self, error: OperationError) -> None:
        self.ended(error)

    def ended(self, outcome: Outcome | BaseException | None) -> None:
        if outcome is not None:
            self._ending.put(outcome)

    def outcome(self) -> Outcome:
        if isinstance(ending := self._ending.get(), BaseException):
            raise ending
        return ending


class Awaited:
    """The waiter of a call that a task waits for."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._ending: Outcome | BaseException | None = None
        self._is_answered = asyncio.Event()

    def answer_early(self, error: OperationError) -> None:
        self.ended(error)

    def ended(self, outcome: Outcome | BaseException | None) -> None:
        if outcome is not None:
            self._ending = outcome
            with suppress(RuntimeError):  # the loop has closed, and a sync call outlived it
                self.loop.call_soon_threadsafe(self._is_answered.set)

    async def answered(self) -> None:
        await self._is_answered.wait()

    def outcome(self) -> Outcome:
        ending, self._ending = self._ending, None
        if isinstance(ending, BaseException):
            raise ending
        assert ending is not None
        return ending

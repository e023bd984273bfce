"""Where a nested sync call runs, when its caller waits on an event loop and cannot lend it a thread."""

from __future__ import annotations

from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, get_ident
from typing import TYPE_CHECKING

from opfold.calls.job import lock
from opfold.calls.loop import running_loop

if TYPE_CHECKING:
    from collections.abc import Callable

    from opfold.calls.job import Job
    from opfold.calls.lanes import Lane, Runner, Task, Threads


class Turn:
    """One thread's time, kept for the sync calls that are nested in one call.

    A sync call has a turn on its own thread, and runs them while it waits for async code. An async call is given one in
    a lane. That lasts as long as a service that was made on the thread still needs its clean-up there.
    """

    def __init__(self, owner: Job | None = None) -> None:
        self.thread = 0 if owner is None else get_ident()
        self.holds = 0  # the clean-ups that must still run here
        self.on_take: Callable[[], object] | None = None  # wakes the thread, if it is not waiting on the queue
        self._owner = owner  # the sync call whose thread it is
        self._tasks: SimpleQueue[tuple[Job | None, Task]] = SimpleQueue()
        self._put_off: list[tuple[Job | None, Task]] = []
        self._lock = Lock()
        self._is_over = False
        if owner is not None:
            owner.is_plain = False

    def take(self, task: Task, job: Job | None = None) -> bool:
        """`job` is the call that `task` runs, if it runs one. False if the turn is over."""
        with self._lock:
            if self._is_over:
                return False
            self._tasks.put((job, task))
        if (wake := self.on_take) is not None:
            wake()
        return True

    def run_next(self, timeout: float | None, within: Job | None = None) -> bool:
        """While the call `within` waits, only the calls nested in it run. The others are put off until `resume`."""
        try:
            job, task = self._tasks.get(timeout=timeout)
        except Empty:
            return False
        if job is None or within is None or within in job.outers():
            task()
        else:
            self._put_off.append((job, task))
        return True

    def resume(self) -> None:
        while self._put_off:
            self._tasks.put(self._put_off.pop(0))

    def serve(self) -> None:
        """Run tasks on this thread until none is left or expected."""
        self.thread = get_ident()
        while True:
            with self._lock:
                self._is_over = self._tasks.empty() and not (self.holds and self._owner is None)
            if self._is_over:
                return
            self.run_next(None)

    def leave(self, job: Job) -> None:
        if job is self._owner:
            self.serve()


def place_nested(threads: Threads, job: Job, run: Runner) -> None:
    task = partial(run, job)
    if job.operation.parallel:
        _give_turn(job, task, threads.parallel)
    else:
        _place_serial(threads, job, task)


def _place_serial(threads: Threads, job: Job, task: Task) -> None:
    """Queueing behind an outer call that holds the serial thread would never end, so that thread runs this."""
    for outer in job.outers():
        is_serial = not outer.operation.is_async and not outer.operation.parallel
        if is_serial and outer.thread == get_ident() and not job.program.app_state.is_own_loop(running_loop()):
            task()  # the outer operation is running an event loop of its own
            return
        if not outer.operation.parallel and outer.turn is not None:
            job.turn = outer.turn
            if outer.turn.take(task, job):
                return
        if is_serial:  # the outer operation is waiting for a thread of its own, and cannot serve
            _give_turn(job, task, threads.parallel)
            return
    with lock:
        outermost = job.outermost
        job.turn = outermost.turn
        if job.turn is None or not job.turn.take(task, job):
            _give_turn(job, task, threads.serial)
            outermost.turn = job.turn


def _give_turn(job: Job, task: Task, lane: Lane) -> None:
    turn = job.turn = Turn()
    turn.take(task)
    lane.put(job, lambda _: turn.serve())

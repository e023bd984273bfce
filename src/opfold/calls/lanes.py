"""The threads that run sync operations: one for all of them in turn, and a pool for `parallel=True`."""

from __future__ import annotations

import sys
from _queue import SimpleQueue  # `queue` imports `threading`, which a stdio server may never need
from _thread import allocate_lock, get_ident
from collections import deque
from time import monotonic, sleep

from opfold.calls.timers import Timers
from opfold.errors import Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from opfold.calls.job import Job

    Task = Callable[[], object]
    Runner = Callable[[Any], object]  # it is given the job that it was queued with

POOL_SIZE = 64
PATIENCE = 30.0  # seconds that a call waits over HTTP, or anywhere behind a call that was given up on
_TO_END = 1.0  # seconds for abandoned calls to notice, and roll back, when the app closes
_TO_GIVE_WAY = 5.0  # seconds that a call waits for the serial thread, before the parked call that holds it expires
_LOOK = 0.25  # seconds between looks at a queue in which calls are waiting


class _Parked:
    def __init__(self, threads: int, expire: Task) -> None:
        self.threads = threads  # how many of the lane's it holds
        self.expire = expire
        self.since = monotonic()


class Lane:
    """A queue of calls, and up to `size` threads that run them in order."""

    def __init__(self, name: str, size: int, timers: Timers, is_serial: bool) -> None:
        self.size = size
        self.queue: deque[tuple[Job | None, Runner]] = deque()
        self.running: dict[int, Job | None] = {}  # by thread
        self.threads: set[int] = set()
        self.lender: Callable[[], None] | None = None  # wakes a thread that serves in place of the lane's own
        self.is_lender_told = False  # the lender clears this before it looks at the queue
        self._name = name
        self._timers = timers
        self._is_serial = is_serial
        self._lock = allocate_lock()
        self._working = 0
        self._idle = 0
        self._tickets: SimpleQueue[bool] = SimpleQueue()  # each wakes an idle thread: to work, or with False to end
        self._abandoned: dict[Job, float] = {}  # the stopped calls that still run, and since when
        self._parked: dict[Job, _Parked] = {}  # by the outermost call
        self._is_watched = False
        self._has_advised = False

    def put(self, job: Job | None, run: Runner) -> None:
        if job is not None:
            job.lane = self
            job.queued_at = monotonic()
        self.queue.append((job, run))
        if not self._is_watched and (self.running or len(self.queue) > 1):
            self._is_watched = True
            self._timers.after(_LOOK, self._look_at_queue)
        if self.lender is None:
            self._add_worker()
        elif not self.is_lender_told:
            self.is_lender_told = True
            self.lender()

    def run(self, most: int) -> bool:
        """Run up to so many queued calls on this thread. Gives whether more are waiting."""
        thread, queue, running = get_ident(), self.queue, self.running
        try:
            while most and queue:
                most -= 1
                try:
                    job, run = queue.popleft()
                except IndexError:  # another thread took it
                    break
                running[thread] = job
                try:
                    run(job)
                except Exception:
                    sys.excepthook(*sys.exc_info())
        finally:
            running.pop(thread, None)
        return bool(queue)

    def abandon(self, job: Job) -> None:
        """Nobody wants this running call any more. If it is stuck, it must not keep a place in the pool."""
        with self._lock:
            self._abandoned[job] = monotonic()
        if self.queue and self.lender is None:
            self._add_worker()

    def park(self, job: Job, expire: Task) -> None:
        """`job` is waiting for an answer that may never come. Its threads no longer count against the pool's size."""
        if threads := sum(each is not None and each.outermost is job for each in self.running.copy().values()):
            with self._lock:
                self._parked[job] = _Parked(threads, expire)
            if self.queue and self.lender is None:
                self._add_worker()

    def unpark(self, job: Job) -> None:
        with self._lock:
            self._parked.pop(job, None)

    def _stuck(self) -> list[float]:
        """Since when each abandoned call has been running on. Call this with the lock held."""
        self._abandoned = {job: since for job, since in self._abandoned.items() if not job.is_over}
        return list(self._abandoned.values())

    def _places(self) -> int:
        if self._is_serial or not (self._abandoned or self._parked):
            return self.size
        return self.size + len(self._stuck()) + sum(each.threads for each in self._parked.values())

    def _add_worker(self) -> None:
        with self._lock:
            if self._working >= self._places():
                return
            self._working += 1
            if self._idle:
                self._idle -= 1
                self._tickets.put(True)
                return
        from threading import Thread

        # Not ThreadPoolExecutor: the interpreter joins its threads at exit, so a stuck operation would leave an orphan.
        Thread(target=self._work, name=self._name, daemon=True).start()

    def _work(self) -> None:
        self.threads.add(get_ident())
        is_wanted = True
        while is_wanted:
            self.run(1)
            with self._lock:
                if self.queue and self._working <= self._places():
                    continue
                self._working -= 1
                self._idle += 1
            is_wanted = self._tickets.get()
        self.threads.discard(get_ident())

    def _look_at_queue(self) -> None:
        """Turn away the calls that have waited too long, and forget those that were stopped."""
        self._is_watched = False
        now = monotonic()
        with self._lock:
            is_blocked = self._is_serial and any(now - since >= PATIENCE for since in self._stuck())
            parked = [each for each in self._parked.values() if self._is_serial and now - each.since >= _TO_GIVE_WAY]
        for entry in self.queue.copy():
            job = entry[0]
            if job is None or job.is_started:
                continue
            waited = now - job.queued_at
            if waited >= (PATIENCE if is_blocked else job.patience or float("inf")):
                reason = f"The server is busy: {job.operation.id} waited {waited:.0f} s, and never started."
                job.stop_before_start(Unavailable(reason, "Try again later."))
            elif waited > 1 and self._is_serial and not self._has_advised:
                self._advise(job)
            if parked and waited >= _TO_GIVE_WAY and not job.is_over:
                parked.pop().expire()
            if job.is_over and job.turn is None:
                try:
                    self.queue.remove(entry)
                except ValueError:
                    pass  # a thread has taken it meanwhile
        if self.queue and not self._is_watched:
            self._is_watched = True
            self._timers.after(_LOOK, self._look_at_queue)

    def _advise(self, job: Job) -> None:
        self._has_advised = True
        print(
            f"opfold: {job.operation.id} waited more than a second behind other sync calls, which run one at a time. "
            "Give parallel=True to operations that are safe to run in threads.",
            file=sys.stderr,
            flush=True,
        )

    def dismiss_idle(self) -> None:
        with self._lock:
            for _ in range(self._idle):
                self._tickets.put(False)
            self._idle = 0


class Threads:
    """An app's lanes, and the choice among them."""

    def __init__(self) -> None:
        self.timers = Timers()
        self.serial = Lane("opfold-sync", 1, self.timers, is_serial=True)
        self.parallel = Lane("opfold-parallel", POOL_SIZE, self.timers, is_serial=False)
        self._lanes = {"opfold-sync": self.serial, "opfold-parallel": self.parallel}

    def lane(self, name: str, size: int) -> Lane:
        """A further pool, for the calls whose `lane` is set to it beforehand."""
        return self._lanes.get(name) or self._lanes.setdefault(name, Lane(name, size, self.timers, is_serial=False))

    def place(self, job: Job, run: Runner) -> None:
        """Have a sync call `run` on the thread where it belongs."""
        if job.outer is None:
            (job.lane or (self.parallel if job.operation.parallel else self.serial)).put(job, run)
        else:
            import opfold.calls.turns as turns

            turns.place_nested(self, job, run)

    def park(self, job: Job, expire: Task) -> None:
        """A call awaits an answer. `expire` is called if others have waited for the serial thread that it holds."""
        self.serial.park(job, expire)
        self.parallel.park(job, expire)

    def unpark(self, job: Job) -> None:
        self.serial.unpark(job)
        self.parallel.unpark(job)

    def let_finish(self) -> None:
        """Give the calls on other threads a moment to end."""
        deadline = monotonic() + _TO_END
        while monotonic() < deadline and any(
            (lane.queue and not lane.lender) or lane.running.copy().keys() - {get_ident()}
            for lane in self._lanes.copy().values()
        ):
            sleep(0.002)

    def dismiss_idle(self) -> None:
        for lane in self._lanes.copy().values():
            lane.dismiss_idle()

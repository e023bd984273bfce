"""The threads that run sync operations for an async host: one for all, and a bounded pool for `parallel=True`."""

from __future__ import annotations

import os
import sys
import threading
from queue import SimpleQueue
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

POOL_SIZE = min(32, (os.cpu_count() or 1) + 8)


class Queueing:
    """Says once that a call waited a second behind another."""

    said = False

    def waited(self, operation_id: str) -> None:
        if not self.said:
            self.said = True
            print(
                f"opfold: {operation_id} waited more than a second behind other sync calls, which run one at a time. "
                "Give parallel=True to operations that are safe to run in threads.",
                file=sys.stderr,
                flush=True,
            )


class _Pool:
    # Not ThreadPoolExecutor: the interpreter joins its threads at exit, so a stuck operation would leave an orphan.
    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._size = size
        self._jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._unfinished: list[None] = []  # a counter that threads can change without a lock
        self.threads: list[threading.Thread] = []

    def submit(self, job: Callable[[], object]) -> None:
        self._unfinished.append(None)
        if len(self.threads) < self._size:
            with self._lock:
                if len(self.threads) < min(self._size, len(self._unfinished)):
                    self.threads.append(threading.Thread(target=self._work, name=self._name, daemon=True))
                    self.threads[-1].start()
        self._jobs.put(job)

    def _work(self) -> None:
        while (job := self._jobs.get()) is not None:
            try:
                job()
            except BaseException:
                sys.excepthook(*sys.exc_info())
            del job  # an idle thread must not keep the last call's arguments alive
            self._unfinished.pop()

    def stop(self) -> None:
        for _ in self.threads:
            self._jobs.put(None)


class Workers:
    def __init__(self) -> None:
        self._serial = _Pool("opfold-sync", 1)
        self._parallel = _Pool("opfold-parallel", POOL_SIZE)
        self.queueing = Queueing()

    def submit(self, job: Callable[[], object], operation_id: str, parallel: bool) -> None:
        """Run a job, which reports its own outcome."""
        if parallel:
            self._parallel.submit(job)
            return
        queued = monotonic()

        def in_turn() -> None:
            if monotonic() - queued > 1:
                self.queueing.waited(operation_id)
            job()

        self._serial.submit(in_turn)

    def is_serial(self, thread: int) -> bool:
        return any(worker.ident == thread for worker in self._serial.threads)

    def run_on(self, thread: int, job: Callable[[], object]) -> None:
        """Run a job on the serial thread if that is `thread`, and otherwise here."""
        if not self.is_serial(thread):
            job()
            return
        from concurrent.futures import Future

        outcome: Future[object] = Future()

        def report() -> None:
            try:
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)

        self._serial.submit(report)
        outcome.result(timeout=10)

    def stop(self) -> None:
        self._serial.stop()
        self._parallel.stop()

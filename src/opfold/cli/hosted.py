"""`app.main_async`: the command line inside a host's event loop."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from opfold.calls.dispatch import run_async, run_job
from opfold.calls.job import Job
from opfold.cli import CommandLine
from opfold.program import SERVE, Program

if TYPE_CHECKING:
    from opfold.calls.job import Outcome


class _Hosted(CommandLine):
    """Parses and prints on a spare thread, and hands the call itself back to the host's loop."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.loop = asyncio.get_running_loop()
        self.running: asyncio.Task[Any] | None = None
        self.abandoned = False

    def runner(self) -> Callable[[Job], Outcome]:
        return self._run_on_loop

    def _run_on_loop(self, job: Job) -> Any:
        async def attempt() -> Any:
            if self.abandoned:
                raise asyncio.CancelledError
            self.running = asyncio.current_task()
            try:
                return await run_async(job)
            except (SystemExit, KeyboardInterrupt) as error:  # these would end the host's loop
                return error

        if job.operation.id == SERVE:  # a server must not hold the thread that its own sync calls need
            return run_job(job)
        try:
            if self.abandoned:  # the loop may be gone
                raise CancelledError
            outcome = asyncio.run_coroutine_threadsafe(attempt(), self.loop).result()
        except CancelledError:
            outcome = KeyboardInterrupt()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


async def main_async(line: CommandLine, argv: Sequence[str] | None) -> int:
    hosted = _Hosted(line.program)
    # Not the loop's own executor: commands that filled it would starve the operations that they wait for.
    spare = ThreadPoolExecutor(1, "opfold-command")
    try:
        return await hosted.loop.run_in_executor(spare, contextvars.copy_context().run, hosted.main, argv)
    except asyncio.CancelledError:
        hosted.abandoned = True
        if hosted.running is not None:
            hosted.running.cancel()
            await asyncio.wait((hosted.running,))
        raise
    finally:
        spare.shutdown(wait=False)

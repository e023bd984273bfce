"""`app.main_async`: the command line inside a host's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any

from opfold.cli import CommandLine, Terminal
from opfold.runtime import Program
from opfold.runtime.invoking import in_thread


class _Hosted(CommandLine):
    """Parses and prints on a spare thread, and hands the call itself back to the host's loop."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.routes = {}
        self.loop = asyncio.get_running_loop()
        self.running: Future[Any] | None = None
        self.abandoned = False

    def linked(self, id: str) -> Callable[[dict[str, Any], Terminal], Any]:
        operation = self.program.compiled(id)

        async def attempt(arguments: dict[str, Any], host: Terminal) -> Any:
            try:
                if operation.is_async:
                    return await operation.call(arguments, host)
                return await in_thread(self.program, operation, arguments, host)
            except (SystemExit, KeyboardInterrupt) as error:  # these would end the host's loop
                return error

        def call(arguments: dict[str, Any], host: Terminal) -> Any:
            self.running = asyncio.run_coroutine_threadsafe(attempt(arguments, host), self.loop)
            if self.abandoned:
                self.running.cancel()
            try:
                outcome = self.running.result()
            except CancelledError:
                outcome = KeyboardInterrupt()
            if isinstance(outcome, BaseException):
                raise outcome
            return outcome

        return call


async def main_async(line: CommandLine, argv: Sequence[str] | None) -> int:
    hosted = _Hosted(line.program)
    try:
        return await asyncio.to_thread(hosted.main, argv)
    except asyncio.CancelledError:
        hosted.abandoned = True
        if hosted.running is not None:
            hosted.running.cancel()
        raise

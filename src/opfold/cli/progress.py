"""The progress bar. It exists only on a terminal, and leaves nothing behind."""

from __future__ import annotations

import sys

from opfold.cli import is_terminal
from opfold.runtime.wording import one_line


class Bar:
    def __init__(self) -> None:
        self._live = None
        if is_terminal(sys.stderr):
            from rich import progress
            from rich.console import Console

            self._live = progress.Progress(
                progress.BarColumn(),
                progress.TaskProgressColumn(text_format_no_percentage="{task.completed}"),
                progress.TextColumn("{task.description}", markup=False),
                console=Console(file=sys.stderr),
                transient=True,
                redirect_stdout=is_terminal(sys.stdout),  # what is printed into a pipe must stay in it
            )
            self._task = self._live.add_task("", total=None)
            self._live.start()

    def show(self, done: float, total: float | None, message: str | None) -> None:
        if self._live is not None:
            self._live.update(self._task, completed=done, total=total, description=message and one_line(str(message)))

    def close(self) -> None:
        if self._live is not None:
            self._live.stop()

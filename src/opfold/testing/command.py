"""Running a command with its streams captured."""

import io
import json
import os
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from unittest import mock

from opfold import App
from opfold.cli import CommandLine
from opfold.runtime import Program
from opfold.written import open_package

Subject = App | ModuleType
"""An app, or the package that `opfold generate` wrote for one."""


def program_of(subject: Subject) -> Program:
    return subject._load() if isinstance(subject, App) else open_package(subject.__name__)


@dataclass(frozen=True)
class CommandResult:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        """What `--json` printed: the result, or after a failure the error."""
        return json.loads(self.stdout if self.code == 0 else self.stderr.splitlines()[-1])


def run_command(app: Subject, *argv: str, stdin: str = "", env: Mapping[str, str] | None = None) -> CommandResult:
    """Run one command as `app.main` does. `env` is added to the environment while it runs."""
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch("sys.stdin", io.StringIO(stdin)),
        mock.patch.dict(os.environ, env or {}),
    ):
        code = CommandLine(program_of(app)).main(list(argv))
    return CommandResult(code, out.getvalue(), err.getvalue())

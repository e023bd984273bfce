"""`opfold check` and `opfold generate`."""

import os
import sys
from typing import Annotated

from opfold import App, Argument, OperationError, UsageError
from opfold.text import counted, escape_controls, first_few
from opfold.tool.targets import Finding, configured, load

app = App("opfold")


@app.operation
def check(app: Annotated[str | None, Argument()] = None) -> str:
    """Report every mistake in an app's definitions.

    Args:
        app: The app, as module:attribute or a file. Default: the one in pyproject.toml.
    """
    from opfold.compiler.analysis.registry import OperationRegistry
    from opfold.compiler.check import check

    app = app or configured("app", "APP")
    registry = OperationRegistry(load(app))
    found = check(registry)
    for diagnostic in found:
        print(escape_controls(str(diagnostic)), file=sys.stderr)
    if errors := sum(not each.is_warning for each in found):
        raise OperationError(f"{app} has {counted(errors, 'error')}.")
    count = sum(entry.kind == "tool" for entry in registry.entries.values())
    return f"{counted(count, 'operation')}, no errors."


@app.operation
def generate(app: Annotated[str | None, Argument()] = None, *, out: str | None = None, check: bool = False) -> str:
    """Write an app's generated code as a package, which starts faster.

    Args:
        app: The app, as module:attribute or a file. Default: the one in pyproject.toml.
        out: The package's folder. Default, without APP: the package in pyproject.toml.
        check: Write nothing, and exit 1 if the files are out of date.
    """
    from pathlib import Path

    from opfold.tool.isolating import generate

    if out is None and app:  # the project's package must not come to hold another app
        raise UsageError("--out is missing.", "Name a folder such as demo_gen.")
    app = app or configured("app", "APP")
    if out is None:
        out = os.path.relpath(Path(Finding(app).folder, *configured("package", "--out").split(".")))
    if not Path(out).resolve().name.isidentifier() or Path(out).is_file():
        raise UsageError(f"--out: {out!r} cannot be a package.", "Name a folder such as demo_gen.")
    with Finding(app) as target:
        package = generate(target, Path(out))
    for note in package.notes:
        print(f"note: {note}", file=sys.stderr)
    if check:
        if stale := package.differences():
            raise OperationError(
                f"{out} is out of date: {first_few(stale)}.", f"Run `opfold generate {app} --out {out}`."
            )
        return f"{out} is up to date."
    try:
        changed = package.write()
    except OSError as error:
        raise OperationError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return f"{out}: {len(package.files)} files, {len(changed)} changed."

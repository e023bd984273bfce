"""`opfold inspect`, `opfold diff` and `opfold docs`."""

from __future__ import annotations

import sys

from opfold import App, Context, OperationError, UsageError
from opfold.text import counted
from opfold.tool.targets import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler import InMemory

app = App("opfold")


def _program(target: str) -> InMemory:
    from contextlib import redirect_stdout

    from opfold.compiler import InMemory
    from opfold.compiler.check import require_sound

    with redirect_stdout(sys.stderr):  # what an import prints is no part of the output
        program = InMemory(load(target), detail="write")
        require_sound(program.registry)
    return program


def _deliver(text: str, out: str | None) -> str | None:
    if out is None:
        return text
    from pathlib import Path

    try:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        Path(out).write_bytes(text.encode())
    except OSError as error:
        raise OperationError(f"Cannot write {out}: {error.strerror}.") from None
    return None


def _source(program: InMemory, name: str) -> str:
    from opfold.compiler.codegen.call import operation_unit
    from opfold.compiler.codegen.package import unit_module

    registry = program.registry
    id = name if name in registry.entries else registry.commands.get(name) or registry.mcp["tool"].get(name, name)
    try:
        program.entry(id)
    except KeyError as error:
        raise UsageError(error.args[0]) from None
    return unit_module(operation_unit(program.operation(id, "run")))


@app.operation
def inspect(app: str, context: Context, *operation: str, out: str | None = None) -> object:
    """Show each operation on both surfaces, or the generated source of one. With --json, print the manifest.

    Args:
        app: The app, as module:attribute or a file.
        operation: An operation's id, command or tool name.
        out: Write the manifest, or the one operation's source, to this file.
    """
    from opfold.tool import manifest
    from opfold.tool.manifest.describing import describe
    from opfold.tool.reference.overview import overview

    program = _program(app)
    if operation:
        return _deliver(_source(program, " ".join(operation)), out)
    described = describe(program)
    if out is not None:
        return _deliver(manifest.as_text(described), out)
    return overview(described) if context._job.channel.formats else manifest.as_data(described)


@app.operation
def diff(manifest: str, app: str, context: Context) -> object:
    """List what has changed for callers since a manifest was saved. Exit 1 if any of it breaks them.

    Args:
        manifest: A file from `opfold inspect APP --out FILE`, or - for standard input.
        app: The app, as module:attribute or a file.
    """
    from opfold.cli.terminal import Terminal
    from opfold.tool.manifest import read
    from opfold.tool.manifest.changes import changes
    from opfold.tool.manifest.describing import describe

    found = changes(read(manifest), describe(_program(app)))
    terminal = context._job.channel
    assert isinstance(terminal, Terminal)
    as_json = not terminal.formats
    result = [vars(each) if as_json else str(each) for each in found]
    if breaking := sum(each.breaking for each in found):
        terminal.show(result)
        sys.stdout.flush()
        raise OperationError(f"{counted(breaking, 'breaking change')}.")
    return result if result or as_json else "No changes."


@app.operation
def docs(app: str, *, skill: bool = False, out: str | None = None) -> str | None:
    """Write an app's reference in Markdown.

    Args:
        app: The app, as module:attribute or a file.
        skill: Write an Agent Skills SKILL.md, for agents that use a shell.
        out: Write to this file.
    """
    from pathlib import Path

    from opfold.tool.manifest.describing import describe
    from opfold.tool.reference.pages import reference
    from opfold.tool.reference.skill import skill_name, skill_page

    described = describe(_program(app))
    if not skill:
        return _deliver(reference(described), out)
    name = skill_name(described.name)
    if out is not None and Path(out).absolute().parts[-2:] != (name, "SKILL.md"):
        print(f"note: agents look for this skill in a file {name}/SKILL.md", file=sys.stderr)
    return _deliver(skill_page(described), out)

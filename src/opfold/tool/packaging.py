"""`opfold build` and `opfold new`."""

import sys
from typing import Annotated

from opfold import App, Argument, OperationError
from opfold.tool.targets import Finding, configured

app = App("opfold")


@app.operation
def build(
    app: Annotated[str | None, Argument()] = None,
    *,
    out: str = "dist",
    folder: bool = False,
    serve: bool = False,
    mcpb: bool = False,
    portable: bool = False,
    http: bool = False,
    data: tuple[str, ...] = (),
    hidden_import: tuple[str, ...] = (),
) -> list[str]:
    """Make an executable that runs where there is no Python.

    Args:
        app: The app, as module:attribute or a file. Default: the one in pyproject.toml.
        out: The folder to put it in.
        folder: Make a folder, which has nothing to unpack.
        serve: Be an MCP server when started with no arguments.
        mcpb: Also write an MCP Bundle, which a desktop client installs in one click.
        portable: With --mcpb, write only a small bundle for every system, which the client runs with uv.
        http: Include what `mcp serve --http` needs.
        data: A file or folder to include. It keeps its place beside the app's modules.
        hidden_import: A module or a whole package to include, which no import statement names.
    """
    from pathlib import Path

    from opfold.tool.shipping.building import Options, build

    with Finding(app or configured("app", "APP")) as target:
        made = build(target, Options(Path(out), folder, serve, mcpb, http, data, hidden_import, portable))
    lines = []
    for path in made:
        size = sum(file.lstat().st_size for file in (path, *path.rglob("*")) if not file.is_dir())
        lines.append(f"{path} ({size / 1e6:.1f} MB)")
    return lines


@app.operation
def new(name: str, *, opfold: str | None = None) -> str:
    """Start a project, with operations, tests, packaging and build scripts.

    Args:
        name: The folder to make. Its last part names the project and its command.
        opfold: The path or git URL that the project gets Opfold from. Default: where this copy came from.
    """
    from pathlib import Path

    from opfold.tool.shipping.origin import given_origin, installed_origin, is_local
    from opfold.tool.shipping.project import create

    origin = installed_origin() if opfold is None else given_origin(opfold)
    try:
        create(Path(name), origin)
    except OSError as error:
        raise OperationError(f"Cannot write {error.filename}: {error.strerror}.") from None
    if is_local(origin):
        note = f"note: it gets Opfold from {origin}. For CI or another machine, put a git URL in pyproject.toml."
        print(note, file=sys.stderr)
    script = "build.cmd" if sys.platform == "win32" else "./build.sh"
    return f"Created {name}. Run {script} in it to set up, test and build."

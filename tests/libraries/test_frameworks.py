"""Code that was written for another framework is refused with our spelling, and never half understood."""

import pytest

from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.check import check

PRELUDE = """
from dataclasses import dataclass, field
from typing import Annotated
import attrs, msgspec
import click, cyclopts, fastapi, fastmcp, typer
from fastmcp import dependencies
from mcp.server import mcpserver
from opfold import App
app = App("app")
@dataclass
class Held:
    force: bool = typer.Option(False)
"""


@pytest.mark.parametrize(
    ("parameter", "spelling"),
    [
        ("force: bool = typer.Option(False)", "Option("),
        ("force = typer.Option(False)", "Option("),
        ("name: str = typer.Argument('a')", "Argument("),
        ("force: Annotated[bool, typer.Option('-f')] = False", "Option("),
        ("force: Annotated[bool, typer.Option] = False", "Option("),
        ("name: Annotated[str, typer.Argument()] | None = None", "Argument("),
        ("names: list[str] = field(default_factory=list)", "the default itself"),
        ("force: bool = attrs.field(default=False)", "the default itself"),
        ("force: bool = msgspec.field(default=False)", "the default itself"),
        ("held: Held", "Option("),
        ("context: typer.Context", "Context from opfold"),
        ("force: bool = click.Option(['-f'])", "Option("),
        ("force: bool = click.option('-f')", "Option("),
        ("size: Annotated[int, click.IntRange(0)]", "Gt(0)"),
        ("size: Annotated[int, cyclopts.Parameter(name='-s')]", "Option("),
        ("sizes: list[cyclopts.types.PositiveInt]", "Gt(0)"),
        ("size: int = fastapi.Query(1, gt=0)", "Option("),
        ("token: Annotated[str, fastapi.Header()]", "Option("),
        ("body: Annotated[str, fastapi.Body()]", "Option("),
        ("user: str = fastapi.Depends(str)", "Inject["),
        ("user: Annotated[str, fastapi.Security(str)]", "Inject["),
        ("user: str = dependencies.Depends(str)", "Inject["),
        ("headers: dict = dependencies.CurrentHeaders()", "Inject["),
        ("context = dependencies.CurrentContext()", "Context from opfold"),
        ("context: fastmcp.Context | None = None", "Context from opfold"),
        ("context: mcpserver.Context", "Context from opfold"),
        ("user: Annotated[str, mcpserver.Resolve(str)]", "Inject["),
    ],
)
def test_a_marker_is_a_diagnostic(in_memory, parameter, spelling):
    made = in_memory(f"{PRELUDE}@app.operation\ndef run({parameter}): print('ran')")
    [found] = check(OperationRegistry(made.app))
    assert found.code == "OP022"
    assert spelling in found.fix
    ran = made.run("run")
    assert (ran.code, ran.stdout) == (1, "")


def test_clicks_decorators_are_a_diagnostic(in_memory):
    made = in_memory(f"{PRELUDE}@app.operation\n@click.option('--size', default=3)\ndef run(size): ...")
    assert [each.code for each in check(OperationRegistry(made.app))] == ["OP022"]

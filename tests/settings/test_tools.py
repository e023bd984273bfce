"""Settings, credentials and shell-only options in `opfold check`, `inspect`, `diff`, `docs` and bundles."""

import textwrap

import msgspec
import pytest

from opfold.compiler import InMemory
from opfold.compiler.check import check
from opfold.compiler.writing import render
from opfold.tool.manifest import Manifest, as_data
from opfold.tool.manifest.changes import changes
from opfold.tool.manifest.describing import describe
from opfold.tool.reference.overview import overview
from opfold.tool.reference.pages import reference
from opfold.tool.reference.skill import skill_page
from opfold.tool.shipping import bundle

HEAD = """
from dataclasses import dataclass
from typing import Annotated as A
from opfold import *
app = App("tool")
"""


def source(*signatures, more=""):
    operations = (f"@app.operation\ndef op{n}({each}) -> str: ...\n" for n, each in enumerate(signatures))
    return HEAD + textwrap.dedent(more) + "\n" + "".join(operations)


RECORD = "@dataclass\nclass Inner:\n    x: A[str, {}] = ''"
SERVICE = "@app.service(scope={!r})\nclass Api:\n    def __init__(self, x: A[str, Credential('X')]): ..."


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (source("x: A[str, Setting('-x')] = ''", "x: A[str | None, Setting('-x')] = None", "*, x: int"), []),
        (source("x: A[str, Setting()] = ''", "x: A[str, Setting(env='X')] = ''"), ["OP007"]),
        (source("x: A[str, Setting()] = ''", "x: A[int, Setting()] = 0"), ["OP007"]),
        (source("x: A[str, Setting('-s')], y: A[str, Setting('-s')]"), ["OP004"]),
        (source("json: A[bool, Setting()] = False"), ["OP005"]),
        (source("x: A[str, Setting('The help.')]"), ["OP017"]),
        (source("x: A[str, Option(mcp=False)]"), ["OP007"]),
        (source("x: A[str, Option(mcp=False, header='X')] = ''"), ["OP007"]),
        (source("x: A[int, Credential('X')]"), ["OP007"]),
        (source("x: A[str, Credential('X', header='Mcp-Name')]"), ["OP017"]),
        (source("x: A[str, Credential('X')]", "y: A[str, Credential('Y')]"), ["OP106"]),
        (source(more=SERVICE.format("call")), []),
        (source(more=SERVICE.format("app")), ["OP014"]),
        (source(more="@app.resource('a://{x}')\ndef r(x: A[str, Option(mcp=False)] = '') -> str: ..."), ["OP021"]),
        (source(more="@app.operation(confirm='{x}?')\ndef f(x: A[str, Credential('X')]) -> str: ..."), ["OP019"]),
        *(
            (text, ["OP007"])
            for marker in ("Setting()", "Credential('X')", "Option(mcp=False)")
            for text in (
                source(f"x: list[A[str, {marker}]] = []"),
                source(f"x: A[str, {marker}] | int = 0"),
                source("inner: Inner", more=RECORD.format(marker)),
            )
        ),
    ],
)
def test_check(in_memory, text, codes):
    assert [each.code for each in check(InMemory(in_memory(text).app).registry)] == codes


def manifest_of(project):
    return msgspec.convert(as_data(describe(InMemory(project.app, detail="write"))), Manifest)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("", "x: A[int, Setting()] = 1", ["compatible cli+mcp setting x"]),
        ("x: A[int, Setting()] = 1", "", ["breaking cli+mcp setting x"]),
        ("", "x: A[int, Setting()]", ["breaking cli+mcp setting x", "breaking cli+mcp op0: now needs the setting x"]),
        ("x: A[int, Setting('-x')] = 1", "x: A[int, Setting()] = 1", ["breaking cli+mcp setting x: is no longer -x"]),
        ("x: int = 1", "x: A[int, Option(mcp=False)] = 1", ["breaking mcp op0: x can no longer be given"]),
        ("x: A[int, Option(mcp=False)] = 1", "x: int = 1", ["compatible mcp op0: x can now be given"]),
        ("x: A[int, Option(mcp=False)] = 1", "", ["breaking cli op0: x"]),
        ("x: A[str, Env('X')]", "x: A[str, Credential('X')]", ["breaking mcp op0: over HTTP, X now comes from the h"]),
        ("x: A[str, Credential('X')]", "y: A[str, Credential('X')]", []),
    ],
)
def test_diff(in_memory, old, new, said):
    found = changes(*(manifest_of(in_memory(source(each))) for each in (old, new)))
    lines = [" ".join(str(each).split()) for each in found]
    assert len(lines) == len(said) and all(map(str.startswith, lines, said)), lines


WHOLE = """
import os
@app.service
class Api:
    def __init__(
        self,
        token: A[str, Credential("TOOL_TOKEN", help="Your token.")],
        base_url: A[str, Setting(help="The server.")] = "https://example.com",
        zone: A[str, Setting(env="TOOL_ZONE")] = os.environ.get("BUILDERS_ZONE", "a"),
    ):
        self.said = f"{base_url} {zone}"

@app.operation
def use(api: Inject[Api], key: A[str, Env("TOOL_KEY")] = "", raw: A[bool, Option(mcp=False)] = False) -> str:
    return api.said
"""


def test_inspect_and_docs(in_memory, monkeypatch):
    monkeypatch.setenv("BUILDERS_ZONE", "the-builders")
    manifest = manifest_of(in_memory(source(more=WHOLE)))
    for text in (overview(manifest), reference(manifest), skill_page(manifest)):
        assert all(each in text for each in ("--base-url", "example.com", "X-Api-Token", "not over MCP"))
        assert "the-builders" not in text


def test_in_a_bundle_only_secrets_are_sensitive(in_memory):
    project = in_memory(source(more=WHOLE))
    tables = render(f"{project.name}:app", project.folder / "unwritten").tables
    described = bundle.manifest(tables, project.app._load().secret_variables(), bundle.ServerLaunch("server/tool", []))
    fields = {each["title"]: each for each in described["user_config"].values()}
    sensitive = {title: each["sensitive"] for title, each in fields.items()}
    assert sensitive == {"TOOL_KEY": True, "TOOL_TOKEN": True, "base-url": False, "zone": False}
    typed = {"TOOL_TOKEN": "token", "base-url": "there"}
    values = {f"${{user_config.{key}}}": typed.get(each["title"], "") for key, each in described["user_config"].items()}
    env = {name: values[reference] for name, reference in described["server"]["mcp_config"]["env"].items()}
    assert project.run("use", env=env).stdout == "there a\n"


@pytest.mark.parametrize(
    ("annotation", "form"),
    [("list[str]", "list"), ("tuple[int, int]", "list"), ("dict[str, int]", "object"), ("str", "")],
)
def test_a_bundle_says_which_settings_take_json(in_memory, annotation, form):
    project = in_memory(source(f"x: A[{annotation}, Setting()]"))
    tables = render(f"{project.name}:app", project.folder / "unwritten").tables
    (field,) = bundle.manifest(tables, (), bundle.ServerLaunch("server/tool", []))["user_config"].values()
    assert field["description"] == "The setting --x." + (form and f" Write it as a JSON {form}.")

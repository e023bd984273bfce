"""The official TypeScript client and the Inspector's command line, on both transports and in both eras."""

import json
import shutil

import pytest
from support import ROOT
from web import NODE, SAMPLE, node, serving


@pytest.fixture(params=["stdio", "http"])
def target(request):
    if request.param == "stdio":
        yield [*SAMPLE, "mcp", "serve"]
    else:
        with serving() as client:
            yield [client.url]


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_typescript_client(target, mode, revision, tmp_path):
    NODE.mkdir(parents=True, exist_ok=True)
    script = shutil.copy(ROOT / "tests/node/client.mjs", NODE)  # beside the packages that it imports
    done = node("node", script, mode, *target, home=tmp_path)
    assert done.code == 0, done.stderr
    assert json.loads(done.stdout) == {
        "revision": revision,
        "first": "add",
        "sum": {"result": 3},
        "mirrored": "東京 2 True",
        "note": "note a",
        "asked": ["Delete a?", "Delete b?", "Who?"],
        "approved": "deleted a",
        "declined": True,
        "greeting": "Hello, you",
        "progress": [0],
    }


def inspect(target, era, home, *options):
    separator = ["--"] * (len(target) > 1)  # what precedes it is the server's command
    return node("mcp-inspector", "--cli", *target, *separator, "--protocol-era", era, "--method", *options, home=home)


DELETE = ["tools/call", "--tool-name", "delete", "--tool-arg", "name=a"]


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_inspector(target, era, tmp_path):
    listed = inspect(target, era, tmp_path, "tools/list", "--strict")
    assert listed.code == 0, listed.stderr
    assert json.loads(listed.stdout)["tools"][0]["name"] == "add"
    added = inspect(target, era, tmp_path, "tools/call", "--tool-name", "add", "--tool-arg", "x=1", "y=2")
    assert json.loads(added.stdout)["structuredContent"] == {"result": 3}
    # Its command line cannot show a form, so a confirmation is refused with the way to allow it.
    refused = json.loads(inspect(target, era, tmp_path, *DELETE).stdout)
    assert (refused["isError"], "mcp serve --yes" in refused["content"][0]["text"]) == (True, True)


@pytest.mark.parametrize("era", ["modern", "legacy"])
def test_the_inspector_where_confirmation_is_waived(era, tmp_path):
    with serving("--yes") as client:
        for target in ([client.url], [*SAMPLE, "mcp", "serve", "--yes"]):
            assert json.loads(inspect(target, era, tmp_path, *DELETE).stdout)["content"][0]["text"] == "deleted a"

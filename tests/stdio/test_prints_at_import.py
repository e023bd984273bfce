"""What a script prints while it is imported, before it can say that it is a server."""

import json
import sys

import pytest
from support import initialize, lines, run

SCRIPT = """
import logging, sys
from typing import Annotated
from opfold import App, Setting
print("banner", flush=True)
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.warning("logged")
app = App("tool", builtins={builtins})
app.include("part:app")

@app.operation
def show(profile: Annotated[str, Setting()] = "none"): ...

{ending}
"""
PART = """
from typing import Annotated
from opfold import App, Setting
print("part", flush=True)
app = App("part")

@app.operation
def where(zone: Annotated[str, Setting()] = "none"): ...
"""


def start(folder, *argv, builtins=None, ending="app.run()"):
    (folder / "part.py").write_text(PART)
    (folder / "script.py").write_text(SCRIPT.format(builtins=builtins, ending=ending))
    done = run(sys.executable, "script.py", *argv, cwd=folder, stdin=lines(initialize()))
    assert done.code == 0, done.stderr
    return done


@pytest.mark.parametrize("line", ["mcp serve", "mcp serve --zone east", "--zone east mcp serve"])
def test_it_stays_out_of_the_protocol(tmp_path, line):
    done = start(tmp_path, *line.split())
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "tool"
    assert done.stderr.splitlines()[:2] == ["banner", "logged"]


def test_a_line_that_starts_no_server_keeps_its_output(tmp_path):
    assert "Usage: tool mcp serve" in start(tmp_path, "mcp", "serve", "--help").stdout
    own = "app.operation('mcp.serve')(lambda: 'mine')\napp.run()"
    assert start(tmp_path, "mcp", "serve", builtins={"mcp": False}, ending=own).stdout.endswith("mine\n")


@pytest.mark.parametrize("sending", ["print({!r})", "sys.stdout.buffer.write({!r}.encode())"])
def test_a_host_with_a_server_of_its_own_keeps_its_output(tmp_path, sending):
    done = start(tmp_path, "mcp", "serve", ending=sending.format('{"jsonrpc":"2.0"}'))
    assert json.loads(done.stdout) == {"jsonrpc": "2.0"}

"""A bug's traceback shows the author's code, and Opfold's only where the fault may lie there."""

import re
import sys

import pytest
from support import initialize, lines, opfold, run, tool_call

from opfold import App
from opfold.calls import dispatch
from opfold.testing import run_command

SOURCE = """
from opfold import App, Call

app = App("tool")

@app.middleware
def around(call: Call):
    yield

@app.operation
def plain() -> float:
    return 1 / 0

@app.operation
async def awaited() -> float:
    return 1 / 0
"""


def functions(traceback):
    return re.findall(r'File ".*", line \d+, in (.*)', traceback)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracebacks")
    (folder / "tool.py").write_text(SOURCE)
    assert opfold("generate", "tool:app", "--out", "gen", cwd=folder).code == 0
    return folder


@pytest.mark.parametrize("name", ["plain", "awaited"])
@pytest.mark.parametrize("start", [("opfold", "run", "tool:app"), ("gen",)])
def test_a_command_shows_only_the_authors_frames(folder, start, name):
    done = run(sys.executable, "-m", *start, name, cwd=folder)
    assert (done.code, functions(done.stderr)) == (1, ["around", name])


def test_so_does_a_servers_log(folder):
    done = run(sys.executable, "-m", "gen", "mcp", "serve", cwd=folder, stdin=lines(initialize(), tool_call("plain")))
    assert functions(done.stderr) == ["around", "plain"]


def test_a_fault_of_opfolds_own_keeps_every_frame(monkeypatch):
    app = App("tool")
    app.operation("seven")(lambda: 7)
    monkeypatch.setattr(dispatch, "copy_context", None)
    assert functions(run_command(app, "seven").stderr) == ["main", "run_job"]

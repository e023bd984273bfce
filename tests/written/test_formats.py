"""A written package's text, and packages that an earlier release wrote."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import lines, modern, opfold, run, tool_call

HERE = Path(__file__).parent


def test_a_package_matches_its_golden_file(tmp_path):
    """Run with OPFOLD_UPDATE_GOLDEN=1 to accept a change."""
    shutil.copy(HERE / "golden/counter.py", tmp_path)
    assert opfold("generate", "counter:app", "--out", "gen", cwd=tmp_path).code == 0
    files = [path for path in sorted((tmp_path / "gen").glob("*.py")) if not path.name.startswith("op_opfold_")]
    text = "".join(f"==> {path.name} <==\n{path.read_text()}\n" for path in files)
    text = re.sub(r"'[0-9a-f]{16}'", "DIGEST", text)  # a class's digest varies with the version of Python
    if os.environ.get("OPFOLD_UPDATE_GOLDEN"):
        (HERE / "golden/counter.txt").write_text(text, newline="\n")
    assert text == (HERE / "golden/counter.txt").read_text()
    done = run(sys.executable, "-m", "gen", "count", "up", cwd=tmp_path)
    assert (done.code, done.stdout, done.stderr) == (0, "1\n", "")


@pytest.fixture(params=["format_1", "format_2"])
def till(request, tmp_path):
    return shutil.copytree(HERE / request.param, tmp_path / "till")


def test_an_earlier_format_runs_by_falling_back(till):
    done = run(sys.executable, "-m", "till_gen", "add", "1", cwd=till)
    assert (done.code, done.stdout, done.stderr.count("another version of Opfold")) == (0, "3\n", 1)
    assert "Add two numbers." in run(sys.executable, "-m", "till_gen", "--help", cwd=till).stdout
    call = lines(modern(tool_call("add", {"x": 5})))
    done = run(sys.executable, "-m", "till_gen", "mcp", "serve", cwd=till, stdin=call)
    assert (done.code, json.loads(done.stdout)["result"]["structuredContent"]) == (0, {"result": 7})


def test_an_earlier_format_gives_an_asgi_app_and_a_test_client(till):
    script = (
        "import till_gen; from opfold.testing import Client\n"
        "print(callable(till_gen.asgi()), Client(till_gen).call('add', {'x': 1}).text)"
    )
    done = run(sys.executable, "-c", script, cwd=till)
    assert (done.code, done.stdout) == (0, "True 3\n")


def test_an_earlier_format_is_replaced_in_place(till):
    assert opfold("generate", "till:app", "--out", "till_gen", cwd=till).code == 0
    done = run(sys.executable, "-m", "till_gen", "add", "1", cwd=till)
    assert (done.code, done.stdout, done.stderr) == (0, "3\n", "")

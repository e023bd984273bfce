"""Opfold as users get it: installed outside the checkout, with no extras."""

import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT, lines, modern, run, tool_call


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        uv("build", "--out-dir", folder, ROOT)  # by way of the sdist
        [requirement] = folder.glob("*.whl")
    else:
        requirement = f"opfold @ git+{ROOT.as_uri()}"
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", requirement)
    shutil.copy(ROOT / "examples/demo.py", folder)
    return lambda program, *argv, **options: run(folder / "venv/bin" / program, *argv, cwd=folder, **options)


def test_the_demo_runs_on_both_surfaces(installed):
    assert "site-packages" in installed("python", "-c", "import opfold; print(opfold.__file__)").stdout
    assert installed("opfold", "generate", "demo:app", "--out", "demo_gen").code == 0
    for start in (["demo.py"], ["-m", "demo_gen"]):
        assert installed("python", *start, "math", "add", "1", "2").stdout == "3\n"
        call = modern(tool_call("weather_preview", {"city": "東京"}))
        reply = json.loads(installed("python", *start, "mcp", "serve", stdin=lines(call)).stdout)
        assert reply["result"]["content"][0]["text"] == "Forecast for 東京: mild for the next 3 day(s)."


def test_new_has_its_templates(installed):
    assert installed("opfold", "new", "sample").code == 0


@pytest.mark.parametrize(
    ("extra", "command"), [("http", "python demo.py mcp serve --http"), ("build", "opfold build demo:app")]
)
def test_a_missing_extra_gives_one_line_that_installs_it(installed, extra, command):
    done = installed(*command.split())
    [hint] = [line for line in done.stderr.splitlines() if "pip install" in line]
    assert (done.code, f"[{extra}]" in hint, "Traceback" in done.stderr) == (3, True, False)

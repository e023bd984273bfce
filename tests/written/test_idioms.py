"""What ordinary apps do at import keeps their written code and their fast help."""

import sys

import pytest
from support import opfold, run

APP = """
import sys
from pathlib import Path
from opfold import App
print("imported", file=sys.stderr)
app = App("tool", version="1")
{}

@app.operation
def double(n: int = 2) -> int:
    return 2 * n
"""


def generate(folder, idiom, **env):
    (folder / "tool.py").write_text(APP.format(idiom))
    done = opfold("generate", "tool:app", "--out", "gen", cwd=folder, env=env)
    assert done.code == 0, done.stderr
    return done.stderr


def start(folder, *argv, **env):
    """The certificates' variables are read by httpx, so they would rightly make help import the app."""
    code = "import os, gen; [os.environ.pop(f'SSL_CERT_{each}', 0) for each in ('FILE', 'DIR')]; gen.main()"
    return run(sys.executable, "-c", code, *argv, cwd=folder, env=env)


@pytest.mark.parametrize(
    "idiom",
    [
        "import httpx\nclient = httpx.Client()",
        "import zoneinfo\nZONE = zoneinfo.ZoneInfo('UTC')",
        "import platformdirs\nDATA = platformdirs.user_data_path('tool'), Path.home()",
        "from sqlalchemy.orm import Session\n@app.service\ndef session() -> Session: ...",
    ],
)
def test_an_idiom_costs_nothing(tmp_path, idiom):
    assert generate(tmp_path, idiom) == ""
    done = start(tmp_path, "double", "--help")
    assert ("default: 2" in done.stdout.lower(), done.stderr) == (True, "")


def test_asking_for_the_system_hides_no_computed_default(tmp_path):
    idiom = "import platform\nplatform.system()\n@app.operation\ndef top(n: int = int('50')) -> None: ..."
    assert generate(tmp_path, idiom) == ""
    done = start(tmp_path, "top", "--help")
    assert ("default: 50" in done.stdout, done.stderr) == (True, "")


def test_nobody_is_told_to_ship_their_secrets(tmp_path):
    (tmp_path / ".env").touch()
    assert generate(tmp_path, "open('.env').close()").endswith("memory. Read it in a service.\n")


def test_a_version_is_noted(tmp_path):
    (tmp_path / "site/my_tool-1.0.dist-info").mkdir(parents=True)
    (tmp_path / "site/my_tool-1.0.dist-info/METADATA").write_text("Name: my-tool\nVersion: 1.0\n")
    site = {"PYTHONPATH": str(tmp_path / "site")}
    idiom = "from importlib.metadata import version\napp = App('tool', version=version('My-Tool'))"
    assert generate(tmp_path, idiom, **site) == ""
    done = start(tmp_path, "--version", **site)
    assert (done.stdout, done.stderr) == ("tool 1.0\n", "")
    upgraded = (tmp_path / "site/my_tool-1.0.dist-info").rename(tmp_path / "site/my_tool-2.0.dist-info")
    (upgraded / "METADATA").write_text("Name: my-tool\nVersion: 2.0\n")
    assert start(tmp_path, "--version", **site).stdout == "tool 2.0\n"


def test_a_default_from_the_home_folder_is_the_users(tmp_path):
    idiom = "@app.operation\ndef save(file: Path = Path.home() / 'x.db') -> None: ..."
    assert "from the home folder" in generate(tmp_path, idiom, HOME="/builder", USERPROFILE="/builder")
    assert not [path for path in (tmp_path / "gen").glob("*.py") if "builder" in path.read_text()]
    assert "someone" in start(tmp_path, "save", "--help", HOME="/someone", USERPROFILE="/someone").stdout


@pytest.mark.parametrize("idiom", ["import os; dict(os.environ)", "import urllib.request as u; u.getproxies()"])
def test_a_refusal_names_the_line_and_the_remedy(tmp_path, idiom):
    said = generate(tmp_path, idiom)
    assert "lists the whole environment at tool.py:7" in said and said.endswith("Do that in a service.\n")


def test_missing_metadata_is_not_taken_for_a_missing_module(tmp_path):
    (tmp_path / "tool.py").write_text("from importlib.metadata import version\nversion('tool')")
    assert "No package metadata was found for tool" in opfold("check", "tool:app", cwd=tmp_path).stderr

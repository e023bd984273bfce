import shutil
import sys

import pytest
from support import ROOT, opfold, run

SOURCE = ROOT / "examples" / "tracker" / "src"


class Tracker:
    """The tracker as a real process, with a database of its own."""

    def __init__(self, source, module, folder):
        self.command = [sys.executable, "-m", module]
        self.folder = folder
        self.env = {"PYTHONPATH": str(source), "TRACKER_DB": str(folder / "issues.db"), "TRACKER_WEBHOOK": ""}

    def __call__(self, *argv, stdin=b"", **env):
        return run(*self.command, *argv, cwd=self.folder, env=self.env | env, stdin=stdin)

    def json(self, *argv, **options):
        done = self(*argv, "--json", **options)
        assert (done.code, done.stderr) == (0, "")
        return done.json

    def numbers(self, *query):
        return [each["number"] for each in self.json("ls", *query)["issues"]]


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    source = shutil.copytree(
        SOURCE, tmp_path_factory.mktemp("tracker") / "src", ignore=shutil.ignore_patterns("_generated")
    )
    done = opfold("generate", "tracker.app:app", "--out", "tracker/_generated", cwd=source)
    assert done.code == 0, done.stderr
    return source


@pytest.fixture
def tracker(generated, tmp_path):
    """As it is installed."""
    return Tracker(generated, "tracker._generated", tmp_path)


@pytest.fixture
def from_source(tmp_path):
    return Tracker(SOURCE, "tracker", tmp_path)


@pytest.fixture
def backup():
    """`backup(n)` gives the arguments that import issues 1 to n."""
    issue = {"title": "Imported", "opened": "2026-01-01T09:00:00Z"}
    return lambda count: {"issues": [{"number": number, **issue} for number in range(1, count + 1)]}

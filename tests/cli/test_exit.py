"""A command shortens the interpreter's exit. Every clean-up that a plain script would get must still happen."""

import sys

import pytest
from support import run

SOURCE = """
from opfold import App

app = App("tool")
log = open("log.txt", "w")

class Draft:
    def __init__(self):
        self.itself = self

    def __del__(self):
        import pathlib  # which fails once the interpreter has begun to clear its modules

        pathlib.Path("draft.txt").write_text("saved")

@app.operation
def work(objects: int) -> None:
    draft = Draft()
    made = [[] for _ in range(objects)]
    log.write("never flushed")

app.run()
"""


@pytest.mark.parametrize("objects", [0, 2_000, 50_000], ids=["young", "older", "oldest"])
def test_garbage_is_finalized_and_files_are_flushed(tmp_path, objects):
    (tmp_path / "tool.py").write_text(SOURCE)
    done = run(sys.executable, "tool.py", "work", str(objects), cwd=tmp_path)
    assert (done.code, done.stderr) == (0, "")
    assert (tmp_path / "draft.txt").read_text() == "saved"
    assert (tmp_path / "log.txt").read_text() == "never flushed"

"""A command's exit cleans up all that a plain script's would.

`gc.freeze()` or `gc.disable()` at exit would save a millisecond or more. Either loses the text in `log.txt`.
"""

import sys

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
def work() -> None:
    Draft()
    log.write("never flushed")

app.run()
"""


def test_garbage_is_finalized_and_files_are_flushed(tmp_path):
    (tmp_path / "tool.py").write_text(SOURCE)
    done = run(sys.executable, "tool.py", "work", cwd=tmp_path)
    assert (done.code, done.stderr) == (0, "")
    assert (tmp_path / "draft.txt").read_text() == "saved"
    assert (tmp_path / "log.txt").read_text() == "never flushed"

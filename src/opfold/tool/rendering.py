"""The process that `isolating` starts. It is kept apart, so that neither imports what only the other needs."""

import os
import pickle
import sys
from pathlib import Path

from opfold.compiler.inputs import Watcher
from opfold.compiler.writing import render
from opfold.program.freshness import folders_of


def main(target: str, folder: str, result: str) -> None:
    del sys.argv[1:]
    sys.dont_write_bytecode = True  # only now, so that the compiler's own bytecode is cached
    top = target.partition(":")[0].partition(".")[0]
    own = [each + os.sep if Path(each).name == top else os.path.join(each, f"{top}.py") for each in folders_of(top)]
    watcher = Watcher(tuple(own))
    watcher.start()
    Path(result).write_bytes(pickle.dumps(render(target, Path(folder), watcher.reads)))
    os._exit(0)  # a thread that the app started must not keep the builder waiting

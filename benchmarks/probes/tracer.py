"""tracer.py FD SCRIPT ARGUMENT...: run a script, and answer each byte on FD with tracemalloc's size and peak.

The byte `0` also starts the count afresh. Nothing is traced until then, because tracing imports takes seconds.
"""

import os
import runpy
import sys
import threading
import tracemalloc


def answer(channel: int) -> None:
    while question := os.read(channel, 1):
        if question == b"0":
            tracemalloc.start()
            tracemalloc.clear_traces()
        os.write(channel, b"%d %d" % tracemalloc.get_traced_memory())


if __name__ == "__main__":
    threading.Thread(target=answer, args=(int(sys.argv[1]),), daemon=True).start()
    del sys.argv[:2]
    sys.path[0] = os.path.dirname(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")

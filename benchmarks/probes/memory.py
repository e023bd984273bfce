"""A stdio server's memory: resident, from /proc, and Python's heap, from tracemalloc inside the server."""

import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import Probe, Sample

from probes.child import started
from probes.messages import addition
from probes.stdio import Session, server

ADD = addition()
Heap = Callable[[bytes], list[int]]


def resident(session: Session) -> float:
    session.calls(ADD, 300)
    status = Path(f"/proc/{session.child.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) * 1024


def peak(session: Session, heap: Heap) -> float:
    """The most that was newly allocated at once, from idle to idle. A read buffer made for each message counts."""
    heap(b"0")
    session.calls(ADD)
    return heap(b"?")[1]


def growth(session: Session, heap: Heap) -> float:
    before, _ = heap(b"?")
    for _ in range(100):
        session.calls(ADD, 1000)
    return heap(b"?")[0] - before


def traced(work: Callable[[Session, Heap], float]) -> Probe:
    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        python, *arguments = server(label, "tools")
        ours, theirs = socket.socketpair()
        command = [python, str(Path(__file__).with_name("tracer.py")), str(theirs.fileno()), *arguments]

        def heap(question: bytes) -> list[int]:
            time.sleep(0.003)  # the server is still tidying up when its reply arrives
            ours.send(question)
            return [int(size) for size in ours.recv(64).split()]

        with ours, theirs, started(command, pass_fds=(theirs.fileno(),)) as child:
            session = Session(child)
            session.handshake()
            session.calls(ADD)
            heap(b"0")
            session.calls(ADD, 300)  # fills caches and free lists
            yield lambda: work(session, heap)

    return probe

"""Calls inside one Python process. Each contender has a worker of its own, so none runs on another's heap."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from environment import PYTHON, folder, module
from measure import Probe, Sample

from probes.child import started


def inprocess(figure: str, app: str, function: str, argument: Any, *, prints: str = "", returns: Any = None) -> Probe:
    """The figure, as worker.py names it, of function(argument)."""

    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        name = module(label, app)
        job = [str(folder(label)), name, function if name == app else "main", figure, argument, prints, returns]
        with started([PYTHON, str(Path(__file__).with_name("worker.py")), json.dumps(job)]) as child:
            yield lambda: float(b"".join(child.exchange(b"\n")))

    return probe

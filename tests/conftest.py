import atexit
import gc
import os
import signal
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings
from support import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A test process holds many large libraries. At the usual threshold, looking through them is a seventh of its work.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # and taking them apart at the end, after pytest's own search for leaks, takes a second

# These have files of few, long tests.
_SLOW_FOLDERS = {"clients", "codegen", "detached", "examples", "http", "serving", "shipping", "typing", "written"}


def pytest_xdist_auto_num_workers(config):
    """Two for each core, since many tests wait. Each must collect the suite, so a few chosen tests run without any."""
    if config.args_source is config.ArgsSource.ARGS or config.option.keyword or config.getoption("lf", False):
        return 0
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(2 * cores, 12)


def pytest_collection_modifyitems(config, items):
    """Workers take files in this order. Short files come last, so that no worker is left to finish alone."""
    if hasattr(config, "workerinput"):
        sizes = Counter(item.path for item in items)
        items.sort(key=lambda item: (item.path.parent.name not in _SLOW_FOLDERS, -sizes[item.path], item.path))


def _projects(folder, written):
    made = []

    def project(source):
        made.append(Project(folder, source, written))
        return made[-1]

    sys.path.insert(0, str(folder))
    yield project
    sys.path.remove(str(folder))
    for each in made:
        each.close()


@pytest.fixture(scope="module", params=["memory", "written"])
def project(request, tmp_path_factory):
    """`project(source)` gives a `support.Project`. A test that uses this runs on both kinds of generated code."""
    yield from _projects(tmp_path_factory.mktemp("project"), request.param == "written")


@pytest.fixture(scope="module")
def in_memory(tmp_path_factory):
    """`project`, for what has no written form, such as an app with mistakes."""
    yield from _projects(tmp_path_factory.mktemp("project"), False)

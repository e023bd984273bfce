import pytest
from terminal.ptys import SAMPLE


@pytest.fixture(scope="module")
def shop(project):
    return project(SAMPLE)


@pytest.fixture(scope="module")
def command(in_memory):
    """The sample as a process, for what does not depend on how its code was generated."""
    return in_memory(SAMPLE).command

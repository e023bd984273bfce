"""Our own tests, run by a Windows Python."""

import re

import pytest
from support import ROOT

pytestmark = pytest.mark.timeout(1200)


@pytest.mark.parametrize("suite", ["tests/stdio", "tests/cli"])
def test_the_suite_passes_on_windows(wine, suite):
    output = wine.python("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", suite, cwd=ROOT, timeout=1200)
    print(output)
    assert re.search(r"\d+ passed", output)

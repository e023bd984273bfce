import sys
from pathlib import Path

from support import ROOT, run


def test_user_code_passes_mypy_strict():
    sample = Path(__file__).with_name("sample.py")
    # As for an installed package, only the user's own file is reported on.
    options = ["--strict", "--follow-imports=silent", "--cache-dir", ROOT / ".cache" / "mypy-sample"]
    ran = run(sys.executable, "-m", "mypy", *options, sample, cwd=sample.parent)
    assert ran.code == 0, ran.stdout + ran.stderr

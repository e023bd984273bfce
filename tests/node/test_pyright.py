import json
import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, run

FOLDER = ROOT / ".cache" / "pyright"
PYRIGHT = FOLDER / "node_modules" / "pyright" / "index.js"


def test_user_code_passes_pyright_strict(tmp_path):
    node, npm = shutil.which("node"), shutil.which("npm")
    if not (node and npm):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Node.js and npm")
    if not PYRIGHT.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        subprocess.run([npm, "install", "--prefix", FOLDER, "--no-audit", "--no-package-lock", "pyright@1"], check=True)
    shutil.copy(ROOT / "tests" / "typing" / "sample.py", tmp_path)
    settings = {"typeCheckingMode": "strict", "reportUnnecessaryTypeIgnoreComment": "error"}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    ran = run(node, PYRIGHT, "--pythonpath", sys.executable, cwd=tmp_path)
    assert ran.code == 0, ran.stdout + ran.stderr

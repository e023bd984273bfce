"""What a build needs, checked before it starts."""

import shutil
import sys
from importlib.util import find_spec

from opfold.runtime.errors import Unavailable

_HTTP = {"uvicorn": "uvicorn", "httptools": "httptools", "jwt": "pyjwt[crypto]", "cryptography": "pyjwt[crypto]"}


def check_tools() -> None:
    _need({"PyInstaller": "pyinstaller"}, "Building")
    if sys.platform == "linux":
        for program, package in (("objdump", "binutils"), ("ldd", "libc-bin")):
            if not shutil.which(program):
                cure = f"Install it: on Debian or Ubuntu, `sudo apt install {package}`."
                raise Unavailable(f"Building needs the program {program}, which is not on PATH.", cure)


def http_modules() -> list[str]:
    _need(_HTTP, "--http")
    return [*_HTTP, *filter(find_spec, ["uvloop"])]


def _need(distributions: dict[str, str], purpose: str) -> None:
    if missing := sorted({name for module, name in distributions.items() if not find_spec(module)}):
        names = " ".join(f'"{name}"' for name in missing)
        cure = f"Run `pip install {names}` in the environment of {sys.executable}."
        raise Unavailable(f"{purpose} needs {' and '.join(missing)}, which this Python does not have.", cure)

"""The start of an executable. This runs inside it, before the app."""

from __future__ import annotations

import os
import sys

TRIAL = "__trial"
_OWNED = "_OPFOLD_UNPACKED"


def start(package: str, default: list[str], one_file: bool) -> int:
    """Run the written `package`, with the arguments `default` if it was given none."""
    home: str = sys._MEIPASS  # type: ignore[attr-defined]
    _keep_libraries_private(home)
    # A worker that an operation starts from this same executable can share its folder, and has no outer process.
    if one_file and os.environ.get(_OWNED) != home:
        from opfold.shipping.outer import follow

        os.environ[_OWNED] = home
        follow(home)
    if "multiprocessing" in sys.modules:  # PyInstaller imports it whenever it is packed
        sys.modules["multiprocessing"].freeze_support()
    __import__(package)
    if sys.argv[1:] == [TRIAL]:
        from opfold.shipping.rehearsal import rehearse

        return rehearse(package)
    sys.argv[1:] = sys.argv[1:] or default
    code: int = sys.modules[package].main()
    return code


def _keep_libraries_private(home: str) -> None:
    """PyInstaller puts our libraries first in a search path that every child process would inherit."""
    if sys.platform == "win32":
        import ctypes

        os.add_dll_directory(home)  # which is not inherited
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    elif sys.platform != "darwin":
        # This process keeps its path, which the loader read when it started.
        original = os.environ.pop("LD_LIBRARY_PATH_ORIG", None)
        if original is None:
            os.environ.pop("LD_LIBRARY_PATH", None)
        else:
            os.environ["LD_LIBRARY_PATH"] = original
        os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # so a child that is this executable sets its own

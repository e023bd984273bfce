"""A real Windows Python under Wine, set up in .cache/wine when it is not there."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from shipping.kit import CACHE, need, succeed
from support import ROOT

HOME = CACHE / "wine"
PYTHON = HOME / "python"
VERSION = "3.11"  # later ones copy files with CopyFile2, which Wine 8 lacks
SETTINGS = {
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    "WINEPREFIX": str(HOME / "prefix"),
    # No downloads, menus or crash dialogs; and Wine's WMI crashes `platform.system()`.
    # Microsoft's C runtime, which comes with this Python, is preferred to Wine's, which has no SIGBREAK.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe,wbemprox=;ucrtbase=n,b",
    "LC_ALL": "C.UTF-8",
    "LOCPATH": str(HOME / "locales"),
}
_HOLD_DESKTOP = "import ctypes, sys; ctypes.windll.user32.GetDesktopWindow(); sys.stdin.read()"


class Wine:
    """Python is on the PATH only where a test asks for it, with `env=wine.with_python`."""

    @staticmethod
    def path(path):
        return "Z:" + str(path).replace("/", "\\")

    def __init__(self):
        self.command = ["wine", str(PYTHON / "python.exe")]
        self.with_python = {"WINEPATH": f"{self.path(PYTHON)};{self.path(PYTHON / 'Library' / 'bin')}"}

    def python(self, *arguments, **options):
        return succeed(*self.command, *arguments, env=self.with_python, **options)


def _install_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    # Not the official Python client: its pydantic needs a library that Wine 8 lacks.
    for_tests = [each for each in project["dependency-groups"]["test"] if each.startswith(("pytest", "hypothesis"))]
    packages = [*project["project"]["dependencies"], *project["project"]["optional-dependencies"]["build"], *for_tests]
    stamp, wanted = HOME / "installed", repr((VERSION, packages, ROOT))
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(PYTHON, ignore_errors=True)
    conda = [need("micromamba"), "create", "-y", "-p", PYTHON, "--platform", "win-64", "-c", "conda-forge"]
    succeed(*conda, f"python={VERSION}")
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # made for a Linux layout, and to Windows it is the same as Lib
    site = PYTHON / "Lib" / "site-packages"
    platform = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", VERSION, "--only-binary", ":all:"]
    succeed(
        sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, "--target", site, *platform, *packages
    )
    (site / "opfold.pth").write_text(Wine.path(ROOT / "src"))
    stamp.write_text(wanted)


def _install_locales():
    """Wine takes its code page from the locale's name, but reads Japanese file names only if the locale exists."""
    for name in ("C.UTF-8", "ja_JP.UTF-8"):
        shutil.copytree("/usr/lib/locale/C.utf8", HOME / "locales" / name, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def wine():
    need("wine")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SETTINGS.items():
            patch.setenv(name, value)
        patch.delenv("WINEPATH", raising=False)
        _install_locales()
        _install_python()
        os.makedirs(SETTINGS["WINEPREFIX"], exist_ok=True)
        # Wine's background processes outlive the command that starts them, and would hold its pipes open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["wineserver", "--persistent=600"], **quiet)
        try:
            subprocess.run(["wine", "wineboot", "--init"], check=True, **quiet)
            subprocess.run(["wine", "winecfg", "-v", "win10"], check=True, **quiet)
            # So would the desktop's, which starts with the first window: an executable has a hidden one.
            wine = Wine()
            desktop = [*wine.command, "-c", _HOLD_DESKTOP]
            with subprocess.Popen(desktop, env=os.environ | wine.with_python, **quiet | {"stdin": subprocess.PIPE}):
                yield wine
        finally:
            subprocess.run(["wineserver", "--kill"], **quiet)  # this prefix's alone

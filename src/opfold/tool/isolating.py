"""Rendering an app in a process of its own, where its import sees nothing of the builder's environment."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from opfold.compiler.package import Package

# What Python and a library need in order to load. The app itself finds even these unset.
_KEPT = {"PATH", "HOME", "LANG", "TMPDIR", "TEMP", "TMP", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "CONDA_PREFIX"}
_KEPT |= {"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"}
_KEPT_STARTS = ("PYTHON", "LC_", "WINE")
_CHILD = "import sys; sys.path[:] = sys.argv[4:]; from opfold.tool.rendering import main; main(*sys.argv[1:4])"


def render_apart(
    target: str, folder: Path, path: Sequence[str], is_shipped: Callable[[Path], bool] = lambda file: True
) -> Package | None:
    """`path` is the child's `sys.path`. None if the app cannot be imported there, or has a mistake."""
    kept = {name: value for name, value in os.environ.items() if name in _KEPT or name.startswith(_KEPT_STARTS)}
    with TemporaryDirectory(prefix="opfold-") as temporary:
        result = Path(temporary, "package")
        command = [sys.executable, "-P", "-c", _CHILD, target, str(folder), str(result), *path]
        silent = subprocess.DEVNULL
        subprocess.run(command, env=kept, stdin=silent, stdout=silent, stderr=silent)
        if not result.exists():
            return None
        package: Package = pickle.loads(result.read_bytes())
    for file in package.contents:
        if not is_shipped(file):
            from opfold.compiler.noting import unshipped

            return Package.without_code(target, folder, *unshipped(file).args)
    return package


def generate(target: str, folder: Path, is_shipped: Callable[[Path], bool] = lambda file: True) -> Package:
    """If the child fails, the app is imported here, so that its own error is the one that is raised."""
    package = render_apart(target, folder, sys.path, is_shipped)
    if package is None:
        from opfold.compiler.writing import verify

        verify(target, folder)
        instead = "Read them in a service, or as Env parameters."
        return Package.without_code(target, folder, "fails without this environment's variables", instead)
    return package

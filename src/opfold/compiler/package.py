"""The files of a written package, and putting them on disk."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opfold.compiler.codegen.package import MARK, index_module, main_module
from opfold.errors import OperationError
from opfold.program import FORMAT


@dataclass
class Package:
    folder: Path
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what will be slower than it could be, and why
    contents: list[Path] = field(default_factory=list)  # the files, other than modules, that the app's import read
    modules: list[Path] = field(default_factory=list)  # the author's own that it ran
    tables: dict[str, Any] = field(default_factory=dict)  # ABOUT, CATALOG, VARIABLES and the served TOOLS

    @classmethod
    def without_code(cls, target: str, folder: Path, reason: str, instead: str = "") -> "Package":
        """A package that only starts the app. `reason` has the app's import as its subject. `instead` is advice."""
        index = index_module(target, {"FORMAT": FORMAT, "APP": target})
        note = f"importing {target} {reason}, so nothing made from it is written. Every run generates in memory."
        return cls(folder, {"__init__.py": index, "__main__.py": main_module(target)}, [f"{note} {instead}".strip()])

    def _ours(self) -> dict[str, str]:
        """The files that we wrote before."""
        found = {}
        for path in self.folder.glob("*.py"):
            text = path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
            if text.startswith(MARK):
                found[path.name] = text
        return found

    def differences(self) -> list[str]:
        """The names of the files that `write` would change, add or remove."""
        ours = self._ours()
        return sorted(name for name in self.files.keys() | ours.keys() if self.files.get(name) != ours.get(name))

    def write(self) -> list[str]:
        ours, changed = self._ours(), self.differences()
        if foreign := [name for name in changed if name not in ours and os.path.lexists(self.folder / name)]:
            cause = f"{self.folder / foreign[0]} was not written by Opfold, so nothing was changed."
            raise OperationError(cause, "Give --out a folder of its own.")
        self.folder.mkdir(parents=True, exist_ok=True)
        # The index holds the fingerprints and goes last, so that a write that is cut short is seen as stale.
        for name in sorted(changed, key=lambda name: name == "__init__.py"):
            path = self.folder / name
            if name in self.files:
                temporary = path.with_name(f".{name}.{os.getpid()}")
                temporary.write_bytes(self.files[name].encode())
                temporary.replace(path)
            else:
                path.unlink()
            # Python trusts bytecode by the source's size and the second that it changed in.
            for cached in (self.folder / "__pycache__").glob(f"{path.stem}.*.pyc"):
                cached.unlink(missing_ok=True)
        return changed

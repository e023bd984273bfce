"""From what an app's import read to the table that `program.freshness` checks."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from opfold.compiler.inputs import Reads
from opfold.compiler.sources import is_installed
from opfold.program.freshness import folders_of, has_module, metadata_folder, read

if TYPE_CHECKING:
    from opfold.program.freshness import Inputs, Reading

_DEVICES = (os.devnull, "/dev/urandom", "/dev/random")


class Unwritable(Exception):
    """Nothing that the import made may be written. Its two texts are those of `Package.without_code`."""


@dataclass
class Noted:
    inputs: "Inputs | None"  # None if a run could not tell whether they have changed
    reason: str = ""  # why not
    contents: list[Path] = field(default_factory=list)  # the files that were read, which must be shipped


def note(reads: Reads, tops: Iterable[str], package: Path) -> Noted:
    """`tops` are the author's top-level modules. Raises Unwritable."""
    if reads.opaque:
        raise Unwritable(reads.opaque, "Do that in a service.")
    if reads.outside:
        raise unshipped(Path(min(reads.outside)))
    folders = [(top, Path(folder).resolve()) for top in tops for folder in folders_of(top)]
    folders.sort(key=lambda each: -len(each[1].parts))
    files: dict[Reading, dict[str, dict[str, str | None]]] = {}
    inputs: Inputs = {"variables": sorted(reads.variables | reads.home), "files": files}
    optional = [name for name, may_miss in sorted(reads.imports.items()) if may_miss or name not in sys.modules]
    if optional:
        inputs["modules"] = {name: has_module(name) for name in optional}
    if reads.asks_platform:
        inputs["platform"] = sys.platform
    noted = Noted(inputs)
    installed = {name: metadata_folder(name) for name in sorted(reads.versions)}
    if installed:
        inputs["installed"] = installed
    if reads.lists_packages or not all(each.endswith(".dist-info") for each in installed.values()):
        noted.reason = "asks which packages are installed"
    zones = getattr(sys.modules.get("zoneinfo"), "TZPATH", ())  # it opens them from native code
    for reading, given in sorted(reads.files):
        if given in _DEVICES or given.startswith(zones):
            continue
        path = Path(given).resolve()
        homes = [(top, path.relative_to(folder)) for top, folder in folders if path.is_relative_to(folder)][:1]
        if path.is_relative_to(package) or (not homes and is_installed(str(path))):
            continue
        if reading == "content" and not path.is_file():
            reading = "kind"
        if reading != "kind" and path.exists():
            if not homes or any(part.startswith(".") for part in homes[0][1].parts):
                raise unshipped(path)
            if reading == "content":
                noted.contents.append(path)
        if not os.path.isabs(given):
            homes = [("", Path(given))]
        elif reads.asks_working_folder and path.is_relative_to(Path.cwd()):
            homes.append(("", path.relative_to(Path.cwd())))  # it may have been named from either
        if not homes:
            noted.reason = f"looks for {path.name or path} outside the app's folder"
        for top, name in homes:
            files.setdefault(reading, {}).setdefault(top, {})[name.as_posix()] = read(reading, given, package.name)
    if noted.reason:
        noted.inputs = None
    return noted


def unshipped(path: Path) -> Unwritable:
    may_ship = not path.name.startswith(".")  # a `.env` holds secrets
    instead = "Ship it in your package, or read it in a service." if may_ship else "Read it in a service."
    return Unwritable(f"reads {path.name}, which is not shipped with the app", instead)

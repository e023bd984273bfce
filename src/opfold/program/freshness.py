"""Whether all that an app's import read when its package was written is still the same. Imports nothing of the app."""

import os
import sys
from _imp import source_hash  # the hash of checked .pyc files; zlib or hashlib would have to be loaded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal, NotRequired, TypedDict

    Reading = Literal["content", "names", "kind"]

    Files = Mapping[str, Mapping[str, str | None]]
    """What was read, by top-level module and by path from that module's folder. The module "" is the working folder."""

    class Inputs(TypedDict):
        variables: list[str]  # each was unset
        files: Mapping[Reading, Files]
        modules: NotRequired[Mapping[str, bool]]  # those that it can do without, and whether each was there
        installed: NotRequired[Mapping[str, str]]  # what `metadata_folder` gave, for each version that it asks for
        platform: NotRequired[str]  # if it asks


_FIRST_READ = 1 << 16
_BINARY = getattr(os, "O_BINARY", 0)


def fingerprint(path: str) -> str | None:
    """By content and whatever the line endings, so that it survives a checkout and an install."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _BINARY)
        try:
            content = os.read(descriptor, _FIRST_READ)
            if len(content) == _FIRST_READ:
                content += b"".join(iter(lambda: os.read(descriptor, 1 << 24), b""))
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return source_hash(0, content.replace(b"\r\n", b"\n") if b"\r" in content else content).hex()


def read(reading: "Reading", path: str, package: str) -> str | None:
    """None for what is not there. `package` is the written package's own name, which no folder's names include."""
    if reading == "content":
        return fingerprint(path)
    if not os.path.isdir(path):
        return "file" if os.path.exists(path) else None
    if reading == "kind":
        return "folder"
    names = sorted(name for name in os.listdir(path) if name not in ("__pycache__", package))
    return source_hash(0, ascii(names).encode()).hex()


def folders_of(top: str) -> list[str]:
    """The folders that a top-level module's files are named from, found without importing it."""
    if not top:
        return [os.curdir]
    spec = getattr(sys.modules.get(top), "__spec__", None)
    for finder in sys.meta_path:
        spec = spec or finder.find_spec(top, None)
    if spec is None:
        return []
    return list(spec.submodule_search_locations or ()) or [os.path.dirname(spec.origin or "")]


def changed_file(files: "Files", reading: "Reading" = "content", package: str = "") -> str | None:
    for top, known in files.items():
        folders = folders_of(top)
        for name, was in known.items():
            for folder in folders:  # a namespace package has several
                if read(reading, f"{folder}/{name}", package) == was:
                    break
            else:
                return name if name.partition(".")[0] == top else f"{top}/{name}"
    return None


class WatchedFiles:
    """Files that a server checks for each list. They are read again only if the system says that one was touched."""

    def __init__(self, files: "Files") -> None:
        self._files = files
        self._paths = [f"{folder}/{name}" for top in files for folder in folders_of(top) for name in files[top]]
        self._stamps: object = None
        self._changed: str | None = None

    def changed(self) -> str | None:
        if (stamps := list(map(_stamp, self._paths))) != self._stamps:
            self._changed = changed_file(self._files)
            self._stamps = stamps
        return self._changed


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def has_module(name: str) -> bool:
    top, *rest = name.split(".")
    paths = [os.path.join(folder, *rest) for folder in folders_of(top)]
    return any(not rest or os.path.isdir(path) or os.path.isfile(f"{path}.py") for path in paths)


def metadata_folder(distribution: str) -> str:
    """The name, such as "demo-1.2.dist-info", or "" for none. `importlib.metadata` takes longer to load than help."""
    wanted = distribution.lower().replace("-", "_").replace(".", "_")
    for folder in sys.path:
        try:
            names = os.listdir(folder or os.curdir)
        except OSError:
            continue
        for name in names:
            stem, _, suffix = name.lower().rpartition(".")
            if suffix in ("dist-info", "egg-info") and stem.partition("-")[0].replace(".", "_") == wanted:
                return name
    return ""


def is_machine_unchanged(inputs: "Inputs", package: str) -> bool:
    """Checks all but the variables, which the import itself may set."""
    return (
        inputs.get("platform", sys.platform) == sys.platform
        and all(has_module(name) == was for name, was in inputs.get("modules", {}).items())
        and all(metadata_folder(name) == was for name, was in inputs.get("installed", {}).items())
        and not any(changed_file(files, reading, package) for reading, files in inputs["files"].items())
    )

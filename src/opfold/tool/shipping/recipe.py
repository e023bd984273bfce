"""What a PyInstaller spec file does. This runs in PyInstaller's process."""

import os
import py_compile
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from PyInstaller.archive.writers import ZlibArchiveWriter
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.compat import PY3_BASE_MODULES
from PyInstaller.depend.bindepend import resolve_library_path
from PyInstaller.loader import pyimod03_ctypes

from opfold.tool.shipping import hooks, launcher
from opfold.tool.shipping.contents import write_name_and_version
from opfold.tool.shipping.launcher.leftovers import CLAIM
from opfold.tool.shipping.packing import pack
from opfold.tool.shipping.plan import FOLDER_FORM, SUFFIX, BuildPlan
from opfold.tool.shipping.reach import write_hooks

Files = list[tuple[str, str, str]]
"""A place in the executable, a source, and PyInstaller's name for its kind."""

_START = "import sys\nfrom opfold.tool.shipping.frozen import start\nsys.exit(start({!a}, {!a}, {!a}))\n"
_LAUNCHER = "_opfold_launcher"
_LAUNCH = f"import sys\nfrom {_LAUNCHER}.main import Payload, launch\nsys.exit(launch(Payload(**{{!a}})))\n"
_CTYPES = "pyimod03_ctypes"
_SMALL = 15_000_000  # bytes
_BOOTSTRAP = ["struct", "warnings", "zlib"]  # what PyInstaller's own start-up imports


def assemble(folder: str) -> None:
    work = Path(folder)
    plan = BuildPlan.read(work)
    # Or every import would inflate its module. One file and a bundle compress the whole folder in any case.
    ZlibArchiveWriter._COMPRESSION_LEVEL = 0
    program = _make_folder(plan, work)
    if plan.one_file:
        _make_one_file(program, work)


def _make_folder(plan: BuildPlan, work: Path) -> Path:
    script = work / "code" / "_opfold_start.py"
    script.write_text(_START.format(plan.package, plan.default, []), "ascii")
    write_hooks(work / "hooks", plan.libraries)
    found = Analysis(
        [str(script)],
        pathex=[path for path in plan.paths if path not in sys.path],
        binaries=[(path, ".") for path in _loaded_late()],
        hiddenimports=[*_BOOTSTRAP, *plan.modules],
        hookspath=[str(work / "hooks")],
        optimize=0,  # docstrings are help
    )
    # The run-time hooks go in as modules, for hooks.py to import.
    *run_time_hooks, start = found.scripts
    later = [(name, source, "PYMODULE") for name, source, _ in run_time_hooks]
    later.append((hooks.CTYPES, pyimod03_ctypes.__file__, "PYMODULE"))
    script.write_text(_START.format(plan.package, plan.default, [name for name, _, _ in later]), "ascii")
    modules = _without_ctypes_hook(PYZ(found.pure, later), work)
    data = [(place, source, "DATA") for place, source in plan.data.items()]
    program = EXE(modules, [start], exclude_binaries=True, name=plan.name)
    made = COLLECT(program, _files(found, work), _versions(found, work), data, name=FOLDER_FORM)
    return Path(made.name, plan.name + SUFFIX)


def _make_one_file(program: Path, work: Path) -> None:
    code = work / "launcher"
    shutil.copytree(launcher.__path__[0], code / _LAUNCHER, ignore=shutil.ignore_patterns("__pycache__"))
    script = code / "_opfold_launch.py"
    script.write_text(_LAUNCH.format({}), "ascii")
    needed = _needed_by_launcher(code)
    unwanted = sys.stdlib_module_names - {name.partition(".")[0] for name in (*needed, *PY3_BASE_MODULES)}
    found = Analysis([str(script)], hiddenimports=[*_BOOTSTRAP], excludes=sorted(unwanted), optimize=0)
    files = [
        (place, _trimmed(source, needed, code / place) if place == "base_library.zip" else source, kind)
        for place, source, kind in _files(found, work)
    ]
    own = {place: source for place, source, kind in files if kind != "SYMLINK"}
    payload = pack(program, own, work / "payload")
    script.write_text(_LAUNCH.format(vars(payload)), "ascii")
    (work / CLAIM).touch(0o700)  # PyInstaller unpacks programs first, and by name
    more = [
        (CLAIM, str(work / CLAIM), "DATA"),
        ("payload", str(work / "payload"), "PKG"),  # a kind that PyInstaller does not unpack
        ("X utf8", "", "OPTION"),  # so it needs no codec for the user's locale
    ]
    # Inflating Python's library is a third of every start. Leaving it as it is costs 4 MB, which a small file feels.
    compressed = {"BINARY": (work / "payload").stat().st_size < _SMALL}
    EXE(_without_ctypes_hook(PYZ(found.pure), work), found.scripts, files, more, name=program.name, cdict=compressed)


def _needed_by_launcher(code: Path) -> set[str]:
    """What it and PyInstaller's own start-up import, which differs between systems and versions of Python."""
    imports = f"import {', '.join(_BOOTSTRAP)}, {_LAUNCHER}.main"
    probe = f"import sys; sys.path.append(sys.argv[1]); {imports}; print(*sys.modules)"
    command = [sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", probe, str(code)]
    loaded = subprocess.run(command, input=b"", capture_output=True, check=True).stdout.decode().split()
    return set(loaded)


def _trimmed(library: str, modules: set[str], copy: Path) -> str:
    """PyInstaller's zip file of basic modules is mostly codecs."""
    with ZipFile(library) as whole, ZipFile(copy, "w") as trimmed:
        for member in whole.infolist():
            if member.filename.removesuffix(".pyc").removesuffix("/__init__").replace("/", ".") in modules:
                trimmed.writestr(member, whole.read(member))
    return str(copy)


def _without_ctypes_hook(modules: Any, work: Path) -> Any:
    """PyInstaller's start-up calls this one by name, and it imports ctypes. A stand-in does nothing."""
    source = work / f"{_CTYPES}.py"
    source.write_text("def install(): pass\n", "ascii")
    stand_in = py_compile.compile(str(source), f"{source}c", doraise=True)
    modules.dependencies = [
        (name, stand_in if name == _CTYPES else path, kind)
        for name, path, kind in modules.dependencies
        if kind != "EXTENSION"  # the analysis gives these too, and its copies are stripped
    ]
    return modules


def _files(found: Any, work: Path) -> Files:
    binaries = [(place, _stripped(source, work / "stripped" / place), kind) for place, source, kind in found.binaries]
    # An installer notes there the builder's path to the package, or its URL.
    return [*binaries, *(each for each in found.datas if not each[0].endswith(f".dist-info{os.sep}direct_url.json"))]


def _versions(found: Any, work: Path) -> Files:
    """PyInstaller takes a package's metadata only where a literal names it, and libraries compute such names."""
    inside = {os.path.normcase(source) for _, source, _ in (*found.pure, *found.binaries) if source}
    taken = {Path(place).parts[0].lower() for place, _, _ in found.datas}
    files = []
    for installed in distributions():
        if any(os.path.normcase(file.locate()) in inside for file in installed.files or ()):
            file = write_name_and_version(installed, work / "versions")
            if file.parent.name.lower() not in taken:
                files.append((os.path.join(file.parent.name, file.name), str(file), "DATA"))
    return files


def _loaded_late() -> list[str]:
    """glibc loads this library to end a thread that wakes while Python exits, and aborts if it is missing."""
    found = resolve_library_path("libgcc_s.so.1") if sys.platform == "linux" else None
    return [found] if found else []


def _stripped(source: str, copy: Path) -> str:
    """A Linux Python is often two-thirds debug information.

    Wheels are left alone: `strip` corrupts libraries that auditwheel has patched.
    """
    path = Path(source)
    if sys.platform != "linux" or {"site-packages", "dist-packages"} & set(path.parts) or not shutil.which("strip"):
        return source
    if not path.is_absolute() or b".debug_info" not in path.read_bytes():  # a link's source is relative
        return source
    copy.parent.mkdir(parents=True, exist_ok=True)
    return source if subprocess.call(["strip", "--strip-unneeded", "-o", copy, source]) else str(copy)

"""`opfold build`: from an app to an executable or a bundle that has been tried."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from opfold.compiler.package import Package
from opfold.compiler.writing import verify
from opfold.errors import OperationError, UsageError
from opfold.launching import find_app
from opfold.program import SERVE, Program
from opfold.tool.isolating import generate
from opfold.tool.shipping import contents, portable, prerequisites
from opfold.tool.shipping.bundle import ServerLaunch, semantic_version, write_bundle
from opfold.tool.shipping.frozen import TRIAL
from opfold.tool.shipping.hooks import LIBRARIES
from opfold.tool.shipping.needs import Needs
from opfold.tool.shipping.plan import FOLDER_FORM, SUFFIX, BuildPlan
from opfold.tool.shipping.trial import try_out

_PACKAGE = "_opfold_app"
_SPEC = "from opfold.tool.shipping.recipe import assemble\nassemble(SPECPATH)\n"


@dataclass(frozen=True)
class Options:
    out: Path
    folder: bool = False
    serve: bool = False
    mcpb: bool = False
    http: bool = False
    data: Sequence[str] = ()
    hidden_imports: Sequence[str] = ()
    portable: bool = False


@dataclass(frozen=True)
class _WrittenApp:
    """An app whose code has been written, and what must go with it."""

    name: str
    program: Program
    package: Package
    own: list[str]  # its top-level modules
    modules: list[str]  # those that no import statement may name
    data: dict[str, str]

    @property
    def on_stdio(self) -> list[str]:
        serve, about = _serve_command(self.program), self.program.about
        may_use_http = about["serve"].get("http") or about["config"]  # a user's config file can ask for it
        return [*serve, "--no-http"] if serve and may_use_http else serve


def build(target: str, options: Options) -> list[Path]:
    """Gives what it wrote. Nothing in `options.out` changes unless the result passes its trial."""
    if not options.portable:
        prerequisites.check_tools()
    elif not options.mcpb:
        raise UsageError("--portable is a kind of bundle.", "Add --mcpb.")
    elif flag := next((name for name in ("folder", "serve", "http") if getattr(options, name)), None):
        raise UsageError(f"--{flag} is for an executable, and --portable makes none.", "Build the two apart.")
    with TemporaryDirectory(prefix="opfold-build-", ignore_cleanup_errors=True) as temporary:
        work = Path(temporary)
        _step("Generating the code")
        app = _write(target, options, work)
        return (_build_portable if options.portable else _build_executable)(app, options, work)


def _build_executable(app: _WrittenApp, options: Options, work: Path) -> list[Path]:
    plan, file = _plan(app, options), app.name + SUFFIX
    _check_replaceable(options.out / (app.name if options.folder else file), file)
    with _staging(options.out) as staging:
        _step("Packing it with Python, which can take a minute")
        _run_pyinstaller(plan, work, staging)
        root = staging / ".bundle"
        (root / "server").mkdir(parents=True)
        folder = (staging / FOLDER_FORM).rename(root / "server" / app.name)
        made = [folder if options.folder else staging / file]
        if options.mcpb:
            _step("Writing the bundle")
            made.append(staging / f"{app.name}.mcpb")
            server = ServerLaunch(f"server/{app.name}/{file}", app.on_stdio)
            write_bundle(made[-1], root, server, app.program, app.package.tables)
        _step("Trying the executable")
        executable = str(folder / file if options.folder else staging / file)
        try_out([executable, TRIAL], app.on_stdio and [executable, *app.on_stdio], app.program, staging / ".cache")
        return [_replace(options.out / path.name, path) for path in made]


def _build_portable(app: _WrittenApp, options: Options, work: Path) -> list[Path]:
    _step("Writing the bundle")
    root, needs = work / "bundle", Needs(app.own, app.modules, options.hidden_imports)
    portable.write_tree(root, app.package, needs, app.data)
    with _staging(options.out) as staging:
        bundle = staging / f"{app.name}.mcpb"
        server = ServerLaunch(portable.ENTRY_POINT, app.on_stdio, portable.PYTHON)
        write_bundle(bundle, root, server, app.program, app.package.tables)
        _step("Trying it with this Python")
        load, start = portable.trial_commands(root, app.package)
        try_out(load, [*start, *app.on_stdio], app.program, staging / ".cache")
        print(f"note: the client's uv will install {' and '.join(needs.requirements)}", file=sys.stderr)
        return [_replace(options.out / bundle.name, bundle)]


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """Built beside its destination, a file gets there by a rename, and can run where /tmp is noexec."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".opfold-", dir=out, ignore_cleanup_errors=True) as folder:
            yield Path(folder).absolute()
    except OSError as error:
        hint = "If a client is running the earlier build, close it." if error.filename2 else None
        raise OperationError(f"Cannot write {error.filename2 or out}: {error.strerror}.", hint) from None


def _step(text: str) -> None:
    print(f"{text} ...", file=sys.stderr, flush=True)


def _serve_command(program: Program) -> list[str]:
    return next((command.split() for command, id in program.commands().items() if id == SERVE), [])


def _write(target: str, options: Options, work: Path) -> _WrittenApp:
    before = set(sys.modules)
    folder = work / "code" / _PACKAGE
    registry = verify(target, folder)
    imported = sys.modules.keys() - before
    program = find_app(target)._load()
    serve = _serve_command(program)
    if (options.serve or options.mcpb) and not serve:
        flag = "--serve" if options.serve else "--mcpb"
        raise UsageError(f"{flag} needs `mcp serve`, which this app has removed.", "See App(builtins=...).")
    if options.mcpb:
        semantic_version(program.about["version"])  # which refuses a bad one before the long part

    defining = [target.partition(":")[0], *(apps[-1]._origin.module for apps in registry.contexts)]
    own = list(dict.fromkeys(module.partition(".")[0] for module in defining))
    data = contents.data_files(options.data, contents.import_roots(own))
    package = generate(target, folder, {Path(file).resolve() for file in data.values()}.__contains__)
    package.write()
    for note in package.notes:
        print(f"note: {note}", file=sys.stderr)

    modules = [*contents.app_modules(imported.union(defining), own), *contents.named_modules(options.hidden_imports)]
    name = file_name(package.tables.get("ABOUT", program.about)["name"])
    return _WrittenApp(name, program, package, own, modules, data)


def _plan(app: _WrittenApp, options: Options) -> BuildPlan:
    serve = app.program.about["serve"]
    has_http = options.http or bool(serve.get("http"))
    written = (f"{_PACKAGE}.{file[:-3]}" for file in app.package.files if file != "__main__.py")
    modules = [
        *(name.removesuffix(".__init__") for name in written),
        *contents.opfold_modules(),
        *app.modules,
        *(prerequisites.http_modules() if has_http else ()),
    ]
    libraries = [*LIBRARIES, *prerequisites.store_libraries(bool(serve.get("state_url")), has_http)]
    roots = contents.import_roots(app.own)
    paths = [os.path.abspath(str(path)) for path in (app.package.folder.parent, *sys.path, *roots)]
    default = _serve_command(app.program) * options.serve
    return BuildPlan(app.name, not options.folder, _PACKAGE, default, paths, modules, libraries, app.data)


def file_name(app_name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", app_name).strip(".-") or "app"


def _run_pyinstaller(plan: BuildPlan, work: Path, into: Path) -> None:
    plan.save(work)
    (work / "app.spec").write_text(_SPEC, "ascii")
    command = [sys.executable, "-P", "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN"]
    command += ["--distpath", str(into), "--workpath", str(work / "build"), str(work / "app.spec")]
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(command, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment)
    said = done.stdout.decode(errors="replace").splitlines()
    if done.returncode:
        raise OperationError("\n".join(["PyInstaller failed:", *said[-20:]]))
    # The executable would pass its trial here, where the library is installed, and fail elsewhere.
    for line in said:
        if "Library not found" in line:
            print(f"warning: {line.partition('WARNING: ')[2]}", file=sys.stderr)


def _check_replaceable(path: Path, file: str) -> None:
    """A folder is replaced only if it holds an earlier build and nothing else."""
    if path.is_dir() and (foreign := sorted({each.name for each in path.iterdir()} - {file, "_internal"})):
        raise UsageError(f"{path} would be replaced, and it holds {foreign[0]}.", "Move that, or give another --out.")


def _replace(path: Path, new: Path) -> Path:
    if os.path.lexists(path) and (path.is_dir() or new.is_dir()):
        path.rename(new.with_name(".previous"))
    new.replace(path)
    return path

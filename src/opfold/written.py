"""The program in a package that `opfold generate` wrote, and the check that its sources have not changed."""

import os
import sys
from _imp import source_hash  # the hash of checked .pyc files; zlib or hashlib would have to be loaded

from opfold.definition import to_import, waiting_for_app
from opfold.runtime import FORMAT, Compiled, Program
from opfold.runtime.errors import DefinitionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from opfold.cli import CommandLine
    from opfold.runtime import Data
    from opfold.runtime.asking import Form
    from opfold.runtime.services import Provider
    from opfold.runtime.shared import Shared

_FIRST_READ = 1 << 16
_BINARY = getattr(os, "O_BINARY", 0)
_opened: dict[str, Program] = {}
_command_lines: "dict[str, CommandLine]" = {}


# Written packages of every format call these two, so their signatures never change.


def run(package: str, argv: "Sequence[str] | None") -> int:
    if package not in _command_lines:
        from opfold.cli import CommandLine

        try:
            _command_lines[package] = CommandLine(open_package(package, sys.argv[1:] if argv is None else argv))
        except DefinitionError as error:
            print(error, file=sys.stderr)
            return 1
    return _command_lines[package].run(argv)


def asgi_app(package: str, settings: "Mapping[str, Any]") -> "Any":
    from opfold.mcp.http import application

    return application(open_package(package), settings)


def open_package(package: str, argv: "Sequence[str] | None" = None) -> Program:
    """The written program, or if that is stale, the app itself."""
    if package not in _opened:
        tables = sys.modules[package]
        reason = _staleness(tables)
        _opened[package] = Written(tables) if reason is None else _fall_back(tables, reason, argv)
    return _opened[package]


def _staleness(tables: "Any") -> str | None:
    if tables.FORMAT != FORMAT:
        return "it was written by another version of Opfold"
    return None if getattr(sys, "frozen", False) else changed_source(tables.SOURCES)


def _fall_back(tables: "Any", reason: str, argv: "Sequence[str] | None" = None) -> Program:
    from opfold.analysis import Mistake
    from opfold.loader.quietly import load_app

    start = f"opfold: {tables.__name__} is out of date ({reason})"
    print(f"{start}, so this run generates in memory. Run `opfold generate {tables.APP}` again.", file=sys.stderr)
    try:
        return load_app(tables.APP, argv)._load()
    except Mistake as mistake:
        raise DefinitionError([f"Cannot load {tables.APP}: {mistake.cause}."]) from None


def fingerprint(path: str) -> str | None:
    """By content and whatever the line endings, so that it survives a checkout and an install."""
    try:
        descriptor = os.open(path, os.O_RDONLY | _BINARY)
    except OSError:
        return None
    try:
        content = os.read(descriptor, _FIRST_READ)
        if len(content) == _FIRST_READ:
            content += b"".join(iter(lambda: os.read(descriptor, 1 << 24), b""))
    finally:
        os.close(descriptor)
    return source_hash(0, content.replace(b"\r\n", b"\n") if b"\r" in content else content).hex()


def folders_of(top: str) -> list[str]:
    """The folders that a top-level module's files are named from, found without importing it."""
    spec = getattr(sys.modules.get(top), "__spec__", None)
    for finder in sys.meta_path:
        spec = spec or finder.find_spec(top, None)
    if spec is None:
        return []
    return list(spec.submodule_search_locations or ()) or [os.path.dirname(spec.origin or "")]


def changed_source(sources: "Mapping[str, Mapping[str, str]]") -> str | None:
    for top, files in sources.items():
        folders = folders_of(top)
        for name, known in files.items():
            for folder in folders:
                if fingerprint(f"{folder}/{name}") == known:
                    break
            else:
                return f"{name if name.partition('.')[0] == top else f'{top}/{name}'} has changed"
    return None


class Written(Program):
    def __init__(self, tables: "Any") -> None:
        super().__init__()
        self._tables = tables
        self.about = tables.ABOUT
        self._shared: Shared | None = None
        self._is_serving = False
        self._successor: Program | None = None

    @property
    def shared(self) -> "Shared":
        if self._shared is None:
            from opfold.runtime.shared import Shared

            module, _, attribute = self._tables.APP.partition(":")
            app = getattr(sys.modules.get(module), attribute, None)
            # The app, whenever it is imported, must use the same services and threads as this does.
            self._shared = waiting_for_app.setdefault((module, attribute), Shared()) if app is None else app._shared
        return self._shared

    def _import(self, name: str) -> "Any":
        name = f"{self._tables.__name__}.{name}"
        if name not in sys.modules:
            loader: Any = getattr(self._tables.__spec__, "loader", None)
            if type(loader).__name__ != "SourceFileLoader":
                __import__(name)
            else:
                # We know the file. An import would first list the folder, at a cost that grows with the app.
                module = type(sys)(name)
                module.__file__ = f"{self._tables.__path__[0]}{os.sep}{name.rpartition('.')[2]}.py"
                module.__loader__ = loader = type(loader)(name, module.__file__)
                module.__spec__ = type(self._tables.__spec__)(name, loader, origin=module.__file__)
                exec(loader.get_code(name), vars(module))
                sys.modules[name] = module
        return sys.modules[name]

    def _module(self, id: str) -> "Any":
        return self._import(self._tables.MODULES[id])

    def _in_memory(self) -> Program:
        """For what only the app itself knows."""
        from opfold.analysis.locating import locate

        return locate(self._tables.APP)._load()

    def _link(self, id: str) -> Compiled:
        if not self._is_serving:
            return self._link_now(id)
        # A server imports an operation at its first call, which may be long after the sources were checked.
        if self._successor is None and (reason := _staleness(self._tables)) is not None:
            self._successor = _fall_back(self._tables, reason)
        if self._successor is not None:
            return self._successor.compiled(id)
        settings = self._module(id).SETTINGS
        if "is_async" in settings or "parallel" in settings:
            return self._link_now(id)

        # Import on the thread that runs sync calls: what a module opens belongs there, and the reader stays free.
        def linked() -> Compiled:
            if operation.call is call:
                vars(operation).update(vars(self._link_now(id)))
            return operation

        def call(arguments: "Any", host: "Any") -> "Any":
            return linked().call(arguments, host)

        operation = Compiled(id, call, lambda result: linked().encode(result), **settings)
        return operation

    def _link_now(self, id: str) -> Compiled:
        module = self._tables.APP.partition(":")[0]
        if module not in sys.modules and module not in to_import:
            to_import.append(module)
        link = self._module(id).link
        try:
            return link(self)  # type: ignore[no-any-return]
        except ImportError:
            self._in_memory()  # modules that import each other may load only in the order that the app gives them
        return link(self)  # type: ignore[no-any-return]

    def precheck(self, id: str) -> "Callable[[Any], object] | None":
        checker = getattr(self._module(id), "checker", None)
        return checker and checker()

    def commands(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        return self._tables.COMMANDS  # type: ignore[no-any-return]

    def summaries(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        return self._import("summaries").SUMMARIES  # type: ignore[no-any-return]

    def command(self, id: str) -> "Data":
        return self._module(id).COMMAND  # type: ignore[no-any-return]

    def manual(self, id: str) -> "Data":
        return self._module(id).MANUAL  # type: ignore[no-any-return]

    def find(self, kind: str, name: str) -> str | None:
        self._is_serving = True
        return self._import("names").MCP[kind].get(name)  # type: ignore[no-any-return]

    def offers(self, kind: str) -> bool:
        return bool(self._import("names").MCP[kind])

    def catalog(self, kind: str) -> "list[Any]":
        return self._import("catalog").CATALOG[kind]  # type: ignore[no-any-return]

    def variables(self) -> list[tuple[str, bool, str]]:
        return self._import("catalog").VARIABLES  # type: ignore[no-any-return]

    def provider(self, id: str, cls: object) -> "Provider":
        return self._in_memory().provider(id, cls)

    def form(self, id: str, annotation: object) -> "Form":
        return self._in_memory().form(id, annotation)

    def references(self, id: str) -> "Mapping[str, Any]":
        return self._in_memory().references(id)

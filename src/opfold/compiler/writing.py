"""`opfold generate`: an app as the files of a package."""

import getpass
import logging
import os
import re
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opfold.compiler import InMemory
from opfold.compiler.bindings import Bindings, Unreachable
from opfold.compiler.check import require_sound
from opfold.compiler.codegen import Identifiers, literal
from opfold.compiler.codegen import package as modules
from opfold.compiler.codegen.call import operation_unit
from opfold.compiler.codegen.settings import readers_unit
from opfold.compiler.inputs import Reads
from opfold.compiler.noting import Unwritable, note
from opfold.compiler.package import Package
from opfold.compiler.sources import from_source, sources
from opfold.definition import Definitions
from opfold.definition.facts import Doubt, Facts
from opfold.definition.guard import Guard
from opfold.definition.locating import locate
from opfold.errors import OperationError
from opfold.mcp.offer import served_tools
from opfold.program import BUILTIN, FORMAT
from opfold.text import first_few

if TYPE_CHECKING:
    from opfold.compiler.analysis.registry import Entry, OperationRegistry
    from opfold.compiler.model import Detail
    from opfold.definition.guard import Path as Place

_LEAVE_IT_OUT = "Leave that out of its names and descriptions."


def verify(target: str, folder: Path) -> "OperationRegistry":
    """Import all of the app. Refuse one that has a mistake, or that a package in `folder` would hold or hide."""
    registry = InMemory(locate(target)).registry
    require_sound(registry)
    home = folder.resolve()
    for module in map(sys.modules.get, _defining_modules(target, registry)):
        file = Path(getattr(module, "__file__", None) or os.devnull).resolve()
        if file.is_relative_to(home) or file.with_suffix("") == home:
            cause = f"A package in {folder} would hold or hide {file.name}."
            raise OperationError(cause, "Give --out a folder of its own.")
    return registry


def _defining_modules(target: str, registry: "OperationRegistry") -> list[str]:
    definitions = [each for apps in registry.contexts for each in (apps[-1]._origin, *apps[-1]._definitions())]
    return [target.partition(":")[0], *(each.module for each in definitions)]


def _is_observed(imported: set[str]) -> bool:
    """Whether the app's import may have said where a server's log or its traces go."""
    return "opentelemetry.trace" in imported or logging.getLogger("opfold").hasHandlers()


def _names_the_builder(package: Package, index: dict[str, Any], reads: Reads) -> bool:
    """A name that the author's source has too, such as "app" or "build", is the author's."""
    names = {socket.gethostname().partition(".")[0]}
    with suppress(KeyError, OSError, ImportError):  # the user has no name
        names.add(getpass.getuser())
    own = [package.files[f"{file}.py"] for id, file in index["MODULES"].items() if not id.startswith(BUILTIN)]
    written = "".join((*own, literal([index["ABOUT"], package.tables["SETTINGS"]]), package.files["summaries.py"]))
    source = "".join(Path(file).read_text("utf-8", "replace") for file in reads.sources if os.path.isfile(file))
    words = (re.compile(rf"\b{re.escape(name)}\b") for name in names if name)
    return any(word.search(written) and not word.search(source) for word in words)


def render(target: str, folder: Path, reads: Reads | None = None) -> Package:
    """`target` is "module:attribute". `reads` is filled by a watcher while this imports the app.

    This takes the app as this process has it. `tool.isolating` gives it a process with nothing of the builder's.
    """
    before = set(sys.modules)
    try:
        with from_source():
            reading = _Reading(target)
            registry = verify(target, folder)
        return _Writer(target, folder, reading, registry).package(reads or Reads(), sys.modules.keys() - before)
    except Unwritable as reason:
        verify(target, folder)
        return Package.without_code(target, folder, *reason.args)


class _Reading:
    """The digests of the whole app. They are taken first, since analysis completes pydantic's models."""

    def __init__(self, target: str) -> None:
        self.app = locate(target)
        self.own = [target.partition(":")[0].partition(".")[0]]
        added: list[str] = []
        watcher = added.append
        self.app._watchers.append(watcher)
        try:
            self.guard = Guard(self.app, self.own)
            while self.guard.load_next(lambda prefix: True) is not None:
                pass
        except Doubt:
            raise Unwritable("makes an app that cannot be compared with another") from None
        finally:
            self.app._watchers.remove(watcher)
        if added:
            raise Unwritable("leaves a lazy include to add to an app other than its own", "Add to its own.")
        self.facts: dict[tuple[object, tuple[Definitions, ...]], tuple[Place, Facts | None]] = {}
        for path, app in self.guard.apps.items():
            for index, definition in enumerate(app._exposed):
                if definition.kind != "include":
                    place = (*path, index)
                    self.facts.setdefault((definition, self.guard.apps_along(place)), (place, self._facts_at(place)))

    def _facts_at(self, place: "Place") -> Facts | None:
        try:
            return self.guard.operation(place)
        except Doubt:
            return None

    def of(self, entry: "Entry") -> "tuple[Place, Facts | None]":
        return ((), Facts(self.own)) if entry.kind == "builtin" else self.facts[entry.definition, entry.apps]


class _Writer:
    def __init__(self, target: str, folder: Path, reading: _Reading, registry: "OperationRegistry") -> None:
        self._target = target
        self._folder = folder
        self._reading = reading
        self._registry = registry
        self._used: list[object] = []

    def package(self, reads: Reads, imported: set[str]) -> Package:
        """Raises Unwritable."""
        # A default that was computed is shown only if a run can tell that it is still right.
        details: list[Detail] = ["write"] if reads.is_uncheckable else ["show", "write"]
        for detail in details:
            package, index = self._package(InMemory(self._reading.app, detail=detail))
            if not self._names_this_machine(package, index, reads):
                break
        else:
            raise Unwritable("puts a folder of this machine into a definition", _LEAVE_IT_OUT)
        if reads.is_uncheckable and _names_the_builder(package, index, reads):
            raise Unwritable("puts the name of this machine or of its user into a definition", _LEAVE_IT_OUT)
        if reads.home and self._package(InMemory(self._reading.app, detail="show"))[0].files == package.files:
            reads.home.clear()  # no default is made from the home folder, so help need not import the app to show one
        home = self._folder.resolve()
        files = sources(_defining_modules(self._target, self._registry), self._used, imported, str(home))
        noted = note(reads, files, home)
        if reads.home and not noted.reason:
            noted.reason = "may make a default from the home folder"
        if noted.reason:
            package.notes.append(f"importing {self._target} {noted.reason}, so help and lists will import it too.")
        package.contents = noted.contents
        package.modules = [Path(file).resolve() for file in sorted(reads.sources)]
        index |= {
            "SETS_UP_SERVER": reads.mentions_serve or bool(index["ABOUT"]["serve"]) or _is_observed(imported),
            "SOURCES": files,
            "INPUTS": noted.inputs,
        }
        package.files["__main__.py"] = modules.main_module(self._target)
        package.files["__init__.py"] = modules.index_module(self._target, index)
        return package

    def _names_this_machine(self, package: Package, index: dict[str, Any], reads: Reads) -> bool:
        file = Path(self._reading.app._origin.file).absolute()
        top = file.parents[min(self._reading.app._origin.module.count("."), len(file.parents) - 1)]
        places = (Path.cwd(), Path.home(), Path(sys.executable), top)
        folders = {literal(str(each))[1:-1] for each in places if len(each.parts) > 2}
        if reads.home and Path.home().name:
            folders.add(literal(str(Path.home()))[1:-1])
        return any(folder in text for text in (*package.files.values(), literal(index)) for folder in folders)

    def _package(self, program: InMemory) -> tuple[Package, dict[str, Any]]:
        """All but the index, and most of the tables for that."""
        package, names = Package(self._folder), Identifiers()
        program.commands()  # which registers the lazy includes
        registry = program.registry
        files, listed, in_memory = {}, [], []
        for id, entry in registry.entries.items():
            files[id] = names.take(f"op_{id.lower()}")
            place, facts = self._reading.of(entry)
            expected = {"path": place, "digest": facts and facts.digest()}
            if entry.mcp is not None:
                listed.append(expected)
            tables: dict[str, object] = {"GUARD": expected}
            if entry.commands:
                tables |= {"COMMAND": program.command(id), "MANUAL": program.manual(id)}
            source = facts and self._with_code(program, id, facts, tables)
            package.files[f"{files[id]}.py"] = source or modules.table_module(id, tables)
            if not source:
                in_memory.append(id)
        if in_memory:
            some = first_few(in_memory)
            package.notes.append(f"these use an object that written code cannot reach, so they run from memory: {some}")

        catalog = {"CATALOG": {kind: program.catalog(kind) for kind in registry.mcp}, "VARIABLES": program.variables()}
        package.tables = {"ABOUT": program.about, "TOOLS": served_tools(program), **catalog}
        package.tables["SETTINGS"] = program.settings_manual()["all"]
        package.files["summaries.py"] = modules.table_module(self._target, {"SUMMARIES": program.summaries()})
        package.files["settings.py"] = self._settings(program)
        package.files["names.py"] = modules.table_module(self._target, {"MCP": registry.mcp})
        package.files["catalog.py"] = modules.table_module(
            self._target, catalog | {"TRAITS": program.traits(), "GUARDS": listed}
        )
        return package, {
            "FORMAT": FORMAT,
            "APP": self._target,
            "OWN": self._reading.own,
            "OUTLINES": self._reading.guard.outlines,
            "ABOUT": program.about,
            "HAS_SETTINGS": program.settings() is not None,
            "COMMANDS": registry.commands,
            "MODULES": files,
            "CLICK_APPS": [app.prefix for _, app in registry.click_apps],
        }

    def _settings(self, program: InMemory) -> str:
        """With the readers that need no object of the author's, so that a server can check its settings unimported."""
        tables = {"SETTINGS": program.settings(), "MANUAL": program.settings_manual()}
        declared = program.declarations("run").settings
        unit = readers_unit({name: each for name, each in declared.items() if not readers_unit({name: each}).roots})
        return modules.unit_module(unit, tables=modules.tables(tables))

    def _with_code(self, program: InMemory, id: str, facts: Facts, tables: dict[str, Any]) -> str | None:
        unit = operation_unit(program.operation(id, "run"))
        self._used += [ref.value for ref in unit.roots.values()]
        try:
            bindings = Bindings(unit, id, facts)
        except Unreachable:
            return None
        guard = tables["GUARD"] | {"places": bindings.places}
        return modules.unit_module(unit, bindings.lines, modules.tables(tables | {"GUARD": guard}))

"""From an app to its `Program`. By default, each operation is generated and compiled when it is first called.

`analysis` reads the definitions into the `model`. `codegen` turns that into source, and `tables` into data.
"""

import sys
from _thread import RLock

from opfold.calls.state import AppState
from opfold.compiler.analysis import Mistake, did_you_mean
from opfold.compiler.analysis.registry import BUILTIN_COMMANDS, OperationRegistry
from opfold.errors import DefinitionError
from opfold.process import GcPaused
from opfold.program import BUILTIN, Compiled, Program, includes
from opfold.program.includes import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any

    from opfold.calls.questions import Form
    from opfold.calls.services import Provider
    from opfold.calls.settings import SettingReader
    from opfold.compiler.analysis.registry import Entry
    from opfold.compiler.analysis.settings import Declarations
    from opfold.compiler.codegen import Unit
    from opfold.compiler.descriptors import Operations
    from opfold.compiler.model import Detail, Operation
    from opfold.definition import Definitions
    from opfold.program.catalog import CatalogEntry
    from opfold.program.click_apps import ClickApp
    from opfold.program.commands import Grammar, Manual, Variable
    from opfold.program.settings import Enough, SettingsManual, SettingsTable
    from opfold.program.tables import About, Traits


class _SourceLoader:
    """Shows generated lines in tracebacks and debuggers, without importing `linecache` before one needs it."""

    def __init__(self, text: str) -> None:
        self._text = text

    def get_source(self, name: str) -> str:
        return self._text


def _named(code: "Any", file: str) -> "Any":
    """`compile` could name the file, but its first use sets up the `ast` classes: a tenth of a command's time."""
    constants = [_named(each, file) if type(each) is type(code) else each for each in code.co_consts]
    return code.replace(co_filename=file, co_consts=tuple(constants))


def link(unit: "Unit", program: Program) -> "Any":
    """Compile only the unit's function. Its imports are put among its globals, as compiling them would take longer."""
    source = unit.link_function()
    name = f"opfold-generated/{unit.stem}-{hash(source) & 0xFFFFFFFF:08x}"
    loader: Any = _SourceLoader(source)
    spec = type(sys.modules[__name__].__spec__)(name, loader)  # type: ignore[call-arg]
    namespace: dict[str, Any] = {"__name__": name, "__loader__": loader, "__spec__": spec, "Any": object}
    for imported, (module, alias) in unit.imports.items():
        __import__(module)
        namespace[alias] = getattr(sys.modules[module], imported)
    for root, ref in unit.roots.items():
        namespace[root] = ref.value
    exec(source, namespace)
    namespace["link"].__code__ = _named(namespace["link"].__code__, f"{name}.py")
    return namespace["link"](program)


def _as_data(option: object) -> object:
    """A server's option may list folders as `Path`s, which have no literal form."""
    if not isinstance(option, (list, tuple)):
        return option
    return [each.__fspath__() if hasattr(each, "__fspath__") else each for each in option]


class InMemory(Program):
    def __init__(self, app: "Definitions", app_state: AppState | None = None, detail: "Detail" = "show") -> None:
        super().__init__(app_state or AppState())
        self.app = app
        self._detail = detail  # of the operations behind help and catalogs
        self._lock = RLock()
        self._registry: OperationRegistry | None = None
        self._empty_caches()
        app._watchers.append(self._refresh)

    def _empty_caches(self) -> None:
        self._operations: dict[tuple[str, Detail], Operation] = {}
        self._catalogs: dict[str, list[CatalogEntry]] = {}
        self._declarations: dict[Detail, Declarations] = {}
        self._descriptors: Operations | None = None
        # Settings are read as far as they are needed, so the keys of these two say how many had been found.
        self._settings_tables: dict[object, SettingsTable] = {}
        self._readers: dict[tuple[str, int], Sequence[SettingReader]] = {}

    def _refresh(self, kind: str) -> None:
        """A definition was added while the app is in use."""
        if self._registry is None or self._registry.is_loading:
            return
        self._registry = None
        self._empty_caches()
        self.forget()
        for what in includes.lists_changed_by(kind):
            self.app_state.notify(what)

    @property
    def registry(self) -> OperationRegistry:
        with self._lock:
            if self._registry is None:
                with GcPaused():
                    registry = OperationRegistry(self.app)
                if registry.diagnostics:
                    raise DefinitionError(registry.diagnostics)
                self._registry = registry
            return self._registry

    @property
    def about(self) -> "About":
        app = self.app
        return {
            "name": str(app.name),
            "version": str(app.version),
            "description": str(app.description or ""),
            "flags": self.registry.flags,
            "defaults": self.registry.defaults,
            "config": app.config,
            "serve": {name: _as_data(value) for name, value in app.serve.items()},
            **self.registry.introduction,
        }

    def _load(
        self, search: Search | None = None, is_found: "Callable[[OperationRegistry], bool]" = lambda registry: False
    ) -> OperationRegistry:
        """Import the lazy includes that `search` needs; by default, all."""
        with self._lock:
            registry = self.registry
            if registry.pending:
                (search or Search()).run(registry.load, lambda: is_found(registry))
            return registry

    def entry(self, id: str) -> "Entry":
        registry = self.registry
        if registry.pending:
            registry = self._load(includes.for_id(id), lambda known: id in known.entries)
        if id not in registry.entries:
            known = [name for name, each in registry.entries.items() if each.kind == "tool"]
            raise KeyError(f"There is no operation {id!r}{did_you_mean(id, known)}.")
        return registry.entries[id]

    def operation(self, id: str, detail: "Detail | None" = None) -> "Operation":
        key = (id, detail or self._detail)
        with self._lock:
            if key not in self._operations:
                import opfold.compiler.analysis.operation as reading

                entry = self.entry(id)
                self._operations[key] = reading.analyse(self.registry, entry, key[1])
            return self._operations[key]

    def _link(self, id: str) -> Compiled:
        from opfold.compiler.codegen.call import operation_unit

        compiled: Compiled = link(operation_unit(self.operation(id, "run")), self)
        return compiled

    def commands(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        def is_found(known: OperationRegistry) -> bool:
            return any(name in known.commands for name in includes.commands_in(words))

        return self._load(includes.for_words(words), is_found).commands

    def summaries(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        from opfold.compiler.analysis.docstrings import docstring, summary_of

        builtins = {BUILTIN + function: summary for function, summary in BUILTIN_COMMANDS.values()}
        commands = self.commands(words)
        found = {}
        for command, id in commands.items():
            entry = self.registry.entries[id]
            if id in builtins or not entry.hidden:
                summary = builtins.get(id) or summary_of(docstring(entry.target), entry.definition.options)
                main = entry.commands[0]
                found[command] = summary if command == main else f"The same as {main}."
        shown = {name.rsplit(" ", count + 1)[0] for name in found for count in range(name.count(" "))}
        return {name: text for name, text in self.registry.groups.items() if name in shown} | found

    def click_apps(self, words: "Sequence[str]" = ()) -> "Sequence[ClickApp]":
        registry = self._load(includes.around_words(words)) if self.registry.pending else self.registry
        return [app for _, app in registry.click_apps if includes.overlap(app.prefix, words)]

    def command(self, id: str, for_help: bool = False) -> "Grammar":
        from opfold.compiler.tables import grammar

        return grammar(self.operation(id, None if for_help else "run").request)

    def manual(self, id: str) -> "Manual":
        from opfold.compiler.tables.manual import manual

        return manual(self.operation(id))

    def find(self, kind: str, name: str) -> str | None:
        return self._load(includes.for_mcp_name(name), lambda known: name in known.mcp[kind]).mcp[kind].get(name)

    def offers(self, kind: str) -> bool:
        return bool(self.registry.mcp[kind] or self.registry.pending)

    def _listed(self, kind: str) -> "Iterator[Operation]":
        """One broken operation does not hide the others. A list is made once, so it keeps none of them."""
        from opfold.compiler.analysis.operation import analyse

        registry = self._load()
        for id in list(registry.mcp[kind].values()):
            try:
                with self._lock:
                    operation = analyse(registry, registry.entries[id], self._detail)
            except DefinitionError as error:
                print(f"opfold: {id} is left out:\n{error}", file=sys.stderr)
            else:
                yield operation

    def catalog(self, kind: str) -> "list[CatalogEntry]":
        from opfold.compiler.tables.catalog import entries

        if kind not in self._catalogs:
            with GcPaused():
                self._catalogs[kind] = entries(self._listed(kind))
        return self._catalogs[kind]

    def traits(self) -> "Mapping[str, Traits]":
        from opfold.compiler.analysis.serving import traits_of

        registry = self._load()
        return {name: traits_of(registry.entries[id]) for name, id in registry.mcp["tool"].items()}

    def variables(self) -> "list[Variable]":
        from opfold.compiler.tables.manual import variables

        return variables(*(operation for kind in self.registry.mcp for operation in self._listed(kind)))

    def secret_variables(self) -> set[str]:
        """Those of `variables` that belong to an `Env` or a `Credential`, or whose type is a secret."""
        from opfold.compiler.tables.manual import SECRETS

        fields = (field for kind in self.registry.mcp for each in self._listed(kind) for field in each.all_fields())
        return {each.env for each in fields if each.env and (each.source in SECRETS or each.has_secret_type)}

    def declarations(self, detail: "Detail | None" = None) -> "Declarations":
        """The settings and credentials, as far as they have been read."""
        from opfold.compiler.analysis.settings import Declarations

        detail = detail or self._detail
        if detail not in self._declarations:
            self._declarations[detail] = Declarations(self.registry, detail, lambda id: self.operation(id, detail))
        return self._declarations[detail]

    def _settings_table(self) -> "SettingsTable | None":
        from opfold.compiler.codegen.settings import table

        found = self.declarations("run")
        if found.diagnostics:
            raise DefinitionError(found.diagnostics)
        if not found.count:
            return None
        key = (found.count, *found.needed)
        if key not in self._settings_tables:
            self._settings_tables[key] = table(found.settings, found.credentials, found.needed)
        return self._settings_tables[key]

    def settings(self, is_enough: "Enough | None" = None) -> "SettingsTable | None":
        with self._lock:
            while True:
                table = None
                if self.registry.may_have_settings():
                    analysed = (id for id, detail in list(self._operations) if detail == "run")
                    for _ in self.declarations("run").read(analysed):
                        if is_enough is not None and (table := self._settings_table()) and is_enough(table):
                            return table
                    table = self._settings_table()
                if is_enough is None or not self.registry.pending:
                    return table
                self.registry.load()

    def settings_manual(self) -> "SettingsManual":
        if not self.registry.may_have_settings():
            return {"all": [], "common": []}
        from opfold.compiler.tables.manual import settings_of

        with self._lock:
            found = self.declarations().read_all()
        fields = [field for each in found.settings.values() for field in each]
        common = [each for each in fields if each.attribute in found.common]
        manual: SettingsManual = {"all": settings_of(fields), "common": settings_of(common)}
        if found.unreadable:
            manual["mistakes"] = list(dict.fromkeys(found.unreadable))
        return manual

    def setting_readers(self, name: str) -> "Sequence[SettingReader]":
        from opfold.compiler.codegen.settings import readers_unit

        with self._lock:
            self.settings(lambda table: name in table["settings"])
            fields = self.declarations("run").settings[name]
            key = (name, len(fields))
            if key not in self._readers:
                self._readers[key] = link(readers_unit({name: fields}), self)[name]
            return self._readers[key]

    def provider(self, id: str, cls: object) -> "Provider":
        from opfold.compiler.analysis.operation import types_for
        from opfold.compiler.analysis.services import Wiring
        from opfold.compiler.codegen.plan import service_unit

        entry = self.entry(id)
        try:
            service = Wiring(entry.apps, types_for(entry.apps)).find(cls)
        except Mistake as mistake:
            raise DefinitionError([mistake.at(entry.definition, id)]) from None
        assert service is not None
        provider: Provider = link(service_unit(service), self)
        return provider

    def record_encoder(self, id: str, cls: type) -> "Callable[[Any], Any] | None":
        from opfold.compiler.by_annotation import encoder_unit

        unit = encoder_unit(self.entry(id), cls)
        return None if unit is None else link(unit, self)

    def form(self, id: str, annotation: object) -> "Form":
        from opfold.compiler.analysis.operation import types_for
        from opfold.compiler.analysis.signature import AnnotationScope
        from opfold.compiler.codegen.form import form_unit

        entry = self.entry(id)
        try:
            answer = types_for(entry.apps, "show").read(annotation, AnnotationScope({}, entry.definition.locals, {}))
        except Mistake as mistake:
            raise DefinitionError([mistake.inside("question").at(entry.definition, id)]) from None
        form: Form = link(form_unit(answer), self)
        return form

    def descriptors(self) -> "Operations":
        from opfold.compiler.descriptors import Operations

        if self._descriptors is None:
            ids = [id for id, entry in self._load().entries.items() if entry.kind == "tool"]
            self._descriptors = Operations(self, ids)
        return self._descriptors

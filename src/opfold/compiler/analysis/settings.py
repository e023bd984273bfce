"""Settings and credentials belong to the whole app, though each is declared on some parameter. This gathers them."""

from __future__ import annotations

from opfold.compiler.analysis import Mistake, conflict
from opfold.compiler.analysis.fields import marker_in, unwrapped
from opfold.compiler.analysis.operation import is_flag, types_for
from opfold.compiler.analysis.services import Wiring, subject
from opfold.compiler.analysis.signature import read_signature
from opfold.compiler.model import non_null_classes, records_behind, reference
from opfold.convert import ABSENT
from opfold.errors import DefinitionError
from opfold.program import BUILTIN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from opfold.compiler.analysis.registry import Entry, OperationRegistry
    from opfold.compiler.analysis.signature import Parameter
    from opfold.compiler.model import Detail, Field, Operation, Record
    from opfold.compiler.model.diagnostics import Diagnostic
    from opfold.definition import Definition, Definitions


class Declarations:
    """The settings and credentials of the definitions that have been read so far. A broken definition has none."""

    def __init__(self, registry: OperationRegistry, detail: Detail, analysed: Callable[[str], Operation]) -> None:
        self._registry = registry
        self._detail = detail
        self._analysed = analysed
        self._read: set[object] = set()
        self._seen: dict[tuple[int, str], object] = {}  # the parameters, each with the function or class that has it
        self._owners: dict[str, str] = {}  # the setting that each flag belongs to
        self._entries_read = 0
        self._needed: set[str] | None = None
        self.settings: dict[str, list[Field]] = {}  # by name, each parameter that declares it
        self.common: set[str] = set()  # those of the outermost app's services and middleware
        self.credentials: list[Field] = []
        self.diagnostics: list[Diagnostic] = []
        self.unreadable: list[str] = []  # what is wrong with the broken definitions

    @property
    def count(self) -> int:
        return len(self._seen)

    @property
    def needed(self) -> set[str]:
        """The settings without which no tool can run."""
        is_whole = not self._registry.pending and self._entries_read == len(self._registry.entries)
        if not is_whole:
            return set()
        if self._needed is None:
            self._needed = {name for name, fields in self.settings.items() if any(each.required for each in fields)}
            tools = self._registry.mcp["tool"].values()
            for operation in filter(None, map(self._operation, tools if self._needed else ())):
                fields = operation.all_fields()
                self._needed &= {each.attribute for each in fields if each.source == "setting" and each.required}
        return self._needed if self._registry.mcp["tool"] else set()

    def read(self, first: Iterable[str] = ()) -> Iterator[None]:
        """Read all that has been imported. Yields at first and after each find, so that a search can stop early.

        The operations in `first` have been analysed already.
        """
        yield
        for apps in list(self._registry.contexts):
            if apps not in self._read:
                self._read.add(apps)
                if self._read_services(apps):
                    yield
        for id in (*first, *self._registry.entries) if self._entries_read < len(self._registry.entries) else ():
            if id not in self._read:
                self._read.add(id)
                self._entries_read += 1
                if not id.startswith(BUILTIN) and self._read_operation(id):
                    yield

    def read_all(self) -> Declarations:
        for _ in self.read():
            pass
        return self

    def _read_services(self, apps: tuple[Definitions, ...]) -> bool:
        wiring, is_new = Wiring(apps, types_for(apps, detail=self._detail)), False
        for definition in wiring.own_definitions():
            try:
                service = wiring.read(definition)
            except Mistake as mistake:
                self.unreadable.append(str(mistake.at(definition, subject(definition))))
                continue
            is_new |= self._add(records_behind([service.signature]), definition, subject(definition))
        if len(apps) == 1:
            self.common = set(self.settings)
        return is_new

    def _operation(self, id: str) -> Operation | None:
        try:
            return self._analysed(id)
        except DefinitionError as error:
            self.unreadable += map(str, error.diagnostics)
            return None

    def _read_operation(self, id: str) -> bool:
        entry = self._registry.entries[id]
        operation = self._operation(id) if _may_declare(entry) else None
        return operation is not None and self._add(operation.all_records(), entry.definition, id)

    def _add(self, records: Iterable[Record], definition: Definition, place: str) -> bool:
        before = self.count
        for record in records:
            owner = record.make.value if record.make else record  # a service is read anew for each operation
            for field in record.fields:
                if field.is_supplied and (id(owner), field.name) not in self._seen:
                    self._seen[id(owner), field.name] = owner
                    if field.source == "credential":
                        self.credentials.append(field)
                    else:
                        self._add_setting(field, definition, place)
        return self.count > before

    def _add_setting(self, field: Field, definition: Definition, place: str) -> None:
        others = self.settings.setdefault(field.attribute, [])
        mistakes = self._disagreements(field, others[0]) if others else self._clashes(field)
        self.diagnostics += [each.inside(f"setting {field.attribute}").at(definition, place) for each in mistakes]
        others.append(field)

    def _disagreements(self, field: Field, first: Field) -> Iterator[Mistake]:
        if _outline(field) != _outline(first):
            cause = "another parameter of this name is a Setting with other flags, another env= or another type"
            yield conflict(cause, "Rename one, or give both one alias: Name = Annotated[T, Setting(...)].")

    def _clashes(self, field: Field) -> Iterator[Mistake]:
        name = field.attribute
        if name == "serve" and self._registry.app.config:
            yield Mistake("builtin-clash", "[serve] in the config file is built in", "Rename the parameter.")
        for flag in field.spellings:
            if not is_flag(flag) or flag[1].isdigit():
                fix = 'Write "-x" or "--name", and give help as help="...".'
                yield Mistake("bad-name", f"{flag!r} is not a setting's flag", fix)
            elif flag in self._registry.flags or flag == "--version":
                fix = "Give it another flag, or move the built-in with App(builtins=...)."
                yield Mistake("builtin-clash", f"{flag} is built in", fix)
            elif self._owners.setdefault(flag, name) != name:
                cause = f"{flag} belongs to the setting {self._owners[flag]} too"
                yield Mistake("duplicate-parameter", cause, "Give one another flag, or give both parameters one name.")


def _may_declare(entry: Entry) -> bool:
    """A look at its own parameters, which is far quicker than its analysis. Its services are read apart from it."""
    if isinstance(entry.target, type):
        return True
    try:
        parameters = read_signature(reference(entry.target), entry.definition.locals).parameters
        return any(each.kind == "double_star" or _is_supplied(each) for each in parameters)
    except Mistake:
        return False


def _is_supplied(parameter: Parameter) -> bool:
    """Whether it is marked as a `Setting` or a `Credential`."""
    if parameter.annotation is ABSENT:
        return False
    marker = marker_in(unwrapped(parameter.annotation, parameter.scope)[1])
    return marker is not None and marker.source in ("setting", "credential")


def _outline(field: Field) -> object:
    return field.spellings, field.env, non_null_classes(field.type)


def shared_headers(credentials: Iterable[Field]) -> Iterator[Mistake]:
    variables: dict[str, str | None] = {}
    for field in credentials:
        if (other := variables.setdefault(str(field.header).lower(), field.env)) != field.env:
            cause = f"the credentials {other} and {field.env} both read {field.header}, so HTTP can give neither"
            yield Mistake("shared-header", cause, "Give each its own header=.")

"""One definition to one `Operation`, which meets the rules for its signature and for its names on each surface."""

from opfold.compiler.analysis import Mistake, conflict
from opfold.compiler.analysis.fields import read_field, repeated_keys
from opfold.compiler.analysis.registry import HOOKS
from opfold.compiler.analysis.signature import read_signature
from opfold.compiler.analysis.types import TypeReader
from opfold.compiler.model import ANY, STR, Items, Operation, Record, Scalar, alternatives, non_null_classes, reference
from opfold.convert import ABSENT
from opfold.errors import DefinitionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import CellType
    from typing import Any, TypeVar

    from opfold.compiler.analysis.registry import Apps, Entry, OperationRegistry
    from opfold.compiler.analysis.services import Wiring
    from opfold.compiler.analysis.signature import Parameter, Signature
    from opfold.compiler.model import Detail, Field, Ref, Service, Type

    T = TypeVar("T")


def types_for(apps: "Apps", detail: "Detail" = "run", is_result: bool = False) -> TypeReader:
    converters = {each.target: each for app in apps for each in app._by_kind.get("converter", ())}
    return TypeReader(converters, is_result, detail)


def analyse(registry: "OperationRegistry", entry: "Entry", detail: "Detail" = "run") -> Operation:
    """Raises DefinitionError with every mistake that concerns this entry."""
    reader = registry.readers.get((entry.apps, detail))
    if reader is None:
        reader = registry.readers[entry.apps, detail] = OperationReader(registry, entry.apps, detail)
    return reader.read(entry)


class OperationReader:
    """Reads the operations of the last app in `apps`, one after another."""

    def __init__(self, registry: "OperationRegistry", apps: "Apps", detail: "Detail") -> None:
        self._registry = registry
        self.types, self._results = types_for(apps, detail), types_for(apps, detail, is_result=True)
        self._middleware = [each for app in apps for each in app._by_kind.get("middleware", ())]
        self._is_parallel = any(app.parallel for app in apps)
        self._document = None
        if detail != "run":
            from opfold.compiler.analysis.documentation import document

            self._document = document

    def read(self, entry: "Entry") -> Operation:
        self.entry = entry
        self.mistakes: list[Mistake] = []
        self._wiring: Wiring | None = None
        self.types.next_operation()
        self._results.next_operation()
        operation = self.attempt(self._operation)
        if operation is not None:
            self._check(operation)
        if entry.diagnostics or self.mistakes or operation is None:
            found = [*entry.diagnostics, *(mistake.at(entry.definition, entry.id) for mistake in self.mistakes)]
            raise DefinitionError(list({str(each): each for each in found}.values()))
        return operation

    def attempt(self, read: "Callable[[], T]", place: str | None = None) -> "T | None":
        """Note a mistake and go on, so that one pass finds them all."""
        try:
            return read()
        except Mistake as mistake:
            self._note(mistake.inside(place) if place else mistake)
            return None

    def _note(self, mistake: Mistake) -> None:
        self.mistakes += [mistake, *mistake.others]

    def wiring(self) -> "Wiring":
        if self._wiring is None:
            from opfold.compiler.analysis.services import Wiring

            self._wiring = Wiring(self.entry.apps, self.types)
        return self._wiring

    def _operation(self) -> Operation:
        entry, kind, types = self.entry, self.entry.kind, self.types
        target, options = entry.target, entry.definition.options
        if kind in HOOKS:
            from opfold.compiler.analysis.serving import read_hook

            return read_hook(entry, self.wiring())
        if kind == "builtin":
            from opfold.builtin import builtin

            target = builtin(entry.target)
        elif kind == "completer":
            options = {"scopes": options.get("scopes", ()), "parallel": options.get("parallel", False)}
        if options:
            import opfold.compiler.analysis.options as given

            if bad := given.check_options(entry.definition.kind, options):
                self.mistakes += bad
                options = {}
        made = reference(target)
        if isinstance(target, type):
            from opfold.compiler.analysis.classes import read_class

            signature, request, handler = read_class(self, made)
            operation = Operation(entry, request, None)
            operation.handler, operation.passes_context = handler, len(signature.parameters) == 2
        else:
            signature = read_signature(made, entry.definition.locals)
            operation = Operation(entry, self._function(made, signature), None)
        try:
            self._read_result(operation, signature)
        except Mistake as mistake:
            self._note(mistake.inside("result"))
        operation.has_inputs = types.has_inputs
        if types.converters:
            from opfold.compiler.analysis.special_types import registered

            results, result = types_for(entry.apps, types.detail, is_result=True), operation.result or ANY
            operation.converted = self.attempt(lambda: registered(results, result, signature.scope), "result") or ()
        if self._document is not None:
            self._document(types, operation, target, options)
        for definition in self._middleware:
            if middleware := self.attempt(lambda: self.wiring().middleware(definition)):  # noqa: B023 - called now
                operation.middleware += (middleware,)
        operation.parallel = self._is_parallel
        if kind == "tool":
            operation.ignored = self._registry.app.ignored_arguments
        elif kind == "completer":
            operation.ignored = ("arguments",)  # it is always sent the other arguments, and need not take them
        else:
            operation.resource_name = getattr(target, "__name__", "")
        return given.with_options(self, operation, options) if options else operation

    def _function(self, target: "Ref", signature: "Signature") -> Record:
        _check_function(signature)
        fields: list[Field] = []
        has_star = False
        for parameter in signature.parameters:
            if parameter.kind == "double_star":
                from opfold.compiler.analysis.records import unpacked

                keywords = self.attempt(lambda: unpacked(self.types, parameter))  # noqa: B023 - called now
                fields += [each for each in keywords or () if each.name not in signature.bound]
                continue
            try:
                field = read_field(self.types, parameter, "function", self._find)
            except Mistake as mistake:
                self._note(mistake.inside(f"parameter {parameter.name}"))
                continue
            if field is not None:
                fields.append(field)
                has_star = has_star or field.passing == "star"
        if has_star:
            before = {each.name for each in signature.parameters if each.kind == "either"}
            fields = [field.replace(passing="positional") if field.name in before else field for field in fields]
        if self.entry.kind == "completer":
            from opfold.compiler.analysis.serving import completer_fields

            fields = completer_fields(fields)
        return Record(name=target.name, fields=tuple(fields), make=target)

    def _find(self, wanted: "Any", optional: bool) -> "Service | None":
        # An explicit Inject[...] has no use for a default: a missing service is a mistake.
        return self.wiring().find(wanted)

    def _read_result(self, operation: Operation, signature: "Signature") -> None:
        operation.awaits = signature.awaits
        is_async = (signature.outer if "generator" in signature.outer else signature.inner) == "async_generator"
        yields = is_async or signature.inner == "generator"
        result: Type
        if self.entry.kind == "completer":
            result = Items(STR, "iterator", None, signature.inner == "async_generator")
        elif signature.result is ABSENT:
            if not yields:
                return
            result = Items(ANY, "iterator", None, is_async)
        else:
            result = self._results.read_whole(self._results.annotation(signature.result, signature.scope))
            if yields and not (isinstance(result, Items) and result.container == "iterator"):
                fix = f"Annotate it {'AsyncIterator' if is_async else 'Iterator'}[T]."
                raise Mistake("unsupported-type", "a generator's result must be an iterator", fix)
            result = result.replace(is_async=is_async) if yields else result
        operation.result = result
        for each in () if type(result) is Scalar else alternatives(result):
            if type(each) is Items and each.is_async:
                operation.awaits = "always"

    def _check(self, operation: Operation) -> None:
        entry, mistakes = self.entry, self.mistakes
        is_complete = not mistakes  # all its parameters could be read
        has_text = operation.confirm is not None or operation.input_schema is not None  # that names its parameters
        fields = []  # the arguments
        for field in operation.request.fields:
            if field.source in ("argument", "tag"):
                fields.append(field)
                if field.header:
                    has_text = True
            elif field.source == "call" or (field.source == "job" and entry.kind != "builtin"):
                mistakes.append(Mistake("unsupported-type", "Call is for middleware", "Take a Context."))
        if entry.kind == "tool":
            self._check_tool_name(operation)
        for key in repeated_keys(fields):
            mistakes.append(
                Mistake("duplicate-parameter", f"two arguments are named {key!r}", "Change one's mcp_name.")
            )
        if self.types.has_markers:
            import opfold.compiler.analysis.markers as markers

            mistakes += markers.check_markers(operation)
        if self.types.has_inputs:
            from opfold.compiler.analysis.inputs import check_inputs

            mistakes += check_inputs(operation)
        if operation.paged or operation.mcp_formatter is not None:
            from opfold.compiler.analysis.replies import check_replies

            mistakes += check_replies(operation, is_complete)
        if entry.commands:
            self._check_command_line(fields)
        if is_complete and (has_text or entry.kind in ("resource", "template", "prompt")):
            from opfold.compiler.analysis.templates import check_templates

            mistakes += check_templates(self._registry, operation)

    def _check_tool_name(self, operation: Operation) -> None:
        tool = self.entry.mcp
        if tool is None:
            if not self.entry.commands:
                fix = "Remove cli=False, mcp=False or hidden."
                self._note(Mistake("no-surface", "is neither a command nor a tool", fix))
            return
        if not (tool.isascii() and tool.replace("_", "a").isalnum() and len(tool) <= 64):
            cause = f"the tool name {tool!r} is not 1 to 64 ASCII letters, digits and _"
            self._note(Mistake("bad-name", cause, "Name it with mcp=."))
        for name in ("job_wait", "job_cancel") if operation.background else ():
            if (other := self._registry.mcp["tool"].get(name)) is not None:
                cause = f"background= adds the tool {name}, and {other} has that name"
                self._note(Mistake("duplicate-tool", cause, "Rename that one with mcp=."))

    def _check_command_line(self, fields: "Sequence[Field]") -> None:
        owners: dict[str, str] = {}
        has_positionals = False
        optional = None
        for field in fields:
            if field.positional:
                has_positionals = True
                if field.required and optional is not None:
                    cause = f"the required positional {field.name} follows the optional {optional}"
                    self._note(conflict(cause, "Reorder them, or make one an option."))
                optional = optional if field.required else field.name
                continue
            for flag in field.spellings:
                if not is_flag(flag):
                    if field.source != "tag":
                        cause = f"parameter {field.name}: {flag!r} is not an option name"
                        self._note(Mistake("bad-name", cause, 'Write "-x" or "--name", and give help as help="...".'))
                elif owners.setdefault(flag, field.name) != field.name:
                    cause = f"{flag} belongs to both {owners[flag]} and {field.name}"
                    self._note(Mistake("duplicate-parameter", cause, "Rename one with Option(cli_name=...)."))
        for field in fields if owners else ():
            other = owners.get(f"--no-{field.cli_name}")
            if other is not None and not field.positional and non_null_classes(field.type) == {bool}:
                cause = f"--no-{field.cli_name} belongs to both {field.name} and {other}"
                self._note(Mistake("duplicate-parameter", cause, "Keep one: every switch has a --no- form."))
        for command in self.entry.commands if has_positionals else ():
            if (longer := self._registry.below.get(command)) is not None:
                cause = f"{longer!r} could be a command or an argument of {command!r}"
                self._note(Mistake("duplicate-command", cause, "Rename one with cli=, or take options only."))


def is_flag(flag: str) -> bool:
    if len(flag) == 2 and flag[0] == "-" and flag[1].isalnum():
        return True
    word = flag.removeprefix("--")
    return (
        word != flag and word[:1] not in "-" and word.isprintable() and not (" " in word or "=" in word or "." in word)
    )


def _check_function(signature: "Signature") -> None:
    """Raises for a function whose parameters are not those that its author means callers to give."""
    function = signature.function
    if function is None:
        return
    if hasattr(function, "__click_params__"):
        fix = "Remove Click's decorators, and write name: Annotated[T, Option(...)] = default, with Option from opfold."
        raise Mistake("foreign-marker", "has parameters that Click's decorators declare", fix)
    if signature.parameters and _is_receiver(signature.parameters[0], function.__qualname__):
        cause = f"is an unbound method, so nothing gives it {signature.parameters[0].name}"
        fix = "Register the bound method, as in app.operation(instance.method), or make it a function."
        raise Mistake("unsupported-signature", cause, fix)
    if function.__closure__ and any(map(_forwards, signature.parameters)) and any(map(_calls, function.__closure__)):
        cause = f"{function.__qualname__} is a wrapper without functools.wraps, which hides the parameters"
        raise Mistake("unsupported-signature", cause, "Put @functools.wraps(function) on the wrapper.")


def _is_receiver(first: "Parameter", qualified_name: str) -> bool:
    if (
        first.name not in ("self", "cls")
        or first.default is not None
        or first.kind not in ("either", "positional_only")
    ):
        return False
    owner = qualified_name.rpartition(".")[0]
    in_class = owner != "" and not owner.endswith("<locals>")
    if first.annotation is ABSENT:
        return first.name == "self" or in_class
    return first.name == "self" and in_class


def _forwards(parameter: "Parameter") -> bool:
    """Whether it is the `*args` or `**kwargs` of a wrapper, which says nothing of what it takes."""
    if parameter.kind != "double_star" and (parameter.kind, parameter.name) != ("star", "args"):
        return False
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else repr(annotation)
    return annotation in (ABSENT, object) or text.rpartition(".")[2] in ("Any", "object", "args", "kwargs")


def _calls(cell: "CellType") -> bool:
    try:
        return callable(cell.cell_contents)
    except ValueError:  # not assigned yet
        return False

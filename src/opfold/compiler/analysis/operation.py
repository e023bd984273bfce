"""One definition to one `Operation`."""

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.fields import read_field
from opfold.compiler.analysis.registry import HOOKS
from opfold.compiler.analysis.rules import check_function, check_operation
from opfold.compiler.analysis.signature import read_signature
from opfold.compiler.analysis.types import TypeReader
from opfold.compiler.model import (
    ANY,
    STR,
    Custom,
    Field,
    Items,
    Operation,
    Record,
    Scalar,
    alternatives,
    reference,
    walk,
)
from opfold.convert import ABSENT
from opfold.errors import DefinitionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    from opfold.compiler.analysis.registry import Entry, OperationRegistry
    from opfold.compiler.analysis.services import Wiring
    from opfold.compiler.analysis.signature import Signature
    from opfold.compiler.model import Awaits, Detail, Ref, Service, Type
    from opfold.definition import Definition, Definitions

    T = TypeVar("T")

_IGNORED = {"completer": ("arguments",)}  # a completer is always sent the other arguments, and need not take them


def types_for(apps: "Sequence[Definitions]", *, is_result: bool = False, detail: "Detail" = "run") -> TypeReader:
    converters = {}
    for app in apps:
        for each in app._by_kind.get("converter", ()):
            converters[each.target] = each
    return TypeReader(converters, is_result=is_result, detail=detail)


def analyse(registry: "OperationRegistry", entry: "Entry", detail: "Detail" = "run") -> Operation:
    """Raises DefinitionError with every mistake that concerns this entry."""
    reader = OperationReader(entry, detail)
    operation = reader.attempt(lambda: reader.operation(registry))
    if operation is not None:
        reader.mistakes += check_operation(registry, operation, complete=not reader.mistakes)
    if entry.diagnostics or reader.mistakes or operation is None:
        found = [*entry.diagnostics, *(mistake.at(entry.definition, entry.id) for mistake in reader.mistakes)]
        raise DefinitionError(list({str(each): each for each in found}.values()))
    return operation


def _awaits(signature: "Signature", result: "Type | None") -> "Awaits":
    for each in alternatives(result or ANY):
        if isinstance(each, Items) and each.is_async:
            return "always"
    return signature.awaits


def _has_instances(cls: "Any") -> bool:
    """Whether a value can be told to be of this type. It cannot for a NewType or a TypedDict."""
    try:
        issubclass(object, cls)
    except TypeError:
        return False
    return isinstance(cls, type)


class OperationReader:
    def __init__(self, entry: "Entry", detail: "Detail") -> None:
        self.entry = entry
        self.detail = detail
        self.types = types_for(entry.apps, detail=detail)
        self.mistakes: list[Mistake] = []
        self._wiring: Wiring | None = None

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

    def operation(self, registry: "OperationRegistry") -> Operation:
        entry, kind = self.entry, self.entry.kind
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
        made, handler = reference(target), None
        if isinstance(target, type):
            from opfold.compiler.analysis.classes import read_class

            signature, request, handler = read_class(self, made)
        else:
            signature = read_signature(made, entry.definition.locals)
            request = self._function(made, signature)
        if kind == "completer":
            result: Type | None = Items(STR, "iterator", is_async=signature.inner == "async_generator")
        else:
            result = self.attempt(lambda: self._result(signature), "result")
        converted = None
        if self.types.converters:
            converted = self.attempt(lambda: self._converted(result, signature), "result")
        middleware: list[Definition] = []
        parallel = False
        for app in entry.apps:
            middleware += app._by_kind.get("middleware", ())
            parallel = parallel or bool(app.parallel)
        summary = description = ""
        if self.detail != "run":
            import opfold.compiler.analysis.documentation as documentation

            request, summary, description = documentation.document(self.types, request, target, options)
        operation = Operation(entry, request, result).replace(
            handler=handler,
            passes_context=isinstance(target, type) and len(signature.parameters) == 2,
            converted=converted or (),
            awaits=_awaits(signature, result),
            middleware=tuple(filter(None, map(self._middleware, middleware))) if middleware else (),
            parallel=parallel,
            ignored=registry.app.ignored_arguments if kind == "tool" else _IGNORED.get(kind, ()),
            summary=summary,
            description=description,
            resource_name=getattr(target, "__name__", ""),
        )
        return given.with_options(self, operation, options) if options else operation

    def _middleware(self, definition: "Any") -> "Service | None":
        return self.attempt(lambda: self.wiring().middleware(definition))

    def _function(self, target: "Ref", signature: "Signature") -> Record:
        check_function(signature)
        fields: list[Field] = []
        has_star = False
        for parameter in signature.parameters:
            if parameter.kind == "double_star":
                from opfold.compiler.analysis.records import unpacked

                keywords = self.attempt(lambda: unpacked(self.types, parameter))  # noqa: B023 - called now
                fields += [each for each in keywords or () if each.name not in signature.bound]
                continue
            try:
                field = read_field(self.types, parameter, find=self._find, place="function")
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
            fields = self._completer(fields)
        return Record(target.name, tuple(fields), make=target)

    def _find(self, wanted: "Any", optional: bool) -> "Service | None":
        # An explicit Inject[...] has no use for a default: a missing service is a mistake.
        return self.wiring().find(wanted)

    def _completer(self, fields: list[Field]) -> list[Field]:
        """Its arguments are the text typed so far and, if it takes them, the other arguments already given."""
        arguments = [field for field in fields if field.source == "argument"]
        if len(arguments) not in (1, 2):
            raise Mistake("unsupported-signature", "a completer takes (text) or (text, arguments)", "Change it.")
        keys = dict(zip(arguments, ("value", "arguments"), strict=False))
        return [field.replace(key=keys[field], type=ANY) if field in keys else field for field in fields]

    def _result(self, signature: "Signature") -> "Type | None":
        is_async = (signature.outer if signature.outer.endswith("generator") else signature.inner) == "async_generator"
        yields = is_async or signature.inner == "generator"
        if signature.result is ABSENT:
            return Items(ANY, "iterator", is_async=is_async) if yields else None
        result = types_for(self.entry.apps, is_result=True, detail=self.detail).read(signature.result, signature.scope)
        if not yields:
            return result
        if not (isinstance(result, Items) and result.container == "iterator"):
            fix = f"Annotate it {'AsyncIterator' if is_async else 'Iterator'}[T]."
            raise Mistake("unsupported-type", "a generator's result must be an iterator", fix)
        return result.replace(is_async=is_async)

    def _converted(self, result: "Type | None", signature: "Signature") -> tuple[Custom, ...]:
        """A converter may mask a value, so it must also hold where no annotation names its class."""
        if not any(isinstance(each, Scalar) and each.kind in ("any", "content") for each in walk(result or ANY)):
            return ()
        types = types_for(self.entry.apps, is_result=True, detail=self.detail)
        classes = [cls for cls, each in types.converters.items() if _has_instances(cls) and each.options["dump"]]
        nodes = [types.read(cls, signature.scope) for cls in classes]
        return tuple(node for node in nodes if isinstance(node, Custom))

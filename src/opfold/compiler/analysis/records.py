"""Record types: dataclasses, attrs classes, NamedTuple, TypedDict and msgspec.Struct."""

from opfold.compiler.analysis import Mistake, loaded, unsupported
from opfold.compiler.analysis.fields import assemble
from opfold.compiler.analysis.signature import (
    SELF,
    Parameter,
    annotations_of,
    class_names,
    peel,
    scope_of,
    special_form,
)
from opfold.compiler.model import Field, Record, Ref, Type, reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Literal

    from opfold.compiler.analysis.fields import Member, Place
    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.analysis.types import TypeReader

    Hints = Mapping[str, tuple[Any, AnnotationScope]]
    RecordKind = Literal["pydantic", "dataclass", "attrs", "struct", "namedtuple", "typeddict"]


def kind_of(cls: type) -> "RecordKind | None":
    if hasattr(cls, "__pydantic_fields__"):
        return "pydantic"
    if hasattr(cls, "__dataclass_fields__"):
        return "dataclass"
    if hasattr(cls, "__attrs_attrs__"):
        return "attrs"
    if hasattr(cls, "__struct_fields__"):
        return "struct"
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return "namedtuple"
    return "typeddict" if issubclass(cls, dict) and hasattr(cls, "__total__") else None


def record(
    types: "TypeReader", cls: type, arguments: "Sequence[Type]", scope: "AnnotationScope", place: "Place" = "record"
) -> Type | None:
    """`arguments` fill the type variables of a generic record. Gives None if `cls` is no record."""
    kind = kind_of(cls)
    if kind is None:
        return None
    if getattr(cls, "__abstractmethods__", None) and not types.is_result:
        raise unsupported(cls, "is abstract, so no argument can be made from it")

    def build() -> Type:
        if kind == "pydantic":
            from opfold.compiler.analysis.pydantic_models import model

            return model(types, cls, scope_of(cls, class_names(cls, scope.locals)), place)
        return _plain_record(types, cls, kind, class_hints(cls, scope.locals, types, arguments), scope, place)

    # A model validates the dicts and tuples inside it again, but takes other instances as they are.
    outer = types.in_pydantic
    types.in_pydantic = kind == "pydantic" or (outer and kind in ("typeddict", "namedtuple"))
    try:
        node = types.once(("record", id(cls), place, *map(id, arguments)), arguments, cls.__name__, build)
    finally:
        types.in_pydantic = outer
    if kind != "pydantic" or types.is_result or place == "request":
        return node
    from opfold.compiler.analysis.pydantic_models import self_parsed

    return self_parsed(cls, node, is_nested=outer)


def class_hints(
    cls: type, names: "Mapping[str, Any]", types: "TypeReader", arguments: "Sequence[Type]" = ()
) -> "Hints":
    """Each annotation of a class and its bases, with the scope of the class that wrote it."""
    variables = {cls: dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))}
    scopes = {}
    copied: dict[str, tuple[Any, AnnotationScope]] = {}  # a TypedDict holds its bases' annotations as its own
    for base in cls.__mro__[:-1]:
        scopes[base] = scope_of(base, class_names(base, names) | {SELF: cls}).replace(variables=variables.get(base, {}))
        for generic in vars(base).get("__orig_bases__", ()):
            origin = getattr(generic, "__origin__", generic)
            if isinstance(origin, type) and kind_of(origin):
                given = [types.read(each, scopes[base]) for each in getattr(generic, "__args__", ())]
                variables[origin] = dict(zip(getattr(origin, "__parameters__", ()), given, strict=False))
                if origin not in cls.__mro__:
                    copied |= class_hints(origin, names, types, given)
    hints = {name: (hint, scopes[base]) for base in reversed(scopes) for name, hint in annotations_of(base).items()}
    return hints | {name: hint for name, hint in copied.items() if name in hints and hints[name][0] == hint[0]}


def _plain_record(
    types: "TypeReader", cls: "Any", kind: "RecordKind", hints: "Hints", scope: "AnnotationScope", place: "Place"
) -> Record:
    made = reference(cls)
    node = Record(cls.__name__, (), "call", made, made)
    if types.is_result and kind not in ("typeddict", "struct"):
        return assemble(types, node, cls, _instance_members(cls, kind, hints, scope), place)
    import opfold.compiler.analysis.members as members

    if kind == "typeddict":
        return assemble(types, Record(cls.__name__, (), "dict"), cls, members.typed_dict_members(cls, hints), place)
    if kind == "struct":
        return members.struct(types, made, hints, place)
    return assemble(types, node, cls, members.constructor_members(made, kind, hints, scope), place)


def _instance_members(cls: "Any", kind: "RecordKind", hints: "Hints", scope: "AnnotationScope") -> "Iterator[Member]":
    """What an instance holds, which may be more or less than its constructor takes."""
    if kind == "dataclass":
        found = [(each.name, each.name, None, each.default) for each in loaded("dataclasses", "fields")(cls)]
    elif kind == "attrs":
        found = [(each.alias, each.name, each.type, each.default) for each in cls.__attrs_attrs__]
    else:
        found = [(name, name, None, None) for name in cls._fields]
    for name, attribute, stated, default in found:
        hint, inner = hints.get(attribute, (stated or object, scope))
        yield Parameter(name, "keyword_only", hint, inner, Ref(default, name)), {"attribute": attribute}, ()


def unpacked(types: "TypeReader", parameter: Parameter) -> tuple[Field, ...]:
    """The keywords that `**kwargs: Unpack[SomeTypedDict]` takes."""
    annotation, _, scope = peel(parameter.annotation, parameter.scope)
    if special_form(annotation) == "Unpack":
        annotation, _, scope = peel(annotation.__args__[0], scope)
        cls = getattr(annotation, "__origin__", annotation)
        if isinstance(cls, type) and kind_of(cls) == "typeddict":
            arguments = [types.read(each, scope) for each in getattr(annotation, "__args__", ())]
            hints = class_hints(cls, scope.locals, types, arguments)
            return _plain_record(types, cls, "typeddict", hints, scope, "request").fields
    fix = "Annotate it Unpack[SomeTypedDict], or use a dict parameter. A decorator's wrapper needs functools.wraps."
    raise Mistake("unsupported-signature", f"**{parameter.name} has no names to publish", fix)

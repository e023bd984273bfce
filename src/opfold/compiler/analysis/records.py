"""Record types: dataclasses, attrs classes, NamedTuple, TypedDict and msgspec.Struct."""

from opfold.compiler.analysis import Mistake, loaded, unsupported
from opfold.compiler.analysis.members import Member, assemble
from opfold.compiler.analysis.signature import (
    SELF,
    Parameter,
    annotations_of,
    class_names,
    peel,
    read_method,
    scope_of,
    special_form,
)
from opfold.compiler.model import Choice, Field, Record, Ref, Type, reference
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Literal

    from opfold.compiler.analysis.fields import Place
    from opfold.compiler.analysis.members import LibraryFacts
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
    for base in cls.__mro__:
        scopes[base] = scope_of(base, class_names(base, names) | {SELF: cls}).replace(variables=variables.get(base, {}))
        for generic in vars(base).get("__orig_bases__", ()):
            origin = getattr(generic, "__origin__", generic)
            if isinstance(origin, type) and kind_of(origin):
                given = [types.read(each, scopes[base]) for each in getattr(generic, "__args__", ())]
                variables[origin] = dict(zip(getattr(origin, "__parameters__", ()), given, strict=False))
                if origin not in cls.__mro__:
                    copied |= class_hints(origin, names, types, given)
    hints = {
        name: (hint, scopes[base]) for base in reversed(cls.__mro__) for name, hint in annotations_of(base).items()
    }
    return hints | {name: hint for name, hint in copied.items() if name in hints and hints[name][0] == hint[0]}


def constructor_parameters(cls: Ref, names: "Mapping[str, Any]", hints: "Hints") -> list[Parameter]:
    """A generated `__init__` may not carry its class's annotations, so there those of `hints` come first."""
    method = "__new__" if kind_of(cls.value) == "namedtuple" else "__init__"
    function = getattr(cls.value, method)
    if function is object.__init__:
        return []
    is_generated = not hasattr(function, "__code__") or function.__code__.co_filename.startswith("<")
    attributes = {each.alias: each for each in getattr(cls.value, "__attrs_attrs__", ())}
    parameters = []
    for parameter in read_method(cls, method, names).parameters:
        attribute = attributes.get(parameter.name)
        if parameter.kind.endswith("star"):
            continue
        if hint := hints.get(attribute.name if attribute else parameter.name):
            # With a converter, attrs annotates the parameter with what that takes.
            is_own = not is_generated or (attribute is not None and attribute.converter is not None)
            if is_own and parameter.annotation is not ABSENT:
                scope = hint[1] if is_generated else parameter.scope.replace(variables=hint[1].variables)
                parameter = parameter.replace(scope=scope)
            else:
                parameter = parameter.replace(annotation=hint[0], scope=hint[1])
        parameters.append(parameter)
    return parameters


def _plain_record(
    types: "TypeReader", cls: "Any", kind: "RecordKind", hints: "Hints", scope: "AnnotationScope", place: "Place"
) -> Record:
    made = reference(cls)
    if kind == "typeddict":
        return assemble(types, Record(cls.__name__, (), "dict"), cls, _typed_dict_members(cls, hints), place)
    if kind == "struct":
        node = assemble(
            types, Record(cls.__name__, (), "keywords", made, made), cls, _struct_members(types, cls, hints), place
        )
        config = cls.__struct_config__
        if config.tag is None:
            return node
        key = config.tag_field
        tag = Field(key, Choice((config.tag,)), "tag").replace(required=types.is_result, cli_name=key)
        return node.replace(fields=(tag, *node.fields))
    members = (
        _instance_members(cls, kind, hints, scope)
        if types.is_result
        else _constructor_members(made, kind, hints, scope)
    )
    return assemble(types, Record(cls.__name__, (), "call", made, made), cls, members, place)


def _typed_dict_members(cls: "Any", hints: "Hints") -> "Iterator[Member]":
    for name, (hint, scope) in hints.items():
        # Under postponed annotations the class itself cannot see Required and NotRequired.
        forms = [getattr(each, "_name", None) for each in peel(hint, scope)[1]]
        required = "Required" in forms or (name in cls.__required_keys__ and "NotRequired" not in forms)
        yield Member(Parameter(name, "keyword_only", hint, scope, None), {"required": required})


def _struct_members(types: "TypeReader", cls: "Any", hints: "Hints") -> "Iterator[Member]":
    names, missing = cls.__struct_fields__, loaded("msgspec", "NODEFAULT")
    defaults = (missing,) * (len(names) - len(cls.__struct_defaults__)) + cls.__struct_defaults__
    for name, key, default in zip(names, cls.__struct_encode_fields__, defaults, strict=True):
        facts: LibraryFacts = {"key": key} if types.is_result else {"key": key, "required": default is missing}
        given = None if default is missing or type(default).__name__ == "Factory" else Ref(default, name)
        yield Member(Parameter(name, "keyword_only", *hints[name], given), facts)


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
        yield Member(Parameter(name, "keyword_only", hint, inner, Ref(default, name)), {"attribute": attribute})


def _constructor_members(cls: Ref, kind: "RecordKind", hints: "Hints", scope: "AnnotationScope") -> "Iterator[Member]":
    attributes = {each.alias: each.name for each in getattr(cls.value, "__attrs_attrs__", ())}
    for parameter in constructor_parameters(cls, scope.locals, hints):
        facts: LibraryFacts = {"attribute": attributes.get(parameter.name, parameter.name)}
        if parameter.kind == "either":
            facts["passing"] = "positional"  # classes are called much faster without keywords
        default = parameter.default and parameter.default.value
        if default is loaded("attr", "NOTHING") or default is loaded("dataclasses", "_HAS_DEFAULT_FACTORY"):
            facts["copies"] = False  # the constructor knows this sentinel by identity, and calls the factory
        yield Member(parameter, facts)


def unpacked(types: "TypeReader", parameter: Parameter) -> tuple[Field, ...]:
    """The keywords that `**kwargs: Unpack[SomeTypedDict]` takes."""
    annotation, _, scope = peel(parameter.annotation, parameter.scope)
    if special_form(annotation) == "Unpack":
        annotation, _, scope = peel(annotation.__args__[0], scope)
        cls = getattr(annotation, "__origin__", annotation)
        if isinstance(cls, type) and kind_of(cls) == "typeddict":
            arguments = [types.read(each, scope) for each in getattr(annotation, "__args__", ())]
            members = _typed_dict_members(cls, class_hints(cls, scope.locals, types, arguments))
            return assemble(types, Record(cls.__name__, (), "dict"), cls, members, "request").fields
    fix = "Annotate it Unpack[SomeTypedDict], or use a dict parameter. A decorator's wrapper needs functools.wraps."
    raise Mistake("unsupported-signature", f"**{parameter.name} has no names to publish", fix)

"""The members of a TypedDict and a msgspec.Struct, and those that a class's constructor takes."""

from opfold.compiler.analysis import loaded
from opfold.compiler.analysis.fields import assemble
from opfold.compiler.analysis.signature import Parameter, peel, read_method
from opfold.compiler.model import Choice, Field, Record, Ref
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from opfold.compiler.analysis.fields import LibraryFacts, Member, Place
    from opfold.compiler.analysis.records import Hints, RecordKind
    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.analysis.types import TypeReader


def constructor_parameters(
    cls: Ref, kind: "RecordKind | None", names: "Mapping[str, Any]", hints: "Hints"
) -> list[Parameter]:
    """A generated `__init__` may not carry its class's annotations, so there those of `hints` come first."""
    method = "__new__" if kind == "namedtuple" else "__init__"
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


def constructor_members(cls: Ref, kind: "RecordKind", hints: "Hints", scope: "AnnotationScope") -> "Iterator[Member]":
    attributes = {each.alias: each.name for each in getattr(cls.value, "__attrs_attrs__", ())}
    for parameter in constructor_parameters(cls, kind, scope.locals, hints):
        facts: LibraryFacts = {"attribute": attributes.get(parameter.name, parameter.name)}
        if parameter.kind == "either":
            facts["passing"] = "positional"  # classes are called much faster without keywords
        default = parameter.default and parameter.default.value
        if default is loaded("attr", "NOTHING") or default is loaded("dataclasses", "_HAS_DEFAULT_FACTORY"):
            facts["copies"] = False  # the constructor knows this sentinel by identity, and calls the factory
        yield parameter, facts, ()


def typed_dict_members(cls: "Any", hints: "Hints") -> "Iterator[Member]":
    for name, (hint, scope) in hints.items():
        # Under postponed annotations the class itself cannot see Required and NotRequired.
        forms = [getattr(each, "_name", None) for each in peel(hint, scope)[1]]
        required = "Required" in forms or (name in cls.__required_keys__ and "NotRequired" not in forms)
        yield Parameter(name, "keyword_only", hint, scope, None), {"required": required}, ()


def _struct_members(types: "TypeReader", cls: "Any", hints: "Hints") -> "Iterator[Member]":
    names, missing = cls.__struct_fields__, loaded("msgspec", "NODEFAULT")
    defaults = (missing,) * (len(names) - len(cls.__struct_defaults__)) + cls.__struct_defaults__
    for name, key, default in zip(names, cls.__struct_encode_fields__, defaults, strict=True):
        facts: LibraryFacts = {"key": key} if types.is_result else {"key": key, "required": default is missing}
        given = None if default is missing or type(default).__name__ == "Factory" else Ref(default, name)
        yield Parameter(name, "keyword_only", *hints[name], given), facts, ()


def struct(types: "TypeReader", cls: Ref, hints: "Hints", place: "Place") -> Record:
    empty = Record(cls.value.__name__, (), "keywords", cls, cls)
    node = assemble(types, empty, cls.value, _struct_members(types, cls.value, hints), place)
    config = cls.value.__struct_config__
    if config.tag is None:
        return node
    tag = Field(config.tag_field, Choice((config.tag,)), "tag")
    return node.replace(fields=(tag.replace(required=types.is_result, cli_name=tag.key), *node.fields))

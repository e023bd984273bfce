"""The types that are more than a scalar or a union: choices, containers, aliases and registered classes."""

from __future__ import annotations

import sys

from opfold.analysis.types import alias_value, loaded, reference, special_form, unsupported
from opfold.model import Ref
from opfold.model.types import ANY, Choice, Custom, Items, Mapping, Scalar, Tuple, Type, Union, json_classes, walk
from opfold.model.types import NONE as NULL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.analysis.signature import Scope
    from opfold.analysis.types import Types
    from opfold.definition import Definition

CONTENT = Scalar("content")

_CONTAINERS = {
    **dict.fromkeys(("list", "Sequence", "MutableSequence", "Collection"), "list"),
    **dict.fromkeys(("set", "Set", "MutableSet"), "set"),
    **dict.fromkeys(("Iterable", "Iterator", "Generator"), "iterator"),
    **dict.fromkeys(("dict", "Mapping", "MutableMapping"), "dict"),
    "frozenset": "frozenset",
    "tuple": "tuple",
}


def composite(types: Types, annotation: Any, scope: Scope) -> Type:
    origin: Any = getattr(annotation, "__origin__", annotation) if not isinstance(annotation, type) else annotation
    arguments = getattr(annotation, "__args__", None) if origin is not annotation else None
    if special_form(annotation) == "Literal":
        return _literal(annotation)
    if type(origin).__name__ == "TypeAliasType":
        given = [types.read(each, scope) for each in arguments or ()]
        value, inner = alias_value(origin, scope)
        inner = inner.but(variables=dict(zip(origin.__type_params__, given, strict=False)))
        key = ("record", id(origin), *map(id, given))
        return types.once(key, given, origin.__name__, lambda: types.read(value, inner))
    if not isinstance(origin, type):
        raise unsupported(annotation)
    if origin.__module__ in ("builtins", "collections.abc") and origin.__name__ in _CONTAINERS:
        container = _CONTAINERS[origin.__name__]
        if origin.__name__ in ("Iterator", "Generator") and not types.is_result:
            raise unsupported(annotation, "can only be a result")
        return types.structure(annotation, scope, lambda: _container(types, annotation, container, arguments, scope))
    if _subclass(origin, "enum", "Enum"):
        return _enum(origin)
    if _subclass(origin, "opfold.runtime.content", "Content"):
        if not types.is_result:
            raise unsupported(annotation, "can only be a result")
        return CONTENT
    from opfold.analysis.records import record

    if (found := record(types, origin, [types.read(each, scope) for each in arguments or ()], scope)) is not None:
        return found
    if "pydantic" in sys.modules and (types.in_pydantic or hasattr(origin, "__get_pydantic_core_schema__")):
        from opfold.analysis.pydantic import adapted

        return adapted(types, annotation)
    raise unsupported(annotation)


def _subclass(cls: type, module: str, name: str) -> bool:
    base = loaded(module, name)
    return isinstance(base, type) and issubclass(cls, base)


def _is_json(value: object) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and value - value == 0)


def _enum(cls: Any) -> Choice:
    members = list(cls)
    if _subclass(cls, "enum", "Flag"):
        raise unsupported(cls, "is a Flag, whose combinations have no JSON form; use a set of a plain Enum")
    if not members:
        raise unsupported(cls, "has no members")
    by_value = all(_is_json(member.value) for member in members)
    values = tuple(member.value if by_value else member.name for member in members)
    position = {id(member): index for index, member in enumerate(members)}
    return Choice(values, reference(cls), tuple((name, position[id(each)]) for name, each in cls.__members__.items()))


def _literal(annotation: Any) -> Type:
    members = tuple(each for each in annotation.__args__ if each is not None)
    enums = [each for each in members if _subclass(type(each), "enum", "Enum")]
    values = tuple(each.value if any(each is member for member in enums) else each for each in members)
    if not all(map(_is_json, values)):
        raise unsupported(annotation, "holds a value that JSON cannot")
    if not members:
        return NULL
    names = tuple((each.name, index) for index, each in enumerate(members) if any(each is one for one in enums))
    choice = Choice(values, Ref(members, "members") if enums else None, names)
    return choice if len(members) == len(annotation.__args__) else Union((choice, NULL))


def _container(types: Types, annotation: Any, container: str, arguments: Any, scope: Scope) -> Type:
    if container == "tuple" and arguments is not None and arguments[1:] != (...,):
        return Tuple(tuple(types.read(each, scope) for each in arguments))
    if container == "dict":
        if arguments and len(arguments) != 2:
            raise unsupported(annotation, "needs a key type and a value type")
        key, value = (types.read(each, scope) for each in arguments) if arguments else (ANY, ANY)
        if key is not ANY and json_classes(key) & {list, dict}:
            raise unsupported(annotation, "has keys that cannot be JSON keys")
        return Mapping(key, value)
    item = types.read(arguments[0], scope) if arguments else ANY
    if container.endswith("set") and not types.is_result and not all(map(_can_be_hashed, walk(item))):
        raise unsupported(annotation, "has items that cannot be hashed")
    return Items(item, container)


def _can_be_hashed(node: Type) -> bool:
    if hasattr(node, "style"):
        cls = getattr(node, "cls", None)
        return cls is not None and cls.value.__hash__ is not None
    return True


def converted(types: Types, definition: Definition, scope: Scope) -> Type:
    """A class that the author registered with `app.converter`."""
    from opfold.analysis.types import Types

    others = {cls: each for cls, each in types.converters.items() if each is not definition}
    wire = Types(others, is_result=types.is_result, detail=types.detail).read(definition.options["wire"], scope)
    role = "dump" if types.is_result else "parse"
    cls = definition.target
    # An instance passes as already converted, unless JSON's own values would count as instances.
    known = isinstance(cls, type) and (types.is_result or cls.__module__ != "builtins")
    return Custom(wire, reference(definition.options[role], role), reference(cls) if known else None)

"""The types that are more than a scalar or a union: choices, containers, aliases and registered classes."""

import sys

from opfold.compiler.analysis import Mistake, is_json_scalar, loaded, name_of, refuse_foreign, unsupported
from opfold.compiler.analysis.signature import alias_value, special_form
from opfold.compiler.model import (
    ANY,
    BINARY_INPUT,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    TEXT_INPUT,
    Choice,
    Custom,
    Items,
    Limited,
    Mapping,
    Record,
    RecursiveRef,
    Ref,
    Scalar,
    Tuple,
    Type,
    Union,
    json_classes,
    reference,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Container
    from opfold.definition import Definition

CONTENT = Scalar("content")
_RESULT_PACKAGES = ("sqlite3", "sqlalchemy", "numpy", "pandas", "polars", "mcp", "mcp_types", "fastmcp")

_ASYNC_ITERATORS = ("AsyncIterable", "AsyncIterator", "AsyncGenerator")
_CONTAINERS: "dict[str, Container | Literal['dict']]" = {
    **dict.fromkeys(("list", "Sequence", "MutableSequence", "Collection", "deque"), "list"),
    **dict.fromkeys(("set", "Set", "MutableSet"), "set"),
    **dict.fromkeys(("Iterable", "Iterator", "Generator", *_ASYNC_ITERATORS), "iterator"),
    **dict.fromkeys(("dict", "Mapping", "MutableMapping", "OrderedDict", "Counter", "defaultdict"), "dict"),
    "frozenset": "frozenset",
    "tuple": "tuple",
}


def composite(types: "TypeReader", annotation: "Any", scope: "AnnotationScope") -> Type:
    origin: Any = getattr(annotation, "__origin__", annotation) if not isinstance(annotation, type) else annotation
    arguments = getattr(annotation, "__args__", None) if origin is not annotation else None
    if special_form(annotation) == "Literal":
        return _literal(annotation)
    if type(origin).__name__ == "TypeAliasType":
        given = _type_arguments(types, arguments, scope)
        value, inner = alias_value(origin, scope)
        inner = inner.replace(variables=dict(zip(origin.__type_params__, given, strict=False)))
        key = ("record", id(origin), *map(id, given))
        return types.once(key, given, origin.__name__, lambda: types.read(value, inner))
    if not isinstance(origin, type):
        raise unsupported(annotation)
    if origin.__module__ in ("builtins", "collections", "collections.abc") and origin.__name__ in _CONTAINERS:
        if origin.__name__ in ("Iterator", "Generator", "defaultdict", *_ASYNC_ITERATORS) and not types.is_result:
            raise unsupported(annotation, "can only be a result")
        return types.structure(annotation, scope, lambda: _container(types, annotation, origin, arguments, scope))
    if origin.__module__ == "typing" and origin.__name__ in ("TextIO", "BinaryIO", "IO"):
        return _input(types, annotation, origin.__name__, arguments)
    refuse_foreign(origin)
    if types.is_result and (library := _library_result(origin)) is not None:
        return library
    if (standard := _standard(types, origin)) is not None:
        return standard
    if _subclass(origin, "enum", "Enum"):
        return _enum(origin)
    if _subclass(origin, "opfold.convert.content", "Content"):
        if not types.is_result:
            raise unsupported(annotation, "can only be a result")
        return CONTENT
    from opfold.compiler.analysis.records import record

    if (found := record(types, origin, _type_arguments(types, arguments, scope), scope)) is not None:
        return found
    if "pydantic" in sys.modules and (types.in_pydantic or hasattr(origin, "__get_pydantic_core_schema__")):
        from opfold.compiler.analysis.pydantic_types import adapted

        return adapted(types, annotation)
    raise unsupported(annotation)


def _input(types: "TypeReader", annotation: "Any", name: str, arguments: "Any") -> Type:
    if types.is_result:
        raise unsupported(annotation, "can only be a parameter")
    if name == "IO" and arguments not in ((str,), (bytes,)):
        raise unsupported(annotation, "is neither TextIO nor BinaryIO")
    return TEXT_INPUT if name == "TextIO" or arguments == (str,) else BINARY_INPUT


def _type_arguments(types: "TypeReader", annotations: "Any", scope: "AnnotationScope") -> list[Type]:
    """Equal arguments are one object, by which `N[list[int]]` is recognised when it comes up again inside itself."""
    known = types.arguments

    def shape(part: "Any") -> object:
        if isinstance(part, Type) and not isinstance(part, (Record, RecursiveRef)) and id(part) not in known:
            key = (type(part), *map(shape, vars(part).values()))
            part = known.setdefault(key, part)
            known[id(part)] = part
        if isinstance(part, tuple):
            return tuple(map(shape, part))
        if isinstance(part, Ref):
            return id(part.value)
        return (type(part), part) if is_json_scalar(part) else id(part)

    nodes = [types.read(each, scope) for each in annotations or ()]
    return [known.get(shape(node), node) for node in nodes]


def _subclass(cls: type, module: str, name: str) -> bool:
    base = loaded(module, name)
    return isinstance(base, type) and issubclass(cls, base)


def _standard(types: "TypeReader", cls: type) -> Type | None:
    """The standard library's other classes that are made from one scalar."""
    package = cls.__module__.partition(".")[0]
    if package == "pathlib" or cls is loaded("os", "PathLike"):
        is_pure = cls.__name__.startswith("Pure") and not types.is_result
        return Custom(STR, reference(cls), reference(cls), Scalar("path")) if is_pure else Scalar("path")
    if _subclass(cls, "pathlib", "Path"):
        return Scalar("path") if types.is_result else Custom(Scalar("path"), reference(cls))
    if package == "ipaddress":
        return Custom(STR, reference(str if types.is_result else cls), reference(cls))
    if cls is bytearray:
        return Scalar("bytes") if types.is_result else Custom(Scalar("bytes"), reference(cls))
    return None


def _library_result(cls: type) -> Type | None:
    """The classes of database drivers, data libraries and MCP's SDKs that can be results."""
    if {base.__module__.partition(".")[0] for base in cls.__mro__}.isdisjoint(_RESULT_PACKAGES):
        return None
    from opfold.convert.libraries import descends, is_frame, is_row
    from opfold.convert.sdk import is_sdk_content

    if is_sdk_content(cls):
        return CONTENT
    if is_row(cls):
        return Mapping(STR, ANY)
    if is_frame(cls):
        return Items(Mapping(STR, ANY), "list")
    numbers = {"bool": BOOL, "bool_": BOOL, "integer": INT, "floating": FLOAT}
    return next((scalar for name, scalar in numbers.items() if descends(cls, ("numpy",), name)), None)


def _enum(cls: "Any") -> Choice:
    members = list(cls)
    if _subclass(cls, "enum", "Flag"):
        raise unsupported(cls, "is a Flag, whose combinations have no JSON form; use a set of a plain Enum")
    if not members:
        raise unsupported(cls, "has no members")
    by_value = all(is_json_scalar(member.value) for member in members)
    values = tuple(member.value if by_value else member.name for member in members)
    position = {id(member): index for index, member in enumerate(members)}
    return Choice(values, reference(cls), tuple((name, position[id(each)]) for name, each in cls.__members__.items()))


def _literal(annotation: "Any") -> Type:
    members = tuple(each for each in annotation.__args__ if each is not None)
    enums = [each for each in members if _subclass(type(each), "enum", "Enum")]
    values = tuple(each.value if any(each is member for member in enums) else each for each in members)
    if not all(map(is_json_scalar, values)):
        raise unsupported(annotation, "holds a value that JSON cannot")
    if not members:
        return NONE
    names = tuple((each.name, index) for index, each in enumerate(members) if any(each is one for one in enums))
    choice = Choice(values, Ref(members, "members") if enums else None, names)
    return choice if len(members) == len(annotation.__args__) else Union((choice, NONE))


def _container(types: "TypeReader", annotation: "Any", cls: type, arguments: "Any", scope: "AnnotationScope") -> Type:
    container = _CONTAINERS[cls.__name__]
    if any(getattr(each, "__unpacked__", False) is True for each in arguments or ()):
        raise unsupported(annotation, "unpacks another tuple")
    if container == "tuple" and arguments is not None and arguments[1:] != (...,):
        return Tuple(tuple(types.read(each, scope) for each in arguments))
    count = 2 if container == "dict" and cls.__name__ != "Counter" else 1
    if arguments and len(arguments) != count and cls.__name__ not in ("tuple", "Generator", "AsyncGenerator"):
        raise unsupported(annotation, "needs a key type and a value type" if count == 2 else "takes one type")
    first, *rest = [types.read(each, scope) for each in arguments[:count]] if arguments else [ANY] * count
    make = reference(cls) if cls.__module__ == "collections" and not types.is_result else None
    if container == "dict":
        if first is not ANY and json_classes(first) & {list, dict}:
            raise unsupported(annotation, "has keys that cannot be JSON keys")
        return Mapping(first, rest[0] if rest else INT, make)
    if container.endswith("set") and not types.is_result and not _can_be_hashed(first):
        raise unsupported(annotation, "has items that cannot be hashed")
    return Items(first, container, make, cls.__name__ in _ASYNC_ITERATORS)


def _can_be_hashed(node: Type) -> bool:
    if isinstance(node, Limited):
        return _can_be_hashed(node.base)
    if isinstance(node, (Union, Tuple)):
        return all(map(_can_be_hashed, node.members if isinstance(node, Union) else node.items))
    if isinstance(node, Items):
        return node.container in ("tuple", "frozenset") and _can_be_hashed(node.item)
    if isinstance(node, Record):
        return node.cls is not None and node.cls.value.__hash__ is not None
    return not isinstance(node, Mapping)


def converted(types: "TypeReader", definition: "Definition", scope: "AnnotationScope") -> Type:
    """A class that the author registered with `app.converter`."""
    role = "dump" if types.is_result else "parse"
    if not callable(definition.options[role]):
        raise Mistake("bad-option", f"the converter of {name_of(definition.target)} has no {role}", "Give a function.")
    wire = types.without(definition).read(definition.options["wire"], scope)
    cls = definition.target
    # An instance passes as already converted, unless JSON's own values would count as instances.
    known = isinstance(cls, type) and (types.is_result or cls.__module__ != "builtins")
    return Custom(wire, reference(definition.options[role], role), reference(cls) if known else None)

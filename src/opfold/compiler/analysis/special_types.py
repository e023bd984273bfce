"""The types that most operations do without: generics, aliases, inputs, libraries' classes and registered ones."""

from opfold.compiler.analysis import Mistake, is_json_scalar, is_subclass, loaded, name_of, unsupported
from opfold.compiler.analysis.signature import SELF, alias_value
from opfold.compiler.model import (
    ANY,
    BINARY_INPUT,
    BOOL,
    CONTENT,
    FLOAT,
    INT,
    STR,
    TEXT_INPUT,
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
    reference,
    union_of,
    walk,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.analysis.types import TypeReader
    from opfold.definition import Definition


def stand_in(types: "TypeReader", annotation: "Any", origin: "Any", arguments: "Any", scope: "AnnotationScope") -> Type:
    """A type variable, `Self` or an alias."""
    if type(annotation).__name__ == "TypeVar":
        return scope.variables.get(annotation) or _unfilled(types, annotation, scope)
    if annotation is loaded("typing", "Self") and SELF in scope.locals:
        cls = scope.locals[SELF]
        return types.read(cls[cls.__parameters__] if getattr(cls, "__parameters__", ()) else cls, scope)
    if type(origin).__name__ != "TypeAliasType":
        raise unsupported(annotation)
    given = type_arguments(types, arguments, scope)
    value, inner = alias_value(origin, scope)
    inner = inner.replace(variables=dict(zip(origin.__type_params__, given, strict=False)))
    key = ("record", id(origin), *map(id, given))
    return types.once(key, given, origin.__name__, lambda: types.read(value, inner))


def _unfilled(types: "TypeReader", variable: "Any", scope: "AnnotationScope") -> Type:
    if hasattr(variable, "has_default") and variable.has_default():
        options = (variable.__default__,)
    else:
        options = variable.__constraints__ or (variable.__bound__ or object,)
    return types.structure(variable, scope, lambda: union_of([types.read(each, scope) for each in options]))


def type_arguments(types: "TypeReader", annotations: "Any", scope: "AnnotationScope") -> list[Type]:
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


def library_class(types: "TypeReader", annotation: "Any", cls: type, arguments: "Any", gives_data: bool) -> Type | None:
    """`gives_data` says that it comes from a database driver, a data library or one of MCP's SDKs."""
    if cls.__module__ == "typing" and cls.__name__ in ("TextIO", "BinaryIO", "IO"):
        return _input(types, annotation, cls.__name__, arguments)
    if gives_data and types.is_result and (found := _library_result(cls)) is not None:
        return found
    if is_subclass(cls, "opfold.convert.content", "Content"):
        if not types.is_result:
            raise unsupported(annotation, "can only be a result")
        return CONTENT
    return _standard(types, cls)


def _input(types: "TypeReader", annotation: "Any", name: str, arguments: "Any") -> Type:
    if types.is_result:
        raise unsupported(annotation, "can only be a parameter")
    if name == "IO" and arguments not in ((str,), (bytes,)):
        raise unsupported(annotation, "is neither TextIO nor BinaryIO")
    types.has_inputs = True
    return TEXT_INPUT if name == "TextIO" or arguments == (str,) else BINARY_INPUT


def _standard(types: "TypeReader", cls: type) -> Type | None:
    """The standard library's other classes that are made from one scalar."""
    package = cls.__module__.partition(".")[0]
    if package == "pathlib" or cls is loaded("os", "PathLike"):
        is_pure = cls.__name__.startswith("Pure") and not types.is_result
        return Custom(STR, reference(cls), reference(cls), Scalar("path")) if is_pure else Scalar("path")
    if is_subclass(cls, "pathlib", "Path"):
        return Scalar("path") if types.is_result else Custom(Scalar("path"), reference(cls))
    if package == "ipaddress":
        return Custom(STR, reference(str if types.is_result else cls), reference(cls))
    if cls is bytearray:
        return Scalar("bytes") if types.is_result else Custom(Scalar("bytes"), reference(cls))
    return None


def _library_result(cls: type) -> Type | None:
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


def can_be_hashed(node: Type) -> bool:
    if isinstance(node, Limited):
        return can_be_hashed(node.base)
    if isinstance(node, (Union, Tuple)):
        return all(map(can_be_hashed, node.members if isinstance(node, Union) else node.items))
    if isinstance(node, Items):
        return node.container in ("tuple", "frozenset") and can_be_hashed(node.item)
    if isinstance(node, Record):
        return node.cls is not None and node.cls.value.__hash__ is not None
    return not isinstance(node, Mapping)


def converted(types: "TypeReader", definition: "Definition", scope: "AnnotationScope") -> Type:
    """A class that the author registered with `app.converter`."""
    role = "dump" if types.is_result else "parse"
    if not callable(definition.options[role]):
        raise Mistake("bad-option", f"the converter of {name_of(definition.target)} has no {role}", "Give a function.")
    # The wire type may be the converted class itself, read in the usual way.
    others = {cls: each for cls, each in types.converters.items() if each is not definition}
    wires = type(types)(others, types.is_result, types.detail)
    wire = wires.read(definition.options["wire"], scope)
    types.has_inputs |= wires.has_inputs
    cls = definition.target
    # An instance passes as already converted, unless JSON's own values would count as instances.
    known = has_instances(cls) and (types.is_result or cls.__module__ != "builtins")
    return Custom(wire, reference(definition.options[role], role), reference(cls) if known else None)


def registered(types: "TypeReader", result: Type, scope: "AnnotationScope") -> tuple[Custom, ...]:
    """A converter may mask a value, so it must also hold where no annotation names its class."""
    if not any(isinstance(each, Scalar) and each.kind in ("any", "content") for each in walk(result)):
        return ()
    nodes = [types.read(cls, scope) for cls, each in types.converters.items() if each.options["dump"]]
    return tuple(node for node in nodes if isinstance(node, Custom))


def has_instances(cls: "Any") -> bool:
    """Whether a value can be told to be of this type. It cannot for a NewType or a TypedDict."""
    try:
        issubclass(object, cls)
    except TypeError:
        return False
    return isinstance(cls, type)

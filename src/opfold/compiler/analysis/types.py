"""Annotations to the type tree: scalars, unions, choices and containers here, and the way to all other types."""

import sys

from opfold.compiler.analysis import (
    Mistake,
    conflict,
    is_instance,
    is_json_scalar,
    is_marker,
    is_subclass,
    refuse_foreign,
    restriction,
    unsupported,
)
from opfold.compiler.analysis.signature import GenericAlias, UnionType, peel, special_form, unset_value
from opfold.compiler.model import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Choice,
    Items,
    Mapping,
    RecursiveRef,
    Ref,
    Scalar,
    Tuple,
    Type,
    Union,
    json_classes,
    reference,
    union_of,
)
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal

    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.model import Container, Detail
    from opfold.definition import Definition

_PLAIN = {str: STR, int: INT, float: FLOAT, bool: BOOL, type(None): NONE, object: ANY, bytes: Scalar("bytes")}
_STANDARD = (
    ("pathlib", "Path", Scalar("path")),
    ("typing", "Any", ANY),
    ("typing", "NoReturn", NONE),
    ("typing", "Never", NONE),
    ("typing", "LiteralString", STR),
    ("datetime", "date", Scalar("date")),
    ("datetime", "datetime", Scalar("datetime")),
    ("datetime", "time", Scalar("time")),
    ("datetime", "timedelta", Scalar("timedelta")),
    ("decimal", "Decimal", Scalar("decimal")),
    ("uuid", "UUID", Scalar("uuid")),
)
_ASYNC_ITERATORS = ("AsyncIterable", "AsyncIterator", "AsyncGenerator")
_CONTAINERS: "dict[str, Container | Literal['dict']]" = {
    **dict.fromkeys(("list", "Sequence", "MutableSequence", "Collection", "deque"), "list"),
    **dict.fromkeys(("set", "Set", "MutableSet"), "set"),
    **dict.fromkeys(("Iterable", "Iterator", "Generator", *_ASYNC_ITERATORS), "iterator"),
    **dict.fromkeys(("dict", "Mapping", "MutableMapping", "OrderedDict", "Counter", "defaultdict"), "dict"),
    "frozenset": "frozenset",
    "tuple": "tuple",
}
_DATA_PACKAGES = ("sqlite3", "sqlalchemy", "numpy", "pandas", "polars", "mcp", "mcp_types", "fastmcp")
_SPECIAL_PACKAGES = ("typing", "pathlib", "os", "ipaddress", "opfold", *_DATA_PACKAGES)  # see `library_class`
_DEPTH = 40  # of the types under way at once


class Annotation:
    """The annotation of a whole parameter or result. Those that are written alike share one, which is read once."""

    parts: "Any" = None  # see `fields.unwrapped`
    node: "Type | None" = None

    def __init__(self, written: "Any", scope: "AnnotationScope") -> None:
        self._written = written  # keeps the ids in its key from being reused
        self.value = scope.evaluate(written) if type(written) is str else written
        self.scope = scope


def _spelling(annotation: "Any") -> object:
    """A key for an annotation. Equality would not do: it ignores a union's order, and takes 1 for True."""
    cls = type(annotation)
    if cls is GenericAlias:
        return id(annotation.__origin__), annotation.__unpacked__, *map(_spelling, annotation.__args__)
    if cls is UnionType:
        return "|", *map(_spelling, annotation.__args__)
    return annotation if cls is str else id(annotation)


class TypeReader:
    """Reads types in one direction. Operations share what it has read, but for parameters' records and inputs."""

    def __init__(self, converters: "dict[Any, Definition]", is_result: bool, detail: "Detail") -> None:
        self.converters = converters
        self.is_result = is_result
        self.detail = detail
        self.in_pydantic = False  # inside a model, which runs its own validators
        self.strips_text = False  # inside a model that strips its strings
        self.restriction: object = None  # that of the marker on the field being read
        self.has_inputs = self.has_markers = False
        self._annotations: dict[object, Annotation] = {}
        self._own_types = 0  # how often it has met a type that operations do not share
        self.arguments: dict[object, Type] = {}  # one node for each distinct argument of a generic type
        self._done: dict[object, Type] = {}
        self._failed: dict[object, Mistake] = {}
        self._open: dict[tuple[Any, ...], list[RecursiveRef]] = {}  # the types under way, and the links to each
        self._later: dict[tuple[Any, ...], tuple[RecursiveRef, Callable[[], Type]]] = {}
        self._alive: list[object] = []  # keeps the ids in those keys from being reused

    def next_operation(self) -> None:
        self.has_inputs = self.has_markers = False
        if self._alive:
            self.arguments, self._done, self._failed, self._later, self._alive = {}, {}, {}, {}, []

    def annotation(self, written: "Any", scope: "AnnotationScope") -> Annotation:
        if scope.locals or scope.variables or self._open:  # it may mean something else than elsewhere in its module
            return Annotation(written, scope)
        key = id(scope.globals), written if type(written) is type else _spelling(written)
        found = self._annotations.get(key)
        if found is None:
            found = self._annotations[key] = Annotation(written, scope)
        return found

    def read_whole(self, annotation: Annotation) -> Type:
        if annotation.node is not None:
            return annotation.node
        before = self._own_types
        node = self.read(annotation.value, annotation.scope)
        # Several parameters may mention one record, which must be one node. A result has nothing beside it.
        if self.is_result or (self._own_types == before and not self.has_inputs):
            annotation.node = node
        return node

    def read(self, annotation: "Any", scope: "AnnotationScope", extra: "Sequence[Any]" = ()) -> Type:
        """`extra` is metadata from outside the annotation."""
        bare, metadata, inner = peel(annotation, scope, not self.converters)  # an alias may have a converter
        if self.converters and not self._is_converted(bare):
            bare, more, inner = peel(bare, inner)
            metadata[:0] = more
        metadata += extra
        for item in metadata:
            if is_marker(item):
                self.check_marker(item)
            elif type(item) is not str:
                import opfold.compiler.analysis.constraints as constraints

                return constraints.constrained(self, bare, inner, metadata)
        return self.read_bare(bare, inner)

    def check_marker(self, marker: object) -> None:
        """Deep in a type, Env or Setting would silently become an argument that any caller can set."""
        if restriction(marker) not in (None, self.restriction) and not self.is_result:
            raise conflict(f"{type(marker).__name__} is inside the type", "Put it on the whole parameter.")

    def _is_converted(self, annotation: "Any") -> bool:
        return id(annotation) in map(id, self.converters)

    def read_bare(self, annotation: "Any", scope: "AnnotationScope") -> Type:
        if self.converters and self._is_converted(annotation):
            from opfold.compiler.analysis.special_types import converted

            self._own_types += 1  # its wire type may be one
            return converted(self, self.converters[annotation], scope)
        if type(annotation) is type and annotation in _PLAIN:
            return _PLAIN[annotation]
        form = special_form(annotation)
        if form == "Literal":
            return _literal(annotation)
        if form == "Union":
            members = [each for each in annotation.__args__ if unset_value(each) is ABSENT]
            return self.structure(annotation, scope, lambda: union_of([self.read(each, scope) for each in members]))
        origin: Any = annotation if isinstance(annotation, type) else getattr(annotation, "__origin__", annotation)
        arguments = None if origin is annotation else getattr(annotation, "__args__", None)
        for module, name, scalar in _STANDARD if origin is annotation else ():
            if annotation is getattr(sys.modules.get(module), name, ABSENT):
                return scalar
        if not isinstance(origin, type):
            from opfold.compiler.analysis.special_types import stand_in

            return stand_in(self, annotation, origin, arguments, scope)
        if origin.__module__ in ("builtins", "collections", "collections.abc") and origin.__name__ in _CONTAINERS:
            if origin.__name__ in ("Iterator", "Generator", "defaultdict", *_ASYNC_ITERATORS) and not self.is_result:
                raise unsupported(annotation, "can only be a result")
            return self.structure(annotation, scope, lambda: _container(self, annotation, origin, arguments, scope))
        return self._class(annotation, origin, arguments, scope)

    def _class(self, annotation: "Any", cls: type, arguments: "Any", scope: "AnnotationScope") -> Type:
        refuse_foreign(cls)
        packages = {str(base.__module__).partition(".")[0] for base in cls.__mro__}
        if arguments or cls is bytearray or not packages.isdisjoint(_SPECIAL_PACKAGES):
            import opfold.compiler.analysis.special_types as special

            gives_data = not packages.isdisjoint(_DATA_PACKAGES)
            if (found := special.library_class(self, annotation, cls, arguments, gives_data)) is not None:
                return found
        if is_subclass(cls, "enum", "Enum"):
            return _enum(cls)
        import opfold.compiler.analysis.records as records

        given = special.type_arguments(self, arguments, scope) if arguments else ()
        if (found := records.record(self, cls, given, scope)) is not None:
            return found
        if "pydantic" in sys.modules and (self.in_pydantic or hasattr(cls, "__get_pydantic_core_schema__")):
            from opfold.compiler.analysis.pydantic_types import adapted

            return adapted(self, annotation)
        raise unsupported(annotation)

    def structure(self, annotation: "Any", scope: "AnnotationScope", build: "Callable[[], Type]") -> Type:
        """Build a union or a container, which an alias can make recursive."""
        # Counting open records makes a cycle that passes through a record close at that record.
        records = [key[0] for key in self._open].count("record")
        variables = tuple(map(id, scope.variables.values()))
        return self.once(("alias", id(annotation), id(scope.globals), variables, records), annotation, "Value", build)

    def once(self, key: "tuple[Any, ...]", annotation: "Any", name: str, build: "Callable[[], Type]") -> Type:
        """Build a type unless that is done or under way, in which case link to it."""
        key = (*key, self.in_pydantic)
        if key[0] == "record" or key in self._open:
            self._own_types += 1
        if key in self._done:
            return self._done[key]
        if key in self._failed:
            raise self._failed[key]
        if key in self._open:
            if not self._open[key]:
                self._open[key].append(RecursiveRef(name, []))
            return self._open[key][0]
        if len(self._open) > 2 * _DEPTH or len(self._alive) > 10_000:
            raise Mistake("unsupported-type", f"{name} is nested too deeply, or expands without end", "Simplify it.")
        self._alive.append(annotation)
        if key[0] == "record" and len(self._open) > _DEPTH:
            # Many records that mention each other, as in a syntax tree, would otherwise outgrow Python's stack.
            return self._later.setdefault(key, (RecursiveRef(name, []), build))[0]
        self._open[key] = []
        try:
            node = build()
        except Mistake as mistake:
            self._done.clear()  # some of these link to what has just failed
            self._failed[key] = Mistake(mistake.kind, mistake.cause, mistake.fix)
            raise
        finally:
            links = self._open.pop(key)
        for link in links:
            if link is node or (isinstance(node, Union) and link in node.members):
                raise unsupported(annotation, "is one of its own alternatives")
            link.holder.append(node)
        if key[0] == "record":
            self._done[key] = node
        if self._later and not self._open:
            self._catch_up()
        return node

    def _catch_up(self) -> None:
        """Build the records that `once` put off for lying too deep."""
        outer = self.in_pydantic
        self._open["catching up",] = []  # while anything is open, `once` does not call this again
        try:
            while self._later:
                (*key, self.in_pydantic), (link, build) = self._later.popitem()
                link.holder.append(self.once(tuple(key), None, link.name, build))
        finally:
            self.in_pydantic = outer
            del self._open["catching up",]


def _enum(cls: "Any") -> Choice:
    members = list(cls)
    if is_subclass(cls, "enum", "Flag"):
        raise unsupported(cls, "is a Flag, whose combinations have no JSON form; use a set of a plain Enum")
    if not members:
        raise unsupported(cls, "has no members")
    by_value = all(is_json_scalar(member.value) for member in members)
    values = tuple(member.value if by_value else member.name for member in members)
    position = {id(member): index for index, member in enumerate(members)}
    return Choice(values, reference(cls), tuple((name, position[id(each)]) for name, each in cls.__members__.items()))


def _literal(annotation: "Any") -> Type:
    members: list[Any] = []
    values, names = [], []
    for member in annotation.__args__:
        if member is None:
            continue
        value = member
        if type(member) is not str and is_instance(member, "enum", "Enum"):
            value = member.value
            names.append((member.name, len(members)))
        if not is_json_scalar(value):
            raise unsupported(annotation, "holds a value that JSON cannot")
        members.append(member)
        values.append(value)
    if not members:
        return NONE
    choice = Choice(tuple(values), Ref(tuple(members), "members") if names else None, tuple(names))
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
    if container.endswith("set") and not types.is_result:
        from opfold.compiler.analysis.special_types import can_be_hashed

        if not can_be_hashed(first):
            raise unsupported(annotation, "has items that cannot be hashed")
    return Items(first, container, make, cls.__name__ in _ASYNC_ITERATORS)

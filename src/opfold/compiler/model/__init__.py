"""What analysis learned about the definitions: operations, and the tree of types behind their parameters."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import abc
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any, Literal, Protocol, TypeVar, dataclass_transform

    from opfold.program.tables import Background, Hook, Shape

    T = TypeVar("T")
    ScalarKind = Literal[
        "str", "int", "float", "bool", "none", "any", "content", "text_input", "binary_input",
        "bytes", "decimal", "path", "uuid", "date", "time", "datetime", "timedelta",
    ]  # fmt: skip
    Container = Literal["list", "tuple", "set", "frozenset", "iterator"]
    Source = Literal["argument", "env", "setting", "credential", "service", "context", "call", "job", "tag"]
    Passing = Literal["keyword", "positional", "star"]
    RecordStyle = Literal["call", "keywords", "mapping", "dict"]
    ServiceForm = Literal["plain", "generator", "manager", "resolver"]
    OperationKind = Literal["tool", "prompt", "resource", "template", "completer", "builtin"] | Hook
    Awaits = Literal["never", "always", "maybe"]
    # "run" skips what only people read; "show" has all; "write" leaves out defaults that are computed at import.
    Detail = Literal["run", "show", "write"]

    class OperationNames(Protocol):
        """Where an operation appears. The registry knows this without reading its signature."""

        id: str
        kind: OperationKind  # "tool" for any `@app.operation`, even one that is only a command
        commands: tuple[str, ...]  # words joined by spaces; the first is the main one
        mcp: str | None  # the tool's or prompt's name, or the URI
        hidden: bool
else:

    def dataclass_transform(**_):
        return lambda cls: cls


def changed_copy(self: "T", **changes: "Any") -> "T":
    other = object.__new__(type(self))
    other.__dict__ = self.__dict__ | changes
    return other


class Ref:
    """An object of the author's that generated code uses: by its own name, or by `steps` from `parent`."""

    def __init__(
        self, value: "Any", name: str, parent: "Ref | None" = None, steps: "tuple[str | int, ...]" = ()
    ) -> None:
        self.value = value
        self.name = name
        self.parent = parent
        self.steps = steps

    def child(self, value: "Any", name: str, *steps: "str | int") -> "Ref":
        return Ref(value, name, self.parent or self, self.steps + steps)


def reference(thing: "Any", fallback: str = "function") -> Ref:
    name = getattr(thing, "__name__", fallback)
    return Ref(thing, name if isinstance(name, str) and name.isidentifier() else fallback)


def value_of(held: "Any") -> "Any":
    """The model holds a plain value as it is, and any other as a Ref."""
    return held.value if isinstance(held, Ref) else held


@dataclass_transform(frozen_default=True, eq_default=False)
class Type:
    """Frozen for mypy, and compared by identity. `dataclasses` would take longer to import than a command to run."""

    def __init__(self, *values: "Any", **named: "Any") -> None:
        if values:
            named.update(zip(type(self).__annotations__, values))  # noqa: B905 - the rest have defaults
        self.__dict__ = named

    replace = changed_copy


class Scalar(Type):
    kind: "ScalarKind"  # its converters are `to_<kind>` and `from_<kind>`


STR, INT, FLOAT, BOOL = Scalar("str"), Scalar("int"), Scalar("float"), Scalar("bool")
NONE, ANY, CONTENT = Scalar("none"), Scalar("any"), Scalar("content")
TEXT_INPUT, BINARY_INPUT = Scalar("text_input"), Scalar("binary_input")
TEXT_KINDS = ("str", "bytes", "decimal", "path", "uuid", "date", "time", "datetime", "timedelta")
_JSON_CLASSES = {"int": int, "float": float, "bool": bool, "none": type(None), "content": dict}  # the rest are text


class Choice(Type):
    """A literal or an enum. `members` iterates over the Python objects that pair with the JSON `values`."""

    values: "tuple[Any, ...]"
    members: "Ref | None" = None
    names: "tuple[tuple[str, int], ...]" = ()  # each name of an enum's member, with its index in `values`

    @property
    def in_words(self) -> str:
        values = [f'"{value}"' if isinstance(value, str) else as_text(value) for value in self.values[:30]]
        more = f" and {len(self.values) - 30} more" if len(self.values) > 30 else ""
        return ("one of " if len(values) > 1 else "") + ", ".join(values) + more


class Items(Type):
    item: Type
    container: "Container"
    make: "Ref | None" = None  # turns the list into another class, such as a deque
    is_async: bool = False  # of an iterator


class Tuple(Type):
    items: "tuple[Type, ...]"


class Mapping(Type):
    key: Type
    value: Type
    make: "Ref | None" = None  # turns the dict into another class


class Union(Type):
    members: "tuple[Type, ...]"


class Limited(Type):
    base: Type
    limits: "tuple[tuple[str, Any], ...]"  # (rule, bound); a bound that is not a plain literal is a Ref


class Custom(Type):
    """A type that travels as `wire` and is made, or taken apart, by the author's function."""

    wire: Type
    convert: "Ref | None"
    cls: "Ref | None" = None
    published: "Type | None" = None  # shown in place of `wire`
    schema: "dict[str, Any] | None" = None  # a library's own schema for it
    secret: bool = False  # no message may show what was sent


class RecursiveRef(Type):
    """A type's mention of itself: the only place where the tree has a cycle."""

    name: str
    holder: "list[Type]"  # filled once the target is complete


class Field:
    """A parameter, or a field of a record. Analysis fills it in, and nothing changes it afterwards."""

    def __init__(
        self,
        name: str,
        type: Type,
        source: "Source" = "argument",
        passing: "Passing" = "keyword",
        default: "Ref | None" = None,
        factory: "Ref | None" = None,
    ) -> None:
        self.name = name  # the keyword that the function or constructor takes
        self.key = name  # its name in JSON
        self.attribute = name  # its name on an instance
        self.type = type
        self.source = source
        self.passing = passing
        self.default = default  # absent for an optional field that is simply left out
        self.factory = factory
        self.required = True

    replace = changed_copy

    copies: bool = False  # the default is mutable
    shown: "Any" = None  # the default as JSON, where it is published
    other_keys: "tuple[str, ...]" = ()  # names that are accepted too, and not published
    examples: "tuple[Any, ...]" = ()  # as JSON
    help: str = ""
    positional: bool = False
    cli_name: str = ""
    flags: "tuple[str, ...]" = ()
    over_mcp: bool = True  # whether an MCP client may give this argument
    hidden: bool = False  # from help and completion
    counts: bool = False  # its value is how often its flag is given
    takes_remainder: bool = False  # all further words, even those that look like flags
    env: "str | None" = None
    header: "str | None" = None
    service: "Service | None" = None
    # In results only
    getter: "Ref | None" = None  # takes the instance, in place of reading `attribute`
    unset: "Ref | None" = None  # the value that leaves the field out

    @property
    def may_be_absent(self) -> bool:
        """Whether it is left out when not given, as an optional key of a TypedDict is."""
        return not self.required and self.default is None and self.factory is None

    @property
    def is_input(self) -> bool:
        """Whether it is a `TextIO` or a `BinaryIO`, or a list of them."""
        if type(self.type) is Scalar:
            return is_input(self.type)
        node = not_null(self.type.base if isinstance(self.type, Limited) else self.type)
        node = node.base if isinstance(node, Limited) else node
        if isinstance(node, Items) and not node.container.endswith("set") and node.make is None:
            node = node.item
        return is_input(node)

    @property
    def has_secret_type(self) -> bool:
        return any(type(each) is Custom and each.secret for each in walk(self.type, fields=False))

    @property
    def is_secret(self) -> bool:
        return (self.env is not None and self.source != "setting") or self.has_secret_type

    @property
    def is_supplied(self) -> bool:
        """Whether its value comes with the call, from somebody other than the caller."""
        return self.source in ("setting", "credential")

    @property
    def spellings(self) -> list[str]:
        """An option's flags, the main one first."""
        if not self.flags:
            return ["--" + self.cli_name]
        further = [flag.replace("_", "-").lower() if flag.startswith("--") else flag for flag in map(str, self.flags)]
        return list(dict.fromkeys(["--" + self.cli_name, *further]))


class Record(Type):
    """Named fields: a record type, or the parameters of a function.

    `style` says how to make one: "call" passes every field to `make`, "keywords" passes those given, "mapping" passes
    one dict of those given, and "dict" is that dict itself.
    """

    name: str
    fields: "tuple[Field, ...]"
    style: "RecordStyle" = "call"
    make: "Ref | None" = None
    cls: "Ref | None" = None

    @property
    def arguments(self) -> list[Field]:
        """The fields that callers see."""
        return [field for field in self.fields if field.source in ("argument", "tag")]

    @property
    def mcp_arguments(self) -> list[Field]:
        return [field for field in self.fields if field.over_mcp and field.source in ("argument", "tag")]


def scalar_kind(node: Type) -> "ScalarKind | None":
    return node.kind if isinstance(node, Scalar) else None


def is_input(node: Type) -> bool:
    return node is TEXT_INPUT or node is BINARY_INPUT


def union_of(members: "Sequence[Type]") -> Type:
    flat = [each for member in members for each in (member.members if isinstance(member, Union) else (member,))]
    unique = tuple(dict.fromkeys(flat))
    if ANY in unique:
        return ANY
    return unique[0] if len(unique) == 1 else Union(unique)


def unparsed(published: Type, convert: Ref | None = None) -> Type:
    """A type that a validator of the author's parses, and so gets as it was sent."""
    return Custom(ANY, convert, published=published)


def core(node: Type) -> Type:
    """The type that callers see, without limits, links and converters."""
    if type(node) is Limited:
        return core(node.base)
    if type(node) is Custom:
        return core(node.published or node.wire)
    return core(node.holder[0]) if type(node) is RecursiveRef and node.holder else node


def alternatives(node: Type) -> "list[Type]":
    node = core(node)
    if type(node) is not Union:
        return [node]
    found = []
    for member in node.members:
        found += alternatives(member)
    return found


def non_null_alternatives(node: Type) -> list[Type]:
    return [each for each in alternatives(node) if each is not NONE]


def not_null(node: Type) -> Type:
    if type(node) is not Union or NONE not in node.members:
        return node
    members = [member for member in node.members if member is not NONE]
    return members[0] if len(members) == 1 else Union(tuple(members))


def json_classes(node: Type) -> "set[type]":
    """The classes that this type's values have once they are JSON data."""
    found: set[type] = set()
    for each in alternatives(node):
        if each is ANY:
            found |= {str, int, float, bool, list, dict, type(None)}
        elif type(each) is Scalar:
            found.add(_JSON_CLASSES.get(each.kind, str))
        elif type(each) is Choice:
            found.update(map(type, each.values))
        else:
            found.add(list if type(each) in (Items, Tuple) else dict)
    return found


def non_null_classes(node: Type) -> set[type]:
    return json_classes(node) - {type(None)}


def walk(node: Type, fields: bool = True) -> "list[Type]":
    """This type and every type inside it, once each. Without `fields`, it stays out of records."""
    found, seen = [node], {node}
    for each in found:  # which grows
        if type(each) is Record:
            parts: Sequence[object] = [field.type for field in each.fields] if fields else ()
        else:
            parts = () if type(each) in (Scalar, Choice) else [*vars(each).values()]
        for value in parts:
            for part in value if isinstance(value, (tuple, list)) else (value,):
                if isinstance(part, Type) and part not in seen:
                    seen.add(part)
                    found.append(part)
    return found


def as_text(value: "Any") -> str:
    """A JSON scalar as it is typed on a command line."""
    if value is None:
        return "null"
    return value if isinstance(value, str) else str(value).lower()


class Service:
    """A service or a middleware. `signature.make` is the author's class or function."""

    def __init__(
        self,
        provides: "Ref | None",
        signature: Record,
        form: "ServiceForm" = "plain",
        is_async: bool = False,
        per_app: bool = False,
        streams: bool = False,
    ) -> None:
        self.provides = provides
        self.signature = signature
        self.form = form  # a "resolver" is called with `provides`
        self.is_async = is_async
        self.per_app = per_app
        self.streams = streams  # a middleware that lets an iterator result pass uncollected


class Operation:
    """Anything that can be called: resources, prompts, built-in commands and a server's hooks too.

    Analysis fills it in, and nothing changes it afterwards.
    """

    def __init__(self, names: "OperationNames", request: Record, result: "Type | None") -> None:
        self.names = names
        self.request = request  # a function's parameters, or a class operation's request
        self.result = result  # None when there is no annotation

    replace = changed_copy

    handler: "Record | None" = None  # a class operation's constructor
    passes_context: bool = False  # to `execute`
    converted: "tuple[Custom, ...]" = ()  # the registered classes, which may turn up where the result is `Any`
    awaits: "Awaits" = "never"  # "maybe" for a sync wrapper around an async function
    middleware: "tuple[Service, ...]" = ()
    formatter: "Ref | None" = None
    formatter_takes_context: bool = False
    formatter_is_generator: bool = False
    confirm: "str | Ref | None" = None  # a template, or a function
    mcp_formatter: "Ref | None" = None
    paged: bool = False
    timeout: "float | None" = None
    parallel: bool = False
    background: "Background" = False
    scopes: "tuple[str, ...]" = ()
    ignored: "tuple[str, ...]" = ()
    completers: "tuple[str, ...]" = ()
    has_inputs: bool = False  # a `TextIO` or a `BinaryIO`
    is_hook: bool = False  # one of a server's own, which no caller sees
    # For people and catalogs only
    title: "str | None" = None
    summary: str = ""
    description: str = ""
    hints: "tuple[tuple[str, bool], ...]" = ()
    input_schema: "abc.Mapping[str, Any] | None" = None
    tags: "tuple[str, ...]" = ()
    meta: "abc.Mapping[str, Any] | None" = None
    icons: "tuple[dict[str, Any], ...]" = ()
    resource_name: str = ""
    mime_type: "str | None" = None

    @property
    def shape(self) -> "Shape":
        result = self.result
        if result is None or core(result) is ANY:
            return "untyped"
        if (result.base if type(result) is Limited else result) is STR:
            return "text"
        for each in alternatives(result):
            if CONTENT in (alternatives(each.item) if type(each) is Items else (each,)):
                return "content"
        return "object" if json_classes(result) == {dict} else "value"

    @property
    def path_inputs(self) -> "dict[str, bool]":
        """The inputs for which a server with roots also takes `NAME_path`, and whether each is a list."""
        if not self.has_inputs:
            return {}
        fields = self.request.arguments
        keys = {field.key for field in fields}
        inputs = [field for field in fields if field.is_input and field.over_mcp and f"{field.key}_path" not in keys]
        return {field.key: list in json_classes(field.type) for field in inputs}

    def all_records(self) -> "list[Record]":
        own = [self.request] if self.handler is None else [self.request, self.handler]
        for each in self.middleware:
            own.append(each.signature)
        return records_behind(own)

    def all_fields(self) -> "Iterator[Field]":
        """Its parameters, and those of every service and middleware behind it."""
        return (field for record in self.all_records() for field in record.fields)


def records_behind(records: "Iterable[Record]") -> "list[Record]":
    """These signatures, and those of the services that they need at any depth."""
    found = list(records)
    for record in found:  # which grows
        for field in record.fields:
            if field.service is not None and field.service.signature not in found:
                found.append(field.service.signature)
    return found

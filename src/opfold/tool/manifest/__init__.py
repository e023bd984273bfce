"""The manifest: all that callers can rely on in an app, as a file that users keep.

Every later release must read each version whole, so nothing here may be renamed, removed or given another meaning or
default, and an addition needs a new `VERSION`. Types are in our own terms, since JSON Schema cannot tell a datetime
result from text, or state a bound on a date.
"""

from __future__ import annotations

from typing import Any, Literal

import msgspec

from opfold.convert.jsonfile import read_object
from opfold.convert.jsontext import dumps
from opfold.errors import UsageError
from opfold.text import one_line

VERSION = 2

Value = str | int | float | bool | None
Kind = Literal["operation", "prompt", "resource"]
Background = Literal["optional", "required"] | None
Scalar = Literal[
    "str", "int", "float", "bool", "none", "any", "content",
    "bytes", "decimal", "path", "uuid", "date", "time", "datetime", "timedelta",
    "text_input", "binary_input",  # since version 2
]  # fmt: skip


class Part(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Node(Part, tag_field="kind", tag=str.lower):
    pass


class Choice(Node):
    values: list[Value]
    names: dict[str, Value] = {}  # an enum's, which callers may send too


class Items(Node):
    item: Type


class Tuple(Node):
    items: list[Type]


class Mapping(Node):
    key: Type
    value: Type


class Union(Node):
    members: list[Type]


class Limit(Part):
    rule: str
    bound: Any  # a duration in seconds; a date or a decimal as text; a function by name
    text: str


class Limited(Node):
    base: Type
    limits: list[Limit]


class Record(Node):
    fields: list[Field]


class Named(Node):
    name: str  # a key of the operation's `types`


Type = Scalar | Choice | Items | Tuple | Mapping | Union | Limited | Record | Named


class Field(Part):
    """A parameter, a field of a record or an environment variable."""

    name: str
    type: Type
    required: bool = True
    default: Any = None  # where the source spells it out
    help: str = ""
    cli_name: str = ""  # empty for a field that only JSON can reach
    action: str = "value"  # `compiler.tables.field_action`
    flags: list[str] = []
    positional: bool = False
    env: str | None = None
    header: str | None = None
    # Since version 2
    hidden: bool = False
    remainder: bool = False
    mcp: bool = True  # False for an option that only the command line has
    leading: bool = False  # it belongs to a Click or Typer group, and comes before the command's name


class Operation(Part):
    """Prompts and resources too."""

    id: str
    kind: Kind
    commands: list[str] = []  # the first is the main one
    mcp: str | None = None  # the tool's or prompt's name, or the URI
    hidden: bool = False
    summary: str = ""
    description: str = ""
    parameters: list[Field] = []
    result: Type = "any"
    shape: str = "untyped"  # `program.tables.Shape`
    types: dict[str, Type] = {}
    variables: list[Field] = []  # one with a header is a credential
    confirm: str | None = None
    timeout: float | None = None
    background: Background = None
    scopes: list[str] = []
    hints: dict[str, bool] = {}
    formatted: bool = False
    input_schema: dict[str, Any] | None = None  # only a hand-written one
    mime_type: str | None = None
    # Since version 2
    settings: list[str] = []  # the names of those behind it
    library: str = ""  # "Click" or "Typer" for a command of an included app, which is no operation
    paged: bool = False
    mcp_formatted: bool = False
    tags: list[str] = []
    meta: dict[str, Any] = {}
    icons: list[dict[str, Any]] = []

    def alternatives(self, node: Type, limits: tuple[Limit, ...] = (), seen: tuple[str, ...] = ()) -> list[Alternative]:
        """The kinds of value that a type admits, without unions and names."""
        if isinstance(node, Named):
            if node.name not in self.types:
                raise UsageError(f"The manifest is damaged: {one_line(f'{self.id} has no type {node.name}')}.")
            return [] if node.name in seen else self.alternatives(self.types[node.name], limits, (*seen, node.name))
        if isinstance(node, Union):
            return [each for member in node.members for each in self.alternatives(member, limits, seen)]
        if isinstance(node, Limited):
            return self.alternatives(node.base, (*limits, *node.limits), seen)
        return [(node, limits)]


Alternative = tuple[Type, tuple[Limit, ...]]


class Manifest(Part):
    opfold_manifest: int
    name: str
    version: str
    description: str
    builtins: dict[str, str]  # the role of each built-in flag and command
    ignored_arguments: list[str]
    operations: list[Operation]
    # Since version 2
    defaults: dict[str, str] = {}  # the default command of each group that has one; the root is ""
    config: bool = False
    settings: list[Field] = []
    setting_types: dict[str, Type] = {}
    instructions: str | None = None  # None where the description stands for them
    meta: dict[str, Any] = {}
    icons: list[dict[str, Any]] = []
    hooks: dict[str, list[str]] = {}  # the functions' names, under "authenticator", "health" and "eager"

    def settings_as_operation(self) -> Operation:
        """Settings are compared and shown as an operation's options are."""
        return Operation("settings", "operation", parameters=self.settings, types=self.setting_types)


def as_data(manifest: Manifest) -> dict[str, Any]:
    return msgspec.to_builtins(manifest)  # type: ignore[no-any-return]


def as_text(manifest: Manifest) -> str:
    return msgspec.json.format(dumps(as_data(manifest))).decode() + "\n"


def read(file: str) -> Manifest:
    data = read_object(file)
    version = data.get("opfold_manifest")
    if type(version) is not int or version < 1:
        raise UsageError(f"{file} is not an Opfold manifest.", "Write one with `opfold inspect APP --out FILE`.")
    if version > VERSION:
        cause = f"{file} is a version {version} manifest, and this release of Opfold reads up to version {VERSION}."
        raise UsageError(cause, "Upgrade Opfold.")
    try:
        return msgspec.convert(msgspec.to_builtins(data, enc_hook=float), Manifest)  # some floats come as a subclass
    except msgspec.ValidationError as error:
        raise UsageError(f"The manifest is damaged: {error}.") from None

"""From the model to plain data: help, schemas and catalogs beside this file, and here a command's grammar.

That is the table by which the command line turns tokens into the arguments that `call` takes.
"""

from opfold.compiler.model import (
    ANY,
    BOOL,
    NONE,
    STR,
    Items,
    Mapping,
    Record,
    Tuple,
    Union,
    alternatives,
    is_input,
    non_null_alternatives,
    scalar_kind,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from opfold.compiler.model import Field, Type
    from opfold.program.commands import Action, Grammar, Slot

_CONTAINERS: "tuple[tuple[Action, type[Type]], ...]" = (("list", Items), ("pairs", Mapping), ("record", Record))


def action_of(node: "Type") -> "Action":
    """How words add up to a value of this type."""
    parts = non_null_alternatives(node)
    if parts == [BOOL]:
        return "switch"
    for action, cls in _CONTAINERS:
        if parts and all(isinstance(each, cls) for each in parts):
            return action
    if len(parts) == 1 and isinstance(parts[0], Tuple) and len(parts[0].items) == 1:
        return "list"
    return "several" if any(isinstance(each, (Items, Tuple)) for each in parts) else "value"


def field_action(field: "Field") -> "Action":
    return "count" if field.counts else action_of(field.type)


def item_type(node: "Type") -> "Type":
    """What one token is, for a type whose tokens are items or the values of pairs."""
    found: list[Type] = []
    for each in alternatives(node):
        if isinstance(each, Tuple):
            found += each.items
        elif isinstance(each, (Items, Mapping)):
            found.append(each.item if isinstance(each, Items) else each.value)
    return found[0] if len(found) == 1 else Union(tuple(found))


def word_types(node: "Type") -> "Sequence[Type]":
    """The type of each word in one value, or in one item of a list. Only a fixed tuple has more than one."""
    action = action_of(node)
    unit = item_type(node) if action in ("list", "pairs") else node
    parts = non_null_alternatives(unit)
    if action == "pairs" or len(parts) != 1 or not isinstance(parts[0], Tuple) or len(parts[0].items) < 2:
        return [unit]
    # A first word that is a list in JSON could not be told from the whole tuple.
    starts_with_list = any(isinstance(each, (Items, Tuple)) for each in alternatives(parts[0].items[0]))
    return [unit] if starts_with_list else parts[0].items


def names_file(node: "Type") -> bool:
    return scalar_kind(node) == "path" or is_input(node)


def _brackets(item: "Type", depth: int = 0) -> int | None:
    """How many `[` an item can start with. A token with more is a whole list. None if a token is always one item."""
    most = 0
    for each in alternatives(item):
        if each is ANY or depth > 8 or (each is STR and depth == 0) or names_file(each):
            return None
        if depth == 0 and any(str(value).startswith("[") for value in getattr(each, "values", ())):
            return None
        if isinstance(each, (Items, Tuple)):
            first = each.item if isinstance(each, Items) else next(iter(each.items), NONE)
            inner = _brackets(first, depth + 1)
            if inner is None:
                return None
            most = max(most, inner + 1)
    return most


def record_fields(node: "Type") -> "list[Field]":
    """The fields that a dotted flag can name. JSON reaches the others."""
    fields = [field for each in alternatives(node) if isinstance(each, Record) for field in each.arguments]
    keys: dict[str, set[str]] = {}
    for field in fields:
        keys.setdefault(field.cli_name, set()).add(field.key)
    usable = {name for name in keys if len(keys[name]) == 1 and name.isprintable() and not set(name) & set(" =.")}
    return [field for field in fields if field.cli_name in usable]


def variadic(request: Record) -> "Field | None":
    """The positional that takes any number of words: the last, or a list with only plain ones after it."""
    positionals = [field for field in request.arguments if field.positional]
    for field in reversed(positionals):
        action = action_of(field.type)
        if action == "list" or (field is positionals[-1] and action in ("several", "pairs")):
            return field
        if action not in ("value", "switch") or not field.required:
            break
    return None


def negations(request: Record, switch: "Field") -> dict[str, str]:
    """The flag that turns a switch off, by each long flag that turns it on. That of `--no-cache` is `--cache`."""
    taken = {flag for field in request.arguments for flag in field.spellings}
    found = {}
    for flag in switch.spellings:
        if flag.startswith("--no-") and "--" + flag[5:] not in taken:
            found[flag] = "--" + flag[5:]
        elif flag.startswith("--"):
            found[flag] = "--no-" + flag[2:]
    return found


class _Slots:
    """Makes slots, and numbers the records that they lead to. A record may contain itself."""

    def __init__(self) -> None:
        self.records: list[dict[str, Slot]] = []
        self._indexes: dict[tuple[Type, ...], int] = {}

    def of(self, field: "Field") -> "Slot":
        key, node, action = field.key, field.type, field_action(field)
        if action == "switch":
            return {"key": key, "action": action, "sets": True}
        if action == "list":
            return {
                "key": key,
                "action": action,
                "brackets": None if field.takes_remainder else _brackets(item_type(node)),
                "width": len(word_types(node)),
            }
        if action == "several":
            return {"key": key, "action": action, "width": len(word_types(node))}
        if action == "record":
            return {"key": key, "action": action, "record": self._index(node)}
        if action == "count":
            return {"key": key, "action": action}
        if action == "pairs":
            return {"key": key, "action": action}
        return {"key": key, "action": action}

    def _index(self, node: "Type") -> int:
        parts = tuple(alternatives(node))
        if parts not in self._indexes:
            self._indexes[parts] = len(self.records)
            fields: dict[str, Slot] = {}
            self.records.append(fields)
            fields.update((each.cli_name, self.of(each)) for each in record_fields(node))
        return self._indexes[parts]


def _positional(slot: "Slot", is_variadic: bool) -> "Slot":
    """A switch is written out as true or false. Any collection that cannot spread over words is one word of JSON."""
    if is_variadic or slot["action"] == "record" or (slot["action"] == "several" and slot["width"] > 1):
        return slot
    return {"key": slot["key"], "action": "value"}


def as_options(settings: "Iterable[Field]") -> Record:
    """Settings are parsed and shown as the options of a command would be."""
    unique: dict[str, Field] = {}
    for field in settings:
        first = unique.setdefault(field.attribute, field.replace(key=field.attribute, source="argument"))
        if field.help and not first.help:
            unique[field.attribute] = first.replace(help=field.help)
    return Record("settings", tuple(unique.values()))


def grammar(request: Record) -> "Grammar":
    slots, spread = _Slots(), variadic(request)
    table: Grammar = {
        "positionals": [],
        "variadic": None if spread is None else spread.key,
        "takes_remainder": spread is not None and spread.takes_remainder,
        "options": {},
        "groups": {},
        "records": slots.records,
        "names": {},
        "inputs": [field.key for field in request.arguments if field.is_input],
        "secrets": [field.key for field in request.arguments if field.is_secret],
    }
    for field in request.arguments:
        slot = slots.of(field)
        table["names"][field.key] = field.cli_name.upper() if field.positional else "--" + field.cli_name
        if slot["action"] == "record":
            table["groups"][field.cli_name] = slot
        if field.positional:
            table["positionals"].append(_positional(slot, field is spread))
            continue
        table["options"].update(dict.fromkeys(field.spellings, slot))
        if slot["action"] == "switch":
            for flag, negation in negations(request, field).items():
                for spelling in (negation, "--no-" + flag[2:]):  # the regular form works for every switch
                    table["options"].setdefault(spelling, {"key": field.key, "action": "switch", "sets": False})
    return table

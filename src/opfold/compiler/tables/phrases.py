"""Types and limits in words."""

from opfold.compiler.model import (
    NONE,
    Choice,
    Custom,
    Items,
    Limited,
    Mapping,
    Scalar,
    Tuple,
    Type,
    Union,
    alternatives,
    value_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SCALARS = {
    "str": "a string",
    "int": "an integer",
    "float": "a number",
    "bool": "true or false",
    "none": "null",
    "any": "any value",
    "bytes": "Base64 text",
    "decimal": "a decimal number",
    "path": "a path",
    "uuid": "a UUID",
    "date": "a date as YYYY-MM-DD",
    "time": "a time as HH:MM:SS",
    "datetime": "a date and time as YYYY-MM-DDTHH:MM:SS",
    "timedelta": "a duration such as PT1H30M or P2D",
    "text_input": "a file's content as text",
    "binary_input": "a file's content as Base64 text",
    "content": "an image, audio or a resource",
}
_RULES = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most", "multiple_of": "a multiple of"}
# Strings whose schema has a format or the like
_FORMATTED = ("bytes", "uuid", "date", "time", "datetime", "timedelta", "text_input", "binary_input")
BOUNDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
}
"""JSON Schema's name for each bound on a number."""


def expectation(node: Type) -> str:
    """What follows "expected" in an error."""
    parts = []
    for each in alternatives(node):
        if isinstance(each, Scalar):
            parts.append(_SCALARS[each.kind])
        elif isinstance(each, Choice):
            parts.append(each.in_words)
        else:
            parts.append("a list" if isinstance(each, (Items, Tuple)) else "an object")
    return " or ".join(dict.fromkeys(parts))


def limit_phrase(node: Limited, rule: str, bound: "Any") -> str:
    bound = value_of(bound)
    if rule.endswith("length"):
        unit = {"str": "character", "bytes": "byte"}.get(getattr(node.base, "kind", ""), "item")
        unit = "key" if isinstance(node.base, Mapping) else unit
        return f"at {'least' if rule == 'min_length' else 'most'} {bound} {unit}{'' if bound == 1 else 's'}"
    if rule == "pattern":
        return f"text that matches {bound}"
    if rule == "tz":
        return "a value with a UTC offset" if bound else "a value with no UTC offset"
    if rule == "predicate":
        name = getattr(bound, "__name__", "")
        return f"a value that passes {name if name.isidentifier() else 'its check'}"
    return f"{_RULES[rule]} {bound.isoformat() if hasattr(bound, 'isoformat') else bound}"


def requirements(node: Type) -> str:
    """The format and the limits of a value and of its items, or nothing. A record's fields have their own."""
    if type(node) is Scalar:
        return _SCALARS[node.kind] if node.kind in _FORMATTED else ""
    if type(node) is Choice:
        return ""
    if isinstance(node, Limited):
        limits = " and ".join(limit_phrase(node, *limit) for limit in node.limits)
        inner = requirements(node.base)
        return _listed(inner, limits) if isinstance(node.base, Scalar) else _listed(limits, inner)
    if isinstance(node, Custom):
        return requirements(node.published or node.wire) if node.schema is None else _stated(node.schema, node.wire)
    if isinstance(node, Items):
        return _of("each item", node.item)
    if isinstance(node, Tuple):
        return _listed(*(_of(f"item {number}", item) for number, item in enumerate(node.items, 1)))
    if isinstance(node, Mapping):
        return _listed(_of("each key", node.key), _of("each value", node.value))
    if not isinstance(node, Union):
        return ""
    members = {member: requirements(member) for member in node.members if member is not NONE}
    if len(members) == 1 or not any(members.values()):
        return "".join(members.values())
    kinds = [(expectation(member), needs) for member, needs in members.items()]
    return " or ".join(f"{kind} ({needs})" if needs and kind not in needs else needs or kind for kind, needs in kinds)


def _listed(*phrases: str) -> str:
    return ", ".join(filter(None, phrases))


def _of(subject: str, node: Type) -> str:
    return f"{subject} {needs}" if (needs := requirements(node)) else ""


def _stated(schema: "dict[str, Any]", wire: Type) -> str:
    """The same, from the schema that a library gives for a type of its own."""
    rules = BOUNDS | {"pattern": "pattern"}
    limits = tuple((rule, schema[keyword]) for rule, keyword in rules.items() if keyword in schema)
    named = f"the format {schema['format']}" if "format" in schema and not requirements(wire) else ""
    return _listed(named, requirements(Limited(wire, limits)))

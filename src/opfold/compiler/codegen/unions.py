"""Source for the converter of a union with several members."""

from opfold.compiler.codegen import literal, sequence
from opfold.compiler.model import (
    FLOAT,
    STR,
    Choice,
    Custom,
    Limited,
    Record,
    RecursiveRef,
    Type,
    Union,
    core,
    json_classes,
)
from opfold.compiler.tables.phrases import expectation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler.codegen.converters import Converters

_CLASSES = {str: "str", int: "int", float: "float", bool: "bool", list: "list", dict: "dict", type(None): "type(None)"}


def _overlaps(members: list[Type], is_result: bool) -> bool:
    """Whether one list or object may fit two of these."""

    def excludes(one: Type, other: Type) -> bool:
        if is_result or not (isinstance(one, Record) and isinstance(other, Record)):
            return False
        return not {each.key for each in one.arguments if each.required} <= {each.key for each in other.arguments}

    holders = [(core(member), json_classes(member) & {list, dict}) for member in members]
    return any(
        classes & more and not excludes(one, other) and not excludes(other, one)
        for index, (one, classes) in enumerate(holders)
        for other, more in holders[:index]
    )


def _tag(members: list[Type]) -> tuple[str, dict[str, int]] | tuple[()]:
    """The field, if any, whose text says which of these an object is, and the member's index for each text."""
    objects = {index: core(member) for index, member in enumerate(members) if dict in json_classes(member)}
    records = {index: each for index, each in objects.items() if isinstance(each, Record)}
    if len(records) < 2 or len(records) < len(objects):
        return ()
    tags = {
        index: {field.key: field.type.values for field in record.arguments if isinstance(field.type, Choice)}
        for index, record in records.items()
    }
    for key in next(iter(tags.values())):
        if all(key in each for each in tags.values()):
            pairs = [(text, index) for index, each in tags.items() for text in each[key] if isinstance(text, str)]
            if pairs and len(dict(pairs)) == len(pairs):
                return key, dict(pairs)
    return ()


def one_of(types: "Converters", node: Union) -> str:
    # Plain text goes first, so that a string arrives untouched; float last, since it takes any number and rounds.
    rank: dict[object, int] = {STR: 0, FLOAT: 2}
    ordered = sorted(node.members, key=lambda member: rank.get(getattr(member, "base", member), 1))
    members = [sequence([types.of(member), sequence(_own_classes(types, member))]) for member in ordered]
    settings = [expectation(node), not types.is_result, _overlaps(ordered, types.is_result), *_tag(ordered)]
    return types.call("one_of", sequence(members), *map(literal, settings))


def _own_classes(types: "Converters", node: Type) -> list[str]:
    """The classes of the values that a union should offer this member first, the best fit first."""
    bare = node.base if isinstance(node, Limited) else node
    bare = bare.holder[0] if isinstance(bare, RecursiveRef) else bare
    cls = bare.members if isinstance(bare, Choice) else getattr(bare, "cls", None)
    own = [types.unit.refer(cls)] if cls is not None and isinstance(cls.value, type) else []
    kind = getattr(core(bare), "kind", "")
    if types.is_result and (own or isinstance(bare, Custom) or kind not in ("", "str", "int", "float", "bool")):
        return own
    numbers = {"int": ["int", "float"], "float": ["float"], "decimal": ["str", "float", "int"]}
    return own + (numbers.get(kind) or sorted(_CLASSES[each] for each in json_classes(bare)))

"""A record from its members, whichever library defined it."""

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.fields import read_field
from opfold.compiler.analysis.rules import repeated_keys
from opfold.compiler.model import Frozen, unparsed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import TypedDict

    from opfold.compiler.analysis.fields import Place
    from opfold.compiler.analysis.signature import Parameter
    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Field, Passing, Record, Ref

    class LibraryFacts(TypedDict, total=False):
        """The attributes of a `Field` that the record's library decides, and not the annotation."""

        name: str
        key: str
        attribute: str
        required: bool
        passing: Passing
        copies: bool
        getter: Ref
        other_keys: tuple[str, ...]


class Member(Frozen):
    parameter: "Parameter"
    facts: "LibraryFacts"
    metadata: "Sequence[object]" = ()  # what the library has taken out of the annotation
    is_unparsed: bool = False  # a validator of the author's parses it


def _field(types: "TypeReader", member: Member, place: "Place") -> "Field | None":
    field = read_field(types, member.parameter, extra=member.metadata, place=place)
    if field is None:
        return None
    facts = member.facts.copy()
    if field.key != member.parameter.name:
        facts.pop("key", None)  # a marker's name wins over the library's
    return field.replace(**facts, type=unparsed(field.type) if member.is_unparsed else field.type)


def assemble(types: "TypeReader", node: "Record", cls: type, members: "Iterable[Member]", place: "Place") -> "Record":
    """Read each member as a field of `node`."""
    fields = []
    mistakes: list[Mistake] = []
    for member in members:
        try:
            if field := _field(types, member, place):
                fields.append(field)
        except Mistake as mistake:
            placed = mistake.inside(f"field {cls.__name__}.{member.parameter.name}")
            mistakes += [placed, *placed.others]
    for key in repeated_keys(fields):
        cause = f"two fields of {cls.__name__} are named {key!r}"
        mistakes.append(Mistake("duplicate-parameter", cause, "Rename one."))
    if mistakes:
        first, *others = (Mistake(each.kind, each.cause, each.fix) for each in mistakes)
        raise Mistake(first.kind, first.cause, first.fix, *others)
    node = node.replace(fields=tuple(fields))
    if types.detail == "run":
        return node
    from opfold.compiler.analysis.documentation import document_fields

    return document_fields(types, node, cls)

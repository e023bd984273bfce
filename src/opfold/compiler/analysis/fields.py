"""Parameters and records' members as fields: their markers, names, defaults and types."""

import sys

from opfold.compiler.analysis import Mistake, conflict, is_instance, is_marker, loaded, refuse_foreign, restriction
from opfold.compiler.analysis.signature import peel, special_form, unset_value
from opfold.compiler.model import (
    ANY,
    Choice,
    Custom,
    Field,
    Items,
    Ref,
    Scalar,
    alternatives,
    unparsed,
    walk,
)
from opfold.convert import ABSENT
from opfold.program.includes import dashed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Literal, TypedDict

    from opfold.compiler.analysis.signature import AnnotationScope, Parameter
    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Passing, Record, Service, Source, Type

    # Whose field it is. In a "constructor", a plain annotation is a service.
    Place = Literal["function", "request", "constructor", "record"]
    # Finds the service for (type, whether the parameter has a default); None leaves the default in place.
    Finder = Callable[[Any, bool], Service | None]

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
        is_unparsed: bool  # no attribute: a validator of the author's parses it

    # A record's member, with the metadata that its library has taken out of the annotation.
    Member = tuple[Parameter, LibraryFacts, Sequence[object]]

_ATOMS = (type(None), bool, int, float, str, bytes, object)
# The classes that the call itself supplies, each with its module.
_ROLES: "dict[str, tuple[str, Source]]" = {
    "Context": ("opfold.calls.context", "context"),
    "Call": ("opfold.calls.context", "call"),
    "Job": ("opfold.calls.job", "job"),
}
_PASSING: "dict[str, Passing]" = {"positional_only": "positional", "star": "star"}


def unwrapped(annotation: "Any", scope: "AnnotationScope") -> "tuple[Any, Sequence[Any], AnnotationScope, Any]":
    """`peel`, also through the optional in `Annotated[str, Env(...)] | None`. Last comes the value for "left out"."""
    bare, metadata, scope = peel(annotation, scope)
    unset = ABSENT
    if special_form(bare) == "Union":
        unset = next((value for value in map(unset_value, bare.__args__) if value is not ABSENT), ABSENT)
        members = [each for each in bare.__args__ if each is not type(None) and unset_value(each) is ABSENT]
        if len(members) == 1:
            bare, inner, scope = peel(members[0], scope)
            metadata[:0] = inner
    return bare, metadata, scope, unset


def marker_in(found: "Sequence[Any]") -> "Any":
    """The one marker among a field's metadata, or None."""
    base = loaded("opfold.definition.markers", "Marker")
    if base is ABSENT:
        return None
    for each in found:
        if isinstance(each, base) or (isinstance(each, type) and issubclass(each, base)):
            from opfold.compiler.analysis.markers import only_marker

            return only_marker(found, base)
    return None


def read_field(
    types: "TypeReader",
    parameter: "Parameter",
    place: "Place",
    find: "Finder | None" = None,
    extra: "Sequence[Any]" = (),
) -> Field | None:
    """Gives None for a parameter that is never passed. `extra` is metadata from outside the annotation."""
    name, written, default, is_result = parameter.name, parameter.annotation, parameter.default, types.is_result
    if written is ABSENT:
        written = type(default.value) if default and type(default.value) in (bool, int, float, str) else object
    annotation = types.annotation(written, parameter.scope)
    if annotation.parts is None:
        annotation.parts = unwrapped(annotation.value, annotation.scope)
    bare, metadata, scope, unset = annotation.parts
    if default is not None and type(default.value) not in _ATOMS:
        if is_marker(default.value):
            fix = f"Write {name}: Annotated[T, {type(default.value).__name__}(...)]."
            raise conflict("a marker is not a default", fix)
        if not is_result:
            refuse_foreign(default.value)
        if is_instance(default.value, "pydantic.fields", "FieldInfo"):
            extra, default = (*extra, default.value), None
    field = Field(name, ANY, "argument", _PASSING.get(parameter.kind, "keyword"), default)
    if extra:
        metadata = (*metadata, *extra)
    for info in metadata:
        # pydantic takes apart each `Field(...)` of a model, so these belong to a function or a plain record.
        if is_instance(info, "pydantic.fields", "FieldInfo"):
            import opfold.compiler.analysis.pydantic_types as pydantic_types

            if is_result and info.exclude:
                return None
            if not types.in_pydantic:
                pydantic_types.apply_info(field, info, is_result)
    marker = marker_in((bare, *metadata)) if "opfold.definition.markers" in sys.modules else None
    role = _ROLES.get(bare.__name__) if isinstance(bare, type) else None
    if role is not None and bare is loaded(role[0], bare.__name__) and place in ("function", "constructor"):
        if marker is not None:
            raise conflict(f"{bare.__name__} is not an argument", "Remove the marker.")
        return Field(name, ANY, role[1], field.passing, field.default, field.factory)
    outer = types.restriction
    if marker is not None or place == "constructor":
        import opfold.compiler.analysis.markers as markers

        source = "argument" if marker is None else marker.source
        if is_marker(bare, "Injected") or (place == "constructor" and source == "argument"):
            return markers.service_field(field, parameter, bare, scope, marker, find)
        if source != "argument" and is_result:
            return None
        markers.check_place(marker, place, is_result)
    types.restriction = None if marker is None else restriction(marker)
    try:
        field.type = types.read(annotation.value, annotation.scope, extra) if extra else types.read_whole(annotation)
    finally:
        types.restriction = outer

    if is_result:
        field.default = field.factory = None
        if unset is not ABSENT:
            field.required, field.unset = False, Ref(unset, "unset")
    elif field.default is not None:
        field.required = False
        field.copies = field.default.value is not unset and _is_mutable(field.default.value, field.type)
    elif field.factory is not None:
        field.required = False
    if field.passing == "star":
        if marker is not None and not is_marker(marker, "Argument"):
            raise conflict(f"*{name} can only be positional", "Use a list parameter.")
        field.type, field.factory = Items(field.type, "tuple"), Ref(tuple, "tuple")
        field.required, field.positional = False, place == "function"
    else:
        field.positional = field.required and place == "function" and parameter.kind != "keyword_only"
    field.cli_name = dashed(name.lstrip("-"))
    if marker is not None:
        types.has_markers = True
        markers.apply_marker(field, marker, place, is_result)
    if metadata and types.detail != "run":
        import opfold.compiler.analysis.documentation as documentation

        documentation.apply_metadata(field, metadata)
    return field


def _is_mutable(default: object, node: "Type") -> bool:
    if type(default) in _ATOMS or isinstance(default, type):
        return False
    if type(default).__hash__ is None or type(default) is tuple:
        return True
    # What else stands for Any or a converted type may be a sentinel or a handle, which a copy would not be.
    if any(isinstance(each, Custom) and each.published is None for each in walk(node, fields=False)):
        return False
    return not all(isinstance(each, (Scalar, Choice)) for each in alternatives(node))


def repeated_keys(fields: "Sequence[Field]") -> "list[str]":
    firsts: dict[str, Field] = {}
    repeated = set()
    for field in fields:
        if firsts.setdefault(field.key, field) is not field:
            repeated.add(field.key)
    return sorted(repeated) if repeated else []


def assemble(types: "TypeReader", node: "Record", cls: type, members: "Iterable[Member]", place: "Place") -> "Record":
    """Read each member as a field of `node`."""
    fields = []
    mistakes: list[Mistake] = []
    for parameter, facts, metadata in members:
        try:
            field = read_field(types, parameter, place, None, metadata)
        except Mistake as mistake:
            placed = mistake.inside(f"field {cls.__name__}.{parameter.name}")
            mistakes += [placed, *placed.others]
            continue
        if field is not None:
            if field.key != parameter.name:
                facts.pop("key", None)  # a marker's name wins over the library's
            if facts.pop("is_unparsed", False):
                field.type = unparsed(field.type)
            vars(field).update(facts)
            fields.append(field)
    for key in repeated_keys(fields):
        cause = f"two fields of {cls.__name__} are named {key!r}"
        mistakes.append(Mistake("duplicate-parameter", cause, "Rename one."))
    if mistakes:
        first, *others = (Mistake(each.kind, each.cause, each.fix) for each in mistakes)
        raise Mistake(first.kind, first.cause, first.fix, *others)
    node = node.replace(fields=tuple(fields))
    if types.detail != "run":
        import opfold.compiler.analysis.documentation as documentation

        documentation.document_fields(types, node, cls)
    return node

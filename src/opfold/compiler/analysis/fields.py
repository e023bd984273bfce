"""One parameter or record field: its markers, names, default and type."""

from opfold.compiler.analysis import Mistake, conflict, is_marker, loaded, refuse_foreign, restriction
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
    walk,
)
from opfold.convert import ABSENT
from opfold.program.includes import dashed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal

    from opfold.compiler.analysis.signature import AnnotationScope, Parameter
    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Passing, Service, Source, Type

    # Whose field it is. In a "constructor", a plain annotation is a service.
    Place = Literal["function", "request", "constructor", "record"]
    # Finds the service for (type, whether the parameter has a default); None leaves the default in place.
    Finder = Callable[[Any, bool], Service | None]

_ATOMS = (type(None), bool, int, float, str, bytes, object)
# The classes that the call itself supplies, each with its module.
_ROLES: "dict[str, tuple[str, Source]]" = {
    "Context": ("opfold.calls.context", "context"),
    "Call": ("opfold.calls.context", "call"),
    "Job": ("opfold.calls.job", "job"),
}
_PASSING: "dict[str, Passing]" = {"positional_only": "positional", "star": "star"}


def _unwrapped(annotation: "Any", scope: "AnnotationScope") -> "tuple[Any, list[Any], AnnotationScope, Any]":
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


def _marker(found: "Sequence[Any]") -> "Any":
    """The one marker among a field's metadata, or None."""
    base = loaded("opfold.definition.markers", "Marker")
    if base is ABSENT:
        return None
    for each in found:
        if isinstance(each, base) or (isinstance(each, type) and issubclass(each, base)):
            from opfold.compiler.analysis.markers import only_marker

            return only_marker(found, base)
    return None


def is_supplied(parameter: "Parameter") -> bool:
    """Whether it is marked as a `Setting` or a `Credential`."""
    if parameter.annotation is ABSENT:
        return False
    marker = _marker(_unwrapped(parameter.annotation, parameter.scope)[1])
    return marker is not None and marker.source in ("setting", "credential")


def _help(metadata: "Sequence[Any]") -> str:
    for each in reversed(metadata):
        texts = (each, *(getattr(each, name, None) for name in ("help", "description", "documentation")))
        for text in texts:
            if isinstance(text, str) and text:
                return text
    return ""


def _examples(metadata: "Sequence[Any]") -> "tuple[Any, ...]":
    given = next((each.examples for each in reversed(metadata) if type(getattr(each, "examples", 0)) is list), None)
    if not given:
        return ()
    from opfold.convert.anything import from_any
    from opfold.convert.problems import Invalid

    try:
        return tuple(from_any(given))
    except Invalid:
        raise Mistake("bad-option", "one of its examples has no JSON form", "Write each as it is sent.") from None


def read_field(
    types: "TypeReader",
    parameter: "Parameter",
    *,
    extra: "Sequence[Any]" = (),
    find: "Finder | None" = None,
    place: "Place" = "record",
) -> Field | None:
    """Gives None for a parameter that is never passed."""
    name, annotation, default = parameter.name, parameter.annotation, parameter.default
    if annotation is ABSENT:
        annotation = type(default.value) if default and type(default.value) in (bool, int, float, str) else object
    bare, metadata, scope, unset = _unwrapped(annotation, parameter.scope)
    factory = None
    keys: tuple[str, ...] = (name,)
    if default is not None and is_marker(default.value):
        raise conflict("a marker is not a default", f"Write {name}: Annotated[T, {type(default.value).__name__}(...)].")
    if default is not None and not types.is_result:
        refuse_foreign(default.value)
    info_class = loaded("pydantic.fields", "FieldInfo")
    if info_class is not ABSENT:
        if default is not None and isinstance(default.value, info_class):
            extra, default = (*extra, default.value), None
        # pydantic takes apart each `Field(...)` of a model, so these belong to a function or a plain record.
        for info in (each for each in (*metadata, *extra) if isinstance(each, info_class)):
            from opfold.compiler.analysis.pydantic_types import field_default, field_keys

            if types.is_result and info.exclude:
                return None
            if not types.in_pydantic:
                keys = field_keys(info, types.is_result) or keys
                if default is None and factory is None:
                    default, factory = field_default(info, name)
    metadata += extra
    marker = _marker([bare, *metadata])
    passing = _PASSING.get(parameter.kind, "keyword")
    role = _ROLES.get(bare.__name__) if isinstance(bare, type) else None
    if role is not None and bare is loaded(role[0], bare.__name__) and place in ("function", "constructor"):
        if marker is not None:
            raise conflict(f"{bare.__name__} is not an argument", "Remove the marker.")
        return Field(name, ANY, role[1], passing, default, factory)
    source = "argument" if marker is None else marker.source
    if (marker is not None and is_marker(bare, "Injected")) or (place == "constructor" and source == "argument"):
        if find is None or (marker is not None and marker is not bare):
            raise conflict("a service cannot be an argument or a field", "Take it as a parameter of its own.")
        if parameter.annotation is ABSENT:
            if default is not None:
                return None
            raise Mistake("missing-service", "has no annotation", "Annotate it with the service's type.")
        wanted = bare.service if marker else parameter.annotation
        wanted = peel(wanted, scope if marker else parameter.scope, aliases=False)[0]
        service = find(bare if special_form(wanted) == "Union" and not marker else wanted, default is not None)
        if service is None:
            return None
        return Field(name, ANY, "service", passing, default, factory).replace(service=service)

    if source != "argument" and types.is_result:
        return None
    if marker is not None and place == "record" and not types.is_result and (restriction(marker) or marker.header):
        cause = "Env, Setting, Credential, env=, header= and mcp=False do not work inside a record"
        raise conflict(cause, "Make it a parameter of the operation.")
    outer, types.restriction = types.restriction, restriction(marker)
    node = types.read(annotation, parameter.scope, extra)
    types.restriction = outer
    optional = default is not None or factory is not None
    if types.is_result:
        optional, default, factory = unset is not ABSENT, None, None
    if passing == "star":
        if marker is not None and not is_marker(marker, "Argument"):
            raise conflict(f"*{name} can only be positional", "Use a list parameter.")
        node, optional, factory = Items(node, "tuple"), True, Ref(tuple, "tuple")
    field = Field(name, node, "argument", passing).replace(
        key=keys[0],
        required=not optional,
        default=default,
        factory=factory,
        other_keys=keys[1:],
        copies=default is not None and default.value is not unset and _is_mutable(default.value, node),
        unset=Ref(unset, "unset") if types.is_result and optional else None,
        positional=place == "function" and parameter.kind != "keyword_only" and (passing == "star" or not optional),
        cli_name=dashed(name.lstrip("-")),
    )
    if marker is not None:
        from opfold.compiler.analysis.markers import marked

        field = marked(field, marker, place, types.is_result)
    if metadata and types.detail != "run":
        field = field.replace(examples=_examples(metadata), help=_help(metadata))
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

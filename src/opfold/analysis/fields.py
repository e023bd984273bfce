"""One parameter or record field: its markers, names, default and type."""

from __future__ import annotations

from opfold.analysis import Mistake
from opfold.analysis.types import loaded, peel, special_form
from opfold.model import Ref
from opfold.model.types import ANY, Choice, Field, Items, Scalar, alternatives
from opfold.runtime.errors import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from opfold.analysis.signature import Parameter, Scope
    from opfold.analysis.types import Types
    from opfold.model import Service
    from opfold.model.types import Type

    # Finds the service for (type, whether the parameter has a default); None leaves the default in place.
    Finder = Callable[[Any, bool], Service | None]

_ATOMS = (type(None), bool, int, float, str, bytes, object)
_SOURCES = (("opfold.runtime.context", "Context"), ("opfold.runtime.context", "Call"), ("opfold.runtime", "Host"))


def dashed(name: str) -> str:
    """A name as the command line spells it. `from_` is `from`."""
    return (name.strip("_") or name).replace("_", "-").lower()


def conflict(cause: str, fix: str) -> Mistake:
    return Mistake("conflicting-markers", cause, fix)


def is_marker(thing: object, kind: str = "Marker") -> bool:
    cls = loaded("opfold.definition.markers", kind)
    return cls is not ABSENT and isinstance(thing, cls)


def _unwrapped(annotation: Any, scope: Scope) -> tuple[Any, list[Any], Scope]:
    """`peel`, also through the optional in `Annotated[str, Env(...)] | None`."""
    bare, metadata, scope = peel(annotation, scope)
    if special_form(bare) == "Union":
        members = [each for each in bare.__args__ if each is not type(None)]
        if len(members) == 1:
            bare, inner, scope = peel(members[0], scope)
            metadata[:0] = inner
    return bare, metadata, scope


def _help(metadata: Sequence[Any]) -> str:
    for each in reversed(metadata):
        texts = (each, *(getattr(each, name, None) for name in ("help", "description", "documentation")))
        for text in texts:
            if isinstance(text, str) and text:
                return text
    return ""


def read_field(
    types: Types,
    parameter: Parameter,
    *,
    extra: Sequence[Any] = (),
    find: Finder | None = None,
    place: str = "record",
) -> Field | None:
    """`place` is "function", "request", "constructor" (where a plain annotation is a service) or "record".

    Gives None for a parameter that is never passed.
    """
    name, annotation, default = parameter.name, parameter.annotation, parameter.default
    if annotation is ABSENT:
        annotation = type(default.value) if default and type(default.value) in (bool, int, float, str) else object
    bare, metadata, scope = _unwrapped(annotation, parameter.scope)
    factory = None
    if default is not None and is_marker(default.value):
        raise conflict("a marker is not a default", f"Write {name}: Annotated[T, {type(default.value).__name__}(...)].")
    info_class = loaded("pydantic.fields", "FieldInfo")
    if info_class is not ABSENT and not types.in_pydantic:
        from opfold.analysis.pydantic import field_default

        if default is not None and isinstance(default.value, info_class):
            extra, default = (*extra, default.value), None
        infos = [each for each in (*metadata, *extra) if isinstance(each, info_class)]
        if default is None and infos:
            default, factory = field_default(infos[-1], name)
    metadata += extra
    markers = [each for each in (bare, *metadata) if is_marker(each)]
    if len(markers) > 1:
        kinds = " and ".join(type(each).__name__.replace("Injected", "Inject") for each in markers)
        raise conflict(f"has both {kinds}", "Keep one marker.")
    marker = markers[0] if markers else None
    passing = {"positional_only": "positional", "star": "star"}.get(parameter.kind, "keyword")
    field = Field(name, name, name, ANY, passing=passing, default=default, factory=factory)

    for module, source in _SOURCES:
        if bare is loaded(module, source) and place != "record":
            if marker is not None:
                raise conflict(f"{source} is not an argument", "Remove the marker.")
            return field.but(source=source.lower())
    if is_marker(bare, "Injected") or (place == "constructor" and not is_marker(marker, "Env")):
        if find is None or (marker is not None and marker is not bare):
            raise conflict("a service cannot be an argument or a field", "Take it as a parameter of its own.")
        if parameter.annotation is ABSENT:
            if default is not None:
                return None
            raise Mistake("missing-service", "has no annotation", "Annotate it with the service's type.")
        wanted = bare.service if marker else parameter.annotation
        wanted = peel(wanted, scope if marker else parameter.scope, aliases=False)[0]
        service = find(bare if special_form(wanted) == "Union" and not marker else wanted, default is not None)
        return None if service is None else field.but(source="service", service=service)

    from_environment = is_marker(marker, "Env")
    if from_environment and types.is_result:
        return None
    if marker is not None and place == "record" and not types.is_result and (marker.env or marker.header):
        raise conflict("Env, env= and header= do not work inside a record", "Make it a parameter of the operation.")
    types.depth = 0
    node = types.read(annotation, parameter.scope, extra)
    optional = default is not None or factory is not None
    if passing == "star":
        if marker is not None and not is_marker(marker, "Argument"):
            raise conflict(f"*{name} can only be positional", "Use a list parameter.")
        node, optional, factory = Items(node, "tuple"), True, Ref(tuple, "tuple")
    positional = place == "function" and parameter.kind != "keyword_only" and (passing == "star" or not optional)
    key = name
    if info_class is not ABSENT and not types.in_pydantic:
        key = next((each.alias for each in metadata if isinstance(each, info_class) and each.alias), name)
    return field.but(
        key=(marker and marker.mcp_name) or key,
        type=node,
        source="env" if from_environment else "argument",
        required=not optional,
        factory=factory,
        copies=default is not None and _is_mutable(default.value, node),
        help=_help(metadata) if types.detail != "run" else "",
        positional=positional if marker is None else is_marker(marker, "Argument"),
        cli_name=dashed(((marker and marker.cli_name) or name).lstrip("-")),
        flags=marker.flags if marker else (),
        env=marker and marker.env,
        header=marker and marker.header,
    )


def _is_mutable(default: object, node: Type) -> bool:
    if type(default) in _ATOMS or isinstance(default, type):
        return False
    if node is ANY and type(default) is not tuple:
        return type(default).__hash__ is None  # anything else may be a sentinel, which a copy would not be
    return not all(isinstance(each, (Scalar, Choice)) and each is not ANY for each in alternatives(node))

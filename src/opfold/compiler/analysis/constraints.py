"""`Annotated` metadata from annotated_types, msgspec and pydantic, as limits on a type."""

from __future__ import annotations

from opfold.compiler.analysis import Mistake, is_marker, loaded, name_of, refuse_foreign
from opfold.compiler.model import (
    ANY,
    NONE,
    STR,
    Custom,
    Items,
    Limited,
    Mapping,
    Ref,
    Tuple,
    Type,
    Union,
    alternatives,
    scalar_kind,
    union_of,
)
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.analysis.types import TypeReader

_NUMBERS = ("int", "float", "decimal")
_ORDERED = (*_NUMBERS, "date", "time", "datetime", "timedelta")
_SIZED = ("str", "bytes", "collection")
_NORMALISERS = ("strip_whitespace", "to_lower", "to_upper")
_APPLIES = {
    **dict.fromkeys(("gt", "ge", "lt", "le"), _ORDERED),
    "multiple_of": _NUMBERS,
    "min_length": _SIZED,
    "max_length": _SIZED,
    "pattern": ("str",),
    "tz": ("datetime", "time"),
}


def _cannot(cause: str) -> Mistake:
    return Mistake("unsupported-constraint", cause, "Remove the constraint, or check the value in the operation.")


def _flattened(metadata: Sequence[Any]) -> Iterator[Any]:
    info_class = loaded("pydantic.fields", "FieldInfo")
    for each in metadata:
        if info_class is not ABSENT and isinstance(each, info_class):
            yield from _flattened(each.metadata)
        elif getattr(each, "__is_annotated_types_grouped_metadata__", False):
            yield from _flattened(list(each))
        else:
            yield each


def _library(item: Any) -> str:
    libraries = {cls.__module__.partition(".")[0] for cls in type(item).__mro__}
    if hasattr(item, "__get_pydantic_core_schema__"):
        return "pydantic"
    return next((name for name in ("pydantic", "annotated_types", "msgspec") if name in libraries), "")


def _limits(item: Any) -> list[tuple[str, Any]]:
    name = type(item).__name__
    if name == "Predicate":
        return [("predicate", item.func)]
    if name == "Timezone":
        if item.tz not in (None, ...):
            raise _cannot(f"{item!r} names a zone; only Timezone(None) and Timezone(...) can be checked")
        return [("tz", item.tz is ...)]
    found = [(rule, getattr(item, rule)) for rule in _APPLIES if getattr(item, rule, None) is not None]
    if not found and _library(item) == "annotated_types" and name not in ("Unit", "Doc", "DocInfo"):
        raise _cannot(f"{item!r} is not a known constraint")
    return found


def _needs_pydantic(item: Any) -> bool:
    """Whether it is more than limits. A Tag only names a union's member for a Discriminator."""
    settings = getattr(item, "__dict__", {})
    is_limits = bool(settings) and settings.keys() <= _APPLIES.keys()
    return _library(item) == "pydantic" and not is_limits and type(item).__name__ != "Tag"


def constrained(types: TypeReader, annotation: Any, scope: AnnotationScope, metadata: Sequence[Any]) -> Type:
    if not types.is_result:
        for item in metadata:
            refuse_foreign(item)
    known = []
    for item in _flattened(metadata):
        if is_marker(item):
            types.check_marker(item)
        elif hasattr(item, "__metadata__") or (isinstance(item, type) and item.__module__ == "annotated_types"):
            raise _cannot(f"{name_of(item)} is a type, where a constraint such as Gt(0) belongs")
        elif _library(item):
            known.append(item)
    limits = [limit for item in known for limit in _limits(item)]
    needs_pydantic = any(map(_needs_pydantic, known))
    outer = types.in_pydantic
    types.in_pydantic |= needs_pydantic and not types.is_result  # pydantic runs the inner validators too
    try:
        node = plain = types.read_bare(annotation, scope)
        if limits:
            node = _limited(plain, limits)
            if _is_normalised(types, plain, annotation, known):
                node = Custom(plain, None, published=node)  # pydantic checks the limits, on the text that it makes
    finally:
        types.in_pydantic = outer
    if not needs_pydantic:
        return node
    from opfold.compiler.analysis.pydantic_types import validated

    if any(_library(item) == "msgspec" and _limits(item) for item in known):
        raise _cannot("msgspec.Meta cannot be combined with pydantic's validators")
    # pydantic gets the limits too, which must also hold for what a validator makes of the value.
    return validated(types, node, annotation, known)


def _is_normalised(types: TypeReader, node: Type, annotation: Any, known: list[Any]) -> bool:
    """Whether pydantic changes this text before it checks the limits."""
    if types.is_result or not types.in_pydantic or STR not in alternatives(node):
        return False
    if any(_library(item) == "msgspec" for item in known):  # whose limits pydantic does not know
        return False
    inner = [item for member in getattr(annotation, "__args__", ()) for item in getattr(member, "__metadata__", ())]
    return types.strips_text or any(
        type(item).__name__ == "AfterValidator" or any(getattr(item, name, None) for name in _NORMALISERS)
        for item in (*known, *_flattened(inner))
    )


def _limited(node: Type, limits: list[tuple[str, Any]]) -> Type:
    if isinstance(node, Custom) and node.convert is None and node.published is not None and node.wire is not ANY:
        return node.replace(published=_limited(node.published, limits))
    if isinstance(node, Union):
        return union_of([member if member is NONE else _limited(member, limits) for member in node.members])
    base = node.base if isinstance(node, Limited) else node
    kind = "collection" if isinstance(base, (Items, Tuple, Mapping)) else scalar_kind(base) or ""
    checked = list(node.limits if isinstance(node, Limited) else ())
    for rule, bound in limits:
        if rule != "predicate" and not isinstance(base, Custom):
            if kind not in _APPLIES[rule]:
                raise _cannot(f"{rule} does not apply to {kind or type(base).__name__.lower()} values")
            bound = _checked_bound(rule, bound, kind)
        elif rule not in ("predicate", "gt", "ge", "lt", "le", "min_length", "max_length"):
            raise _cannot(f"{rule} does not apply to a converted type")
        checked.append((rule, bound if type(bound) in (int, float, str, bool) else Ref(bound, rule)))
    return Limited(base, tuple(checked))


def _checked_bound(rule: str, bound: Any, kind: str) -> Any:
    if rule == "pattern":
        import re

        try:
            compiled = re.compile(bound)
        except (re.error, TypeError) as error:
            raise _cannot(f"the pattern {bound!r} is invalid: {error}") from None
        if not isinstance(compiled.pattern, str) or compiled.flags != re.compile(compiled.pattern).flags:
            raise _cannot(f"the pattern {bound!r} must be text, with any flags written in it")
        return compiled.pattern
    if rule == "tz":
        return bound
    if rule.endswith("length"):
        fits = type(bound) is int and bound >= 0
    elif kind in _NUMBERS:
        fits = type(bound).__name__ in ("int", "float", "Decimal") and bound == bound and abs(bound) < float("inf")
    else:
        fits = type(bound).__name__ == kind
    if not fits or (rule == "multiple_of" and bound <= 0):
        raise _cannot(f"{rule}={bound!r} cannot bound {kind} values")
    if kind == "decimal" and type(bound) is float:
        return loaded("decimal", "Decimal")(repr(bound))  # Decimal("0.1") is less than the float 0.1
    return float(bound) if kind == "float" and type(bound).__name__ == "Decimal" else bound

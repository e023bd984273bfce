"""pydantic's types, validators and `Field(...)`. Imported only when the author has imported pydantic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import pydantic
from pydantic.fields import FieldInfo

from opfold.compiler.analysis import Mistake, unsupported
from opfold.compiler.model import ANY, BOOL, FLOAT, INT, STR, Custom, Field, Ref, Scalar, Type, reference, unparsed
from opfold.compiler.model.recipes import Made
from opfold.convert import adapters

if TYPE_CHECKING:
    from opfold.compiler.analysis.types import TypeReader

_PARSERS = ("BeforeValidator", "PlainValidator", "WrapValidator", "Json", "EncodedStr", "EncodedBytes")
_SERIALIZERS = ("PlainSerializer", "WrapSerializer", "EncodedStr", "EncodedBytes")
_WIRES = {"string": STR, "integer": INT, "number": FLOAT, "boolean": BOOL}


def _any_of(metadata: Sequence[Any], names: tuple[str, ...]) -> bool:
    return any(type(item).__name__ in names for item in metadata)


def apply_info(field: Field, info: FieldInfo, is_result: bool) -> None:
    """Take the aliases, and the default or the factory, from a `Field(...)` outside a model."""
    if keys := field_keys(info, is_result):
        field.key, field.other_keys = keys[0], keys[1:]
    if field.default is not None or field.factory is not None:
        return
    if info.default_factory_takes_validated_data:
        raise Mistake("unsupported-constraint", "its default_factory takes an argument", "Use it in a pydantic model.")
    if info.default_factory is not None:
        field.factory = reference(info.default_factory, f"{field.name}_factory")
    elif not info.is_required():
        field.default = Ref(info.default, f"{field.name}_default")


def field_keys(info: FieldInfo, is_result: bool) -> tuple[str, ...]:
    """The names that its aliases give a field, the published one first."""
    alias = info.serialization_alias if is_result else info.validation_alias
    if alias is None:
        return ()
    keys = []
    for choice in alias.choices if isinstance(alias, pydantic.AliasChoices) else [alias]:
        key, *deeper = choice.path if isinstance(choice, pydantic.AliasPath) else [choice]
        if not deeper:
            keys.append(str(key))
    if not keys:
        raise Mistake("unsupported-type", f"{alias!r} does not name one field", "Use a plain alias.")
    return tuple(keys)


def _adapting(name: str, function: Callable[..., Any], annotation: Any, *arguments: Any) -> Ref:
    try:
        return Made(name, function, annotation, *arguments)
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise unsupported(annotation, f"is not a type that pydantic can check: {reason}") from None


def dumper(annotation: Any, field: tuple[str, str] | None = None) -> Ref:
    return _adapting("dump", adapters.dumper, annotation, field)


def validator(annotation: Any) -> Ref:
    return _adapting("validate", adapters.validator, annotation)


def adapted(types: TypeReader, annotation: Any) -> Type:
    """A type that only pydantic knows, such as `HttpUrl`."""
    adapter = _adapting("adapter", adapters.adapter_of, annotation).value
    try:
        schema = adapter.json_schema(mode="serialization" if types.is_result else "validation")
    except pydantic.PydanticUserError:
        raise unsupported(annotation, "has no JSON form") from None
    if "$defs" in schema:
        raise unsupported(annotation)
    wire = _WIRES.get(str(schema.get("type")), ANY)
    secret = hasattr(annotation, "get_secret_value")
    if types.is_result:
        # What it says of the value need not hold for its text: a naive datetime, or the stars of a secret.
        return Custom(STR if secret else wire, dumper(annotation))
    if annotation.__module__ == "pydantic.types" and schema.get("format") in ("date", "date-time"):
        wire = Scalar("date" if schema["format"] == "date" else "datetime")  # pydantic reads digits as a timestamp
    cls = reference(annotation) if isinstance(annotation, type) else None
    return Custom(wire, validator(annotation), cls, schema=schema, secret=secret)


def validated(types: TypeReader, node: Type, annotation: Any, metadata: Sequence[Any]) -> Type:
    """Apply metadata that only pydantic can: validators, serializers, `max_digits`, `strict` and the like."""
    if types.is_result:
        if _any_of(metadata, _SERIALIZERS):
            return Custom(ANY, dumper(Annotated[annotation, *metadata]))
        return node
    # A model validates its own fields, and must not see one that was validated already.
    convert = None if types.in_pydantic else validator(Annotated[annotation, *metadata])
    if _any_of(metadata, _PARSERS) or any(callable(getattr(item, "discriminator", None)) for item in metadata):
        return unparsed(STR if _any_of(metadata, ("Json",)) else node, convert)
    return node if convert is None else Custom(node, convert)

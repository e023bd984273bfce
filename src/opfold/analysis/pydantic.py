"""pydantic's models, types and validators. Imported only when the author has imported pydantic.

Our converters read the fields, so that a model follows the same rules as any record; the model then validates.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any

import pydantic
from pydantic.fields import FieldInfo

from opfold.analysis import Mistake
from opfold.analysis.records import assemble
from opfold.analysis.signature import Parameter, Scope, unresolved
from opfold.analysis.types import Types, reference, unsupported
from opfold.model import Ref
from opfold.model.types import ANY, STR, Custom, Field, Mapping, Record, Type

if TYPE_CHECKING:
    from opfold.analysis.records import Member

_PARSERS = ("BeforeValidator", "PlainValidator", "WrapValidator", "Json", "EncodedStr", "EncodedBytes")
_SERIALIZERS = ("PlainSerializer", "WrapSerializer", "EncodedStr", "EncodedBytes")


def _any_of(metadata: Sequence[Any], names: tuple[str, ...]) -> bool:
    return any(type(item).__name__ in names for item in metadata)


def field_default(info: FieldInfo, name: str) -> tuple[Ref | None, Ref | None]:
    """The default or the factory in a `Field(...)`."""
    if info.default_factory is not None:
        return None, reference(info.default_factory, f"{name}_factory")
    return None if info.is_required() else Ref(info.default, f"{name}_default"), None


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    try:
        return pydantic.TypeAdapter(annotation)
    except (pydantic.PydanticUserError, TypeError, RuntimeError) as error:
        raise unsupported(annotation, f"is not a type that pydantic can check: {str(error).splitlines()[0]}") from None


def _dumper(adapter: pydantic.TypeAdapter[Any]) -> Ref:
    return Ref(lambda value: adapter.dump_python(value, mode="json", by_alias=True, warnings="error"), "dump")


def adapted(types: Types, annotation: Any) -> Type:
    """A type that only pydantic knows, such as `HttpUrl`."""
    adapter = _adapter(annotation)
    try:
        schema = adapter.json_schema(mode="serialization" if types.is_result else "validation")
    except pydantic.PydanticUserError:
        raise unsupported(annotation, "has no JSON form") from None
    if "$defs" in schema:
        raise unsupported(annotation)
    convert = _dumper(adapter) if types.is_result else Ref(adapter.validate_python, "validate")
    return Custom(STR if schema.get("type") == "string" else ANY, convert, schema=schema)


def validated(types: Types, node: Type, annotation: Any, metadata: Sequence[Any]) -> Type:
    """Apply metadata that only pydantic can: validators, serializers, `max_digits`, `strict` and the like."""
    if types.is_result:
        if _any_of(metadata, _SERIALIZERS):
            return Custom(ANY, _dumper(_adapter(Annotated[annotation, *metadata])))
        return node
    # A model validates its own fields, and must not see one that was validated already.
    convert = None if types.in_pydantic else Ref(_adapter(Annotated[annotation, *metadata]).validate_python, "validate")
    if _any_of(metadata, _PARSERS):
        return _unparsed(STR if _any_of(metadata, ("Json",)) else node, convert)
    return node if convert is None else Custom(node, convert)


def _unparsed(published: Type, convert: Ref | None = None) -> Type:
    """The author's validator does the parsing, so it gets the value as it was sent."""
    return Custom(ANY, convert, published=published)


def model(types: Types, cls: Any, scope: Scope, place: str) -> Type:
    is_model = issubclass(cls, pydantic.BaseModel)
    if not cls.__pydantic_complete__:
        try:
            rebuild = (
                cls.model_rebuild if is_model else lambda **names: pydantic.dataclasses.rebuild_dataclass(cls, **names)
            )
            rebuild(_types_namespace=dict(scope.locals))
        except NameError as error:
            raise unresolved(f"{cls.__name__} is incomplete: {error.name} is not defined") from None
    made = reference(cls)
    decorators = cls.__pydantic_decorators__
    infos = cls.__pydantic_fields__
    if types.is_result and (
        decorators.model_serializers
        or decorators.field_serializers
        or any(getattr(info, "exclude_if", None) for info in infos.values())
    ):
        is_object = not decorators.model_serializers and not issubclass(cls, pydantic.RootModel)
        return Custom(Mapping(STR, ANY) if is_object else ANY, _dumper(_adapter(cls)), made)
    validate = made.child(cls.model_validate, f"validate_{cls.__name__}", "model_validate") if is_model else made
    if issubclass(cls, pydantic.RootModel):
        root = types.read(infos["root"].annotation, scope, infos["root"].metadata)
        return Custom(root, Ref(attrgetter("root"), "root") if types.is_result else validate, made)
    node = Record(cls.__name__, (), "mapping" if is_model else "keywords", validate, made)
    return assemble(types, node, cls, (_outputs if types.is_result else _inputs)(cls, scope), place)


def _inputs(cls: Any, scope: Scope) -> Iterator[Member]:
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    validators = cls.__pydantic_decorators__.field_validators.values()
    parsed = {name for each in validators if each.info.mode != "after" for name in each.info.fields}

    def as_sent(field: Field) -> Field:
        return field.but(type=_unparsed(field.type))

    for name, info in cls.__pydantic_fields__.items():
        alias = info.validation_alias if config.get("validate_by_alias", True) else None
        if isinstance(alias, pydantic.AliasChoices):
            alias = next((choice for choice in alias.choices if isinstance(choice, str)), alias)
        if not isinstance(alias, str | None):
            raise Mistake("unsupported-type", f"{cls.__name__}.{name} has an AliasPath", "Use a plain alias.")
        if info.init is not False:
            default = None if info.is_required() or info.default_factory else Ref(info.default, name)
            facts = {"name": alias or name, "key": alias or name, "required": info.is_required()}
            facts["extra"] = _metadata(info)
            if parsed & {name, "*"}:
                facts["adjust"] = as_sent
            yield Parameter(name, "keyword_only", info.annotation, scope, default), facts


def _outputs(cls: Any, scope: Scope) -> Iterator[Member]:
    for name, info in cls.__pydantic_fields__.items():
        if not info.exclude and not info.init_var:
            facts = {"key": info.serialization_alias or name, "extra": _metadata(info)}
            yield Parameter(name, "keyword_only", info.annotation, scope, None), facts
    for name, decorator in cls.__pydantic_decorators__.computed_fields.items():
        getter = getattr(decorator.info.wrapped_property, "fget", None) or decorator.info.wrapped_property.func
        inner = scope.but(globals=getter.__globals__)
        hint = getter.__annotations__.get("return", decorator.info.return_type)
        yield Parameter(name, "keyword_only", hint, inner, None), {"key": decorator.info.alias or name}


def _metadata(info: FieldInfo) -> list[Any]:
    return [*info.metadata, *filter(None, [info.description])]

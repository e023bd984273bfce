"""pydantic's models and dataclasses.

Our converters read the fields, so that a model follows the same rules as any record; the model then validates.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import pydantic
from pydantic.fields import FieldInfo

from opfold.compiler.analysis import unresolved
from opfold.compiler.analysis.fields import assemble
from opfold.compiler.analysis.pydantic_types import dumper, field_keys, validator
from opfold.compiler.analysis.signature import AnnotationScope, Parameter, read_signature
from opfold.compiler.model import ANY, Custom, Record, Ref, Type, json_classes, reference
from opfold.compiler.model.recipes import Made
from opfold.convert import ABSENT
from opfold.convert.adapters import getter_unless
from opfold.convert.anything import as_sent

if TYPE_CHECKING:
    from opfold.compiler.analysis.fields import LibraryFacts, Member, Place
    from opfold.compiler.analysis.types import TypeReader


def model(types: TypeReader, cls: Any, scope: AnnotationScope, place: Place) -> Type:
    outer, types.strips_text = types.strips_text, bool(_config(cls).get("str_strip_whitespace"))
    try:
        return _model(types, cls, scope, place)
    finally:
        types.strips_text = outer


def self_parsed(cls: Any, node: Type, is_nested: bool) -> Type:
    """A model with a `before` or `wrap` validator gets its value as it was sent. An outer model runs that itself."""
    decorators = cls.__pydantic_decorators__
    validators = (*decorators.model_validators.values(), *decorators.root_validators.values())
    if all(each.info.mode == "after" for each in validators):
        return node
    wire = ANY if str in json_classes(node) else Custom(ANY, reference(as_sent))
    if is_nested:
        return Custom(wire, None, published=node)
    made = reference(cls)
    if issubclass(cls, pydantic.BaseModel):
        return Custom(wire, _validator(made), made, node)
    return Custom(wire, validator(cls), made, node)


def _config(cls: Any) -> Any:
    return getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})


def _validator(cls: Ref) -> Ref:
    return cls.child(cls.value.model_validate, f"validate_{cls.name}", "model_validate")


def _model(types: TypeReader, cls: Any, scope: AnnotationScope, place: Place) -> Type:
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
    is_root = issubclass(cls, pydantic.RootModel)
    if types.is_result and (decorators.model_serializers or (is_root and decorators.field_serializers)):
        return Custom(ANY, dumper(cls), made)
    validate = _validator(made) if is_model else made
    if is_root:
        root = types.read(infos["root"].annotation, scope, infos["root"].metadata)
        return Custom(root, Made("root", attrgetter, "root") if types.is_result else validate, made)
    node = Record(cls.__name__, (), "mapping" if is_model else "keywords", validate, made)
    return assemble(types, node, cls, (_outputs if types.is_result else _inputs)(cls, scope), place)


def _inputs(cls: Any, scope: AnnotationScope) -> Iterator[Member]:
    config, decorators = _config(cls), cls.__pydantic_decorators__
    validators = (*decorators.field_validators.values(), *decorators.validators.values())
    parsed = {name for each in validators if each.info.mode != "after" for name in each.info.fields}
    by_name = config.get("validate_by_name") or config.get("populate_by_name")

    for name, info in cls.__pydantic_fields__.items():
        aliases = field_keys(info, is_result=False) if config.get("validate_by_alias", True) else ()
        key, *others = dict.fromkeys((*aliases, name) if by_name or not aliases else aliases)
        if info.init is not False:
            default = None if info.is_required() or info.default_factory else Ref(info.default, name)
            facts: LibraryFacts = {"name": key, "key": key, "other_keys": tuple(others), "required": info.is_required()}
            parameter = Parameter(name, "keyword_only", info.annotation, scope, default)
            yield parameter, facts | {"is_unparsed": name in parsed or "*" in parsed}, _metadata(info)


def _outputs(cls: Any, scope: AnnotationScope) -> Iterator[Member]:
    decorators = cls.__pydantic_decorators__
    serializers = {name: each for each in decorators.field_serializers.values() for name in each.info.fields}

    def member(name: str, key: str, hint: Any, scope: AnnotationScope, extra: Sequence[Any], may_vanish: Any) -> Member:
        facts: LibraryFacts = {"key": key}
        serializer = serializers.get(name) or serializers.get("*")
        if serializer is not None:
            # pydantic serializes this field itself, so its type is known only if that is a plain scalar.
            is_always = serializer.info.when_used in ("always", "json")
            hint = read_signature(Ref(serializer.func, name), {}).result if is_always else object
            hint = next((each for each in (str, int, float, bool) if hint in (each, each.__name__)), object)
            extra = [each for each in extra if isinstance(each, (str, SimpleNamespace))]
            facts |= {"getter": dumper(cls, (name, key)), "required": not may_vanish}
        elif may_vanish:
            getter = Made(name, getter_unless, name, may_vanish)
            facts |= {"getter": getter, "required": False}
        return Parameter(name, "keyword_only", hint, scope, None), facts, extra

    for name, info in cls.__pydantic_fields__.items():
        if not info.exclude and not info.init_var:
            yield member(
                name, info.serialization_alias or name, info.annotation, scope, _metadata(info), info.exclude_if
            )
    for name, decorator in decorators.computed_fields.items():
        about = decorator.info
        getter = read_signature(
            Ref(getattr(about.wrapped_property, "fget", None) or about.wrapped_property.func, name), scope.locals
        )
        hint = about.return_type if getter.result is ABSENT else getter.result
        yield member(name, about.alias or name, hint, getter.scope, (), getattr(about, "exclude_if", None))


def _metadata(info: FieldInfo) -> list[Any]:
    return [*info.metadata, SimpleNamespace(description=info.description, examples=info.examples)]

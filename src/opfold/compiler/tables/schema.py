"""JSON Schemas of the kind that every client takes: inline where that is small, and typed wherever they can be."""

from __future__ import annotations

from opfold.compiler.model import (
    STR,
    Choice,
    Custom,
    Items,
    Limited,
    Mapping,
    Record,
    RecursiveRef,
    Ref,
    Scalar,
    Tuple,
    Union,
    as_text,
    core,
    not_null,
    scalar_kind,
    value_of,
)
from opfold.compiler.tables.phrases import BOUNDS, limit_phrase, requirements

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.compiler.codegen import Identifiers
    from opfold.compiler.model import Field, Type
    from opfold.compiler.tables.reuse import Reuse
    from opfold.program.catalog import Schema

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_DECIMAL: Schema = {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?$"}
_RESULTS: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "none": {"type": "null"},
    "any": {},
    "content": {"type": "object"},
    "bytes": {"type": "string", "contentEncoding": "base64"},
    "uuid": {"type": "string", "format": "uuid"},
    "date": {"type": "string", "format": "date"},
    # The formats "time" and "date-time" demand an offset, and "duration" has no fractions, so results promise none.
    **{kind: {"type": "string"} for kind in ("decimal", "path", "time", "datetime", "timedelta")},
}
_ARGUMENTS: dict[str, Schema] = _RESULTS | {
    "text_input": _RESULTS["str"],
    "binary_input": _RESULTS["bytes"],
    "decimal": {"anyOf": [{"type": "number"}, _DECIMAL]},
    "path": {"type": "string", "minLength": 1},
    "time": {
        "type": "string",
        "pattern": r"^([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])?$",
    },
    "datetime": {"type": "string", "format": "date-time"},
    "timedelta": {"type": "string", "format": "duration"},
}
_LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}
_BRIEF = 100  # the longest default that a description repeats


def _describe(schema: Schema, first: str, last: str) -> None:
    """Put text before and after the description that a schema has."""
    text = first
    for part in (schema.get("description"), last):
        if part:
            text += part if not text else f" {part}" if text[-1] in ".!?:;" else f". {part}"
    schema["description"] = text


def _any_of(schemas: list[Schema]) -> Schema:
    flat = [each for schema in schemas for each in (schema["anyOf"] if list(schema) == ["anyOf"] else [schema])]
    unique = list({repr(schema): schema for schema in flat}.values())
    if len(unique) == 1 or {} in unique:
        return {} if {} in unique else unique[0]
    kind = unique[0].get("type")
    if kind is None or any(schema.get("type") != kind for schema in unique):
        return {"anyOf": unique}
    items = {"items": _any_of([schema.get("items", {}) for schema in unique])} if kind == "array" else {}
    return {"type": kind, **items, "anyOf": unique}


class Schemas:
    """Makes one schema. Most have no record inside them, and so no use for what it takes to share records."""

    _request: Record | None = None
    _survey: Reuse | None = None
    _names: Identifiers | None = None
    _is_recursing = False

    def __init__(self, is_result: bool) -> None:
        self._is_result = is_result
        self._linked: dict[Type, str] = {}  # the name of each under `$defs`
        self._to_define: list[Type] = []

    def request(self, request: Record) -> Schema:
        self._request = request
        return self.rooted(self._object(request))

    def _reuse(self) -> Reuse:
        if self._survey is None:
            from opfold.compiler.tables.reuse import Reuse

            self._survey = Reuse()
            if self._request is not None:
                self._survey.is_shared(self._request)
        return self._survey

    def rooted(self, schema: Schema) -> Schema:
        """Finish a schema that was built from `of` and `field`."""
        definitions: dict[str, Schema] = {}
        for target in self._to_define:  # which grows meanwhile
            definitions[self._linked[target]] = self._object(target) if isinstance(target, Record) else self.of(target)
        return {**schema, "$defs": definitions} if definitions else schema

    def of(self, node: Type) -> Schema:
        """A new dict, which the caller may add to."""
        if type(node) is Scalar:
            return (_RESULTS if self._is_result else _ARGUMENTS)[node.kind].copy()
        if type(node) is Choice:
            classes, values = set(map(type, node.values)), list(node.values)
            if float in classes:
                classes.discard(int)
            return {"type": _TYPES[classes.pop()], "enum": values} if len(classes) == 1 else {"enum": values}
        if isinstance(node, Items):
            unique = {"uniqueItems": True} if node.container.endswith("set") and not self._is_result else {}
            return {"type": "array", "items": self.of(node.item), **unique}
        if isinstance(node, Tuple):
            items = [self.of(item) for item in node.items]
            order = {"prefixItems": items} if any(item != items[0] for item in items) else {}
            size = {"minItems": len(items), "maxItems": len(items)}
            return {"type": "array", **order, "items": _any_of(items or [{}]), **size}
        if isinstance(node, Mapping):
            return {"type": "object", **self._keys(node.key), "additionalProperties": self.of(node.value) or True}
        if isinstance(node, Union):
            return _any_of([self.of(member) for member in node.members])
        if isinstance(node, Limited):
            return self._limited(node)
        if isinstance(node, Custom):
            if node.schema is None:
                return self.of(node.published or node.wire)
            from opfold.compiler.tables.patterns import without_unportable

            return without_unportable(node.schema)
        if isinstance(node, RecursiveRef):
            return self._reference(node.holder[0], node.name)
        assert isinstance(node, Record)
        # Records that mention each other would repeat exponentially if each were written out inside the others.
        reuse = self._reuse()
        if reuse.is_shared(node) or (self._is_recursing and node in reuse.recursive):
            return self._reference(node, node.name)
        return self._object(node)

    def _object(self, node: Record) -> Schema:
        outer = self._is_recursing
        if node is not self._request and node in self._reuse().recursive:
            self._is_recursing = True
        properties, required = {}, []
        for field in node.mcp_arguments:
            properties[field.key] = self.field(field)
            if field.required and (self._is_result or field.env is None):
                required.append(field.key)
        self._is_recursing = outer
        schema: Schema = {"type": "object", "properties": properties}
        if required:
            schema["required"] = required
        if not self._is_result:
            schema["additionalProperties"] = False
        return schema

    def field(self, field: Field) -> Schema:
        node, shown = field.type, field.shown
        while type(node) is Custom and node.schema is None:
            node = node.published or node.wire
        words = ""
        if not self._is_result:
            if field.default is not None and field.default.value is None:
                node = not_null(node)
            # Some clients show their model no keyword for a format, a limit or a default.
            if needs := requirements(field.type):
                words = f"Expects {needs}."
            if shown is not None:
                import json

                if len(default := json.dumps(shown, ensure_ascii=False)) <= _BRIEF:
                    words = f"{words} Default: {default}.".lstrip()
        schema = self.of(node)
        if field.help or words:
            _describe(schema, field.help, words)
        if shown is not None:
            schema["default"] = shown
        if field.examples:
            schema["examples"] = list(field.examples)
        if field.header is not None and not self._is_result:
            schema["x-mcp-header"] = field.header
        return schema

    def _reference(self, target: Type, name: str) -> Schema:
        if target not in self._linked:
            from opfold.compiler.codegen import Identifiers

            self._names = self._names or Identifiers()
            self._linked[target] = self._names.take(name)
            self._to_define.append(target)
        return {"$ref": f"#/$defs/{self._linked[target]}"}

    def _keys(self, key: Type) -> Schema:
        bare, schema = core(key), self.of(key)
        if isinstance(bare, Choice):
            return {"propertyNames": {"enum": [as_text(value) for value in bare.values]}}
        if schema.get("type") == "string":
            return {} if key is STR else {"propertyNames": schema}
        spellings = {
            "integer": "^(0|-?[1-9][0-9]*)$",
            "boolean": "^(true|false)$",
            "number": r"^-?[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?$",
        }
        return {"propertyNames": {"pattern": spellings[schema["type"]]}} if schema.get("type") in spellings else {}

    def _limited(self, node: Limited) -> Schema:
        schema = self.of(node.base)
        kind = scalar_kind(node.base)
        target = schema
        if kind == "decimal" and not self._is_result:
            target = {"type": "number"}
            schema = {"anyOf": [target, _DECIMAL]}
        in_words = []
        for rule, bound in node.limits:
            value = value_of(bound)
            keyword = None if isinstance(node.base, Custom) or kind == "bytes" else self._keyword(target, rule, value)
            if keyword is not None:
                value = float(value) if isinstance(bound, Ref) else value
                if keyword in target:
                    target.setdefault("allOf", []).append({keyword: value})
                else:
                    target[keyword] = value
            elif self._is_result:  # an argument's field says all of its limits
                in_words.append(limit_phrase(node, rule, bound))
        if in_words:
            _describe(schema, "", f"Expects {' and '.join(in_words)}.")
        return schema

    def _keyword(self, schema: Schema, rule: str, bound: Any) -> str | None:
        if rule.endswith("length"):
            return rule[:3] + _LENGTHS[schema["type"]]
        if rule == "multiple_of" and self._is_result and type(bound) is not int:
            return None  # validators divide floats, and would refuse 0.3 as a multiple of 0.1
        if rule in BOUNDS:
            return BOUNDS[rule] if schema["type"] in ("integer", "number") and abs(bound) < 1e308 else None
        if rule != "pattern":
            return None
        from opfold.compiler.tables.patterns import is_portable

        return "pattern" if is_portable(bound, self._is_result) else None

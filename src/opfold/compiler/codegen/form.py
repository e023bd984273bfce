"""The form for a typed question: a flat schema, which is all that MCP's elicitation allows, and its converter."""

from __future__ import annotations

from typing import Any

from opfold.compiler.codegen import Unit, literal
from opfold.compiler.codegen.converters import Converters
from opfold.compiler.model import Field, Limited, Record, Type, as_text, core, not_null, scalar_kind
from opfold.compiler.tables.phrases import limit_phrase
from opfold.compiler.tables.schema import Schemas

_SHOWN_AS = {"min_length": "minLength", "max_length": "maxLength", "ge": "minimum", "le": "maximum"}
_KEYWORDS = ("type", "default", "enum", *_SHOWN_AS.values())


def _labelled(field: Field) -> dict[str, Any]:
    """A person reads the description as the field's label. It says only the limits that the form cannot show."""
    flat, node, needs = _flat(field), not_null(field.type), ""
    if isinstance(node, Limited):
        hidden = [(rule, bound) for rule, bound in node.limits if _SHOWN_AS.get(rule) not in flat]
        needs = " and ".join(limit_phrase(node, *limit) for limit in hidden)
    label = f"{field.help.rstrip('.') or field.key} ({needs})" if needs else field.help
    if field.is_secret:
        flat = {key: value for key, value in flat.items() if key != "default"} | {"writeOnly": True}
    return flat | ({"description": label} if label else {})


def _flat(field: Field) -> dict[str, Any]:
    schema = Schemas(is_result=False).field(field.replace(type=not_null(field.type)))
    if scalar_kind(core(not_null(field.type))) == "decimal":
        schema["type"] = "string"
    flat = {key: schema[key] for key in _KEYWORDS if key in schema}
    if "enum" in flat:
        flat |= {"type": "string", "enum": [as_text(value) for value in flat["enum"]]}
        return flat | ({"default": as_text(flat["default"])} if "default" in flat else {})
    if schema.get("format") in ("date", "date-time", "email", "uri"):
        flat["format"] = schema["format"]
    if flat.get("type") == "array" and "enum" in schema["items"]:
        return flat | {"items": {"type": "string", "enum": [as_text(value) for value in schema["items"]["enum"]]}}
    if flat.get("type") not in ("string", "integer", "number", "boolean"):
        raise TypeError(f"A question cannot ask for {field.key}: a form holds scalars, choices and lists of choices.")
    return flat


def form_unit(answer: Type) -> Unit:
    """A module whose `link` gives the `Form`."""
    record = answer if isinstance(answer, Record) else Record("Answer", (Field("value", answer),), "dict")
    schema = {
        "type": "object",
        "properties": {field.key: _labelled(field) for field in record.arguments},
        "required": [field.key for field in record.arguments if field.required],
    }
    unit = Unit("a question")
    read = Converters(unit, "to", for_caller=True).of(record)
    read = read if record is answer else f"lambda value: {read}(value)['value']"
    unit.body.add(f"return {unit.use('Form')}({literal(schema)}, {read})")
    return unit

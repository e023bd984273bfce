"""The table behind a command's help and completion."""

from opfold.compiler.model import (
    ANY,
    BOOL,
    NONE,
    Choice,
    Limited,
    Scalar,
    alternatives,
    as_text,
    json_classes,
    not_null,
)
from opfold.compiler.tables import (
    action_of,
    as_options,
    field_action,
    names_file,
    negations,
    record_fields,
    variadic,
    word_types,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from opfold.compiler.model import Field, Operation, Record, Type
    from opfold.program.commands import Manual, Parameter, Variable

# What stands for a scalar, where that is not the name of its kind
_LABELS = {
    "str": "text",
    "int": "integer",
    "float": "number",
    "bool": "true|false",
    "any": "value",
    "bytes": "base64",
    "date": "YYYY-MM-DD",
    "time": "HH:MM:SS",
    "datetime": "YYYY-MM-DDTHH:MM",
    "timedelta": "duration",
    "text_input": "file",
    "binary_input": "file",
}
_DEEPEST = 3  # dots in a flag that help lists


SECRETS = ("env", "credential")  # the sources that are an environment variable and nothing else


def variables(*operations: "Operation", sources: tuple[str, ...] | None = None) -> "list[Variable]":
    """The environment variables behind these operations."""
    found: dict[str, Variable] = {}
    for field in (field for operation in operations for field in operation.all_fields()):
        if field.env is not None and (sources is None or field.source in sources):
            _, required, text = found.get(field.env, ("", False, ""))
            found[field.env] = (field.env, required or (field.required and field.source in SECRETS), text or field.help)
    return list(found.values())


def choices_of(node: "Type") -> list[str]:
    parts = alternatives(node)
    choices = [as_text(value) for each in parts if isinstance(each, Choice) for value in each.values]
    return [*choices, "true", "false"] if BOOL in parts else choices


def _label(node: "Type") -> str:
    """What stands for a value in help."""
    parts = []
    for each in alternatives(node):
        if isinstance(each, Scalar):
            parts += [] if each is NONE else [_LABELS.get(each.kind, each.kind)]
        else:
            parts.append("choice" if isinstance(each, Choice) else "json")
    return "|".join(dict.fromkeys(parts)) or "null"


def _limits(node: "Type") -> list[str]:
    node = not_null(node)
    if not isinstance(node, Limited):
        return []
    from opfold.compiler.tables.phrases import limit_phrase

    return [limit_phrase(node, *limit) for limit in node.limits]


def _default(value: "Any") -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_default(item)}" for key, item in value.items())
    return ", ".join(map(_default, value)) if isinstance(value, list) else as_text(value)


def _parameter(field: "Field", name: str, flags: list[str], required: bool, hidden: bool = False) -> "Parameter":
    action, words = field_action(field), word_types(field.type)
    limits = _limits(field.type) + (_limits(words[0]) if len(words) == 1 else [])
    if field.is_input:
        limits.append("- for standard input")
    return {
        "name": name,
        "flags": flags,
        "negations": {},
        "action": action,
        "labels": list(map(_label, words)),
        "repeats": action in ("list", "pairs", "count"),
        "required": required,
        "hidden": hidden or field.hidden,
        "help": field.help,
        "default": None if field.shown is None else _default(field.shown) or None,
        "choices": list(map(choices_of, words)),
        "paths": [any(map(names_file, alternatives(word))) for word in words],
        "limits": list(dict.fromkeys(limits)),
        "env": field.env,
    }


def _fields(record: "Field", name: str, outer: "tuple[Type, ...]", required: bool) -> "Iterator[Parameter]":
    """The dotted flags of a record, to a depth that help can still show. `outer` are the records that it lies in."""
    parts = alternatives(record.type)
    if action_of(record.type) != "record" or len(outer) >= _DEEPEST or set(parts) & set(outer):
        return
    is_one_record = sum(hasattr(each, "fields") for each in parts) == 1
    for field in {each.cli_name: each for each in record_fields(record.type)}.values():
        dotted, is_needed = f"{name}.{field.cli_name}", required and is_one_record and field.required
        parameter = _parameter(field, f"--{dotted}", [f"--{dotted}"], is_needed, record.hidden)
        if parameter["action"] == "switch":
            parameter["negations"] = {f"--{dotted}": f"--no-{dotted}"}
        yield parameter
        yield from _fields(field.replace(hidden=parameter["hidden"]), dotted, (*outer, *parts[:1]), is_needed)


def _parameters(request: "Record") -> "Iterator[Parameter]":
    spread = variadic(request)
    for field in request.arguments:
        if field.positional:
            parameter = _parameter(field, field.cli_name.upper(), [], field.required)
            if parameter["action"] == "switch":
                parameter["action"] = "value"
            elif parameter["repeats"] and field is not spread:  # so it is one word of JSON
                parameter.update({"action": "value", "repeats": False, "labels": [_label(field.type)]})
                parameter.update({"choices": [[]], "paths": [False]})
        else:
            parameter = _parameter(field, f"--{field.cli_name}", field.spellings, field.required)
            if parameter["action"] == "switch":
                parameter["negations"] = negations(request, field)
        yield parameter
        yield from _fields(field, field.cli_name, (), field.required)


def settings_of(fields: "Sequence[Field]") -> "list[Parameter]":
    return list(_parameters(as_options(fields))) if fields else []


def manual(operation: "Operation") -> "Manual":
    is_untyped = ANY in alternatives(operation.result or ANY)
    return {
        "summary": operation.summary,
        "description": operation.description,
        "commands": list(operation.names.commands),
        "confirms": operation.confirm is not None,
        "gives_items": list in json_classes(operation.result or ANY) and not is_untyped,
        "is_builtin": operation.names.kind == "builtin",
        "parameters": list(_parameters(operation.request)),
        "environment": variables(operation, sources=SECRETS),
        "settings": settings_of([each for each in operation.all_fields() if each.source == "setting"]),
    }

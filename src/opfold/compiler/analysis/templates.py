"""Rules for the text in which a definition names its parameters: confirmations, URI templates and headers."""

from __future__ import annotations

from _string import formatter_field_name_split, formatter_parser

from opfold.compiler.analysis import Mistake, did_you_mean
from opfold.compiler.model import Record, core, json_classes, not_null

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from opfold.compiler.analysis.registry import OperationRegistry
    from opfold.compiler.model import Operation


def check_templates(registry: OperationRegistry, operation: Operation) -> Iterator[Mistake]:
    if isinstance(operation.confirm, str):
        yield from _confirmation(operation, operation.confirm)
    if operation.names.kind in ("resource", "template"):
        yield from _uri(operation, operation.names.mcp or "")
    keys = [field.key for field in operation.request.mcp_arguments]
    for name in registry.entries[operation.names.id].definition.options.get("complete") or ():
        if name not in keys:
            yield Mistake("bad-option", f"complete= names {name!r}{did_you_mean(name, keys)}", "Name an argument.")
    yield from _headers(operation)


def _confirmation(operation: Operation, template: str) -> Iterator[Mistake]:
    # string.Formatter wraps these two functions, but importing it costs `re`.
    fields = {field.attribute: field for field in operation.request.fields if field.source == "argument" or field.env}
    try:
        places = [(name, spec) for _, name, spec, _ in formatter_parser(template) if name is not None]
        paths = [
            (first, list(rest), spec) for name, spec in places for first, rest in [formatter_field_name_split(name)]
        ]
    except ValueError as error:
        yield Mistake("bad-confirmation", f"confirm= is malformed: {error}", "Write a literal brace as {{ or }}.")
        return
    for name, steps, spec in paths:
        if name not in fields:
            cause = f"confirm= names {{{name}}}, which is not an argument{did_you_mean(str(name), fields)}"
            yield Mistake("bad-confirmation", cause, "Name a parameter.")
        elif fields[name].env is not None:
            yield Mistake(
                "bad-confirmation", f"confirm= would show {name}, which comes from the environment", "Leave it out."
            )
        elif fields[name].may_be_absent and operation.request.cls is None:
            yield Mistake("bad-confirmation", f"confirm= names {name}, which may be left out", "Make it required.")
        elif "{" in spec:
            yield Mistake("bad-confirmation", "confirm= has a nested field", "Use a fixed format.")
        else:
            node = fields[name].type
            for is_attribute, step in steps:
                node = core(not_null(node))
                if not (is_attribute and isinstance(node, Record)):
                    break
                inner = {field.attribute: field.type for field in node.fields}
                if step in inner:
                    node = inner[step]
                elif node.cls is None or not hasattr(node.cls.value, step):
                    cause = f"confirm= names {step}, which {node.name} does not have{did_you_mean(step, inner)}"
                    yield Mistake("bad-confirmation", cause, "Name one of its fields.")
                    break


def _uri(operation: Operation, uri: str) -> Iterator[Mistake]:
    from opfold.convert.uris import Template

    try:
        template = Template(uri)
    except ValueError as error:
        yield Mistake("bad-template", f"{uri!r} {error}", "Write it like notes://{folder}/{+path}{?limit}.")
        return
    fields = {field.key: field for field in operation.request.mcp_arguments}
    for name in (*template.variables, *template.query):
        if name not in fields:
            cause = f"{{{name}}} is not a parameter{did_you_mean(name, fields)}"
            yield Mistake("bad-template", cause, "Add the parameter, or rename the variable.")
    for name, field in fields.items():
        if field.required and name not in template.variables:
            yield Mistake("bad-template", f"parameter {name} is not in the URI's path", "Add it, or give it a default.")


def _headers(operation: Operation) -> Iterator[Mistake]:
    seen = set()
    for field in operation.request.arguments:
        if field.header is not None:
            place = f"parameter {field.name}: header={field.header!r}"
            if not (field.header.isascii() and field.header.replace("-", "a").replace("_", "a").isalnum()):
                yield Mistake("bad-name", f"{place} is not a header name", "Use ASCII letters, digits and -.")
            elif field.header.lower() in seen:
                yield Mistake("duplicate-parameter", f"{place} is used twice", "Rename one.")
            elif json_classes(field.type if field.required else not_null(field.type)) not in ({str}, {int}, {bool}):
                yield Mistake(
                    "conflicting-markers", f"{place} needs a string, an integer or a boolean", "Remove header=."
                )
            seen.add(field.header.lower())
    if operation.input_schema is not None:
        # Clients send the headers that the schema names, and we check those that the signature does.
        marked = {(field.key, field.header) for field in operation.request.arguments if field.header is not None}
        if set(_published_headers(operation.input_schema, "")) != marked:
            cause = "input_schema= and the parameters disagree about mirrored headers"
            yield Mistake("conflicting-markers", cause, "Give each x-mcp-header to its parameter as Option(header=).")


def _published_headers(schema: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(schema, dict):
        if "x-mcp-header" in schema:
            yield path, str(schema["x-mcp-header"])
        properties = schema.get("properties")
        for key, inner in properties.items() if isinstance(properties, dict) else ():
            yield from _published_headers(inner, f"{path}.{key}" if path else key)

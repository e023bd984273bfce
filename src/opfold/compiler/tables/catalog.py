"""An operation's entry in MCP's lists, in the newest revision's terms."""

from __future__ import annotations

from opfold.compiler.model import STR, core, not_null, scalar_kind
from opfold.compiler.tables.schema import Schemas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from opfold.compiler.model import Field, Operation, Type
    from opfold.program.catalog import CatalogEntry, PromptArgument, ResourceEntry, Schema, TemplateEntry, ToolEntry

_HINTS = {
    "read_only": "readOnlyHint",
    "idempotent": "idempotentHint",
    "destructive": "destructiveHint",
    "open_world": "openWorldHint",
}


def input_schema(operation: Operation) -> Schema:
    return (
        dict(operation.input_schema) if operation.input_schema else Schemas(is_result=False).request(operation.request)
    )


def output_schema(operation: Operation) -> Schema | None:
    shape = operation.shape
    if operation.result is None or shape not in ("object", "value") or operation.mcp_formatter is not None:
        return None
    schemas = Schemas(is_result=True)
    schema = schemas.of(operation.result)
    if shape == "value":
        schema = {"properties": {"result": schema}, "required": ["result"]}
    return schemas.rooted({"type": "object", **schema})


def mime_type_of(operation: Operation) -> str | None:
    if operation.mime_type is not None or operation.result is None:
        return operation.mime_type
    result = not_null(operation.result)
    if core(result) is STR:
        return "text/plain"
    if scalar_kind(core(result)) == "bytes":
        return "application/octet-stream"
    return "application/json" if operation.replace(result=result).shape == "object" else None


def entries(operations: Iterable[Operation]) -> list[CatalogEntry]:
    """Tools with the same result type share one output schema."""
    outputs: dict[Type | None, Schema | None] = {}
    return [_entry(operation, outputs) for operation in operations]


def _entry(operation: Operation, outputs: dict[Type | None, Schema | None]) -> CatalogEntry:
    kind, name = operation.names.kind, operation.names.mcp or ""
    found: CatalogEntry
    if kind == "tool":
        found = _tool(operation, name, outputs)
    elif kind == "prompt":
        arguments = list(map(_prompt_argument, operation.request.mcp_arguments))
        found = {"name": name, "description": operation.description or name, "arguments": arguments}
    else:
        found = _resource(operation, name)
    if operation.title is not None:
        found["title"] = operation.title
    if operation.icons:
        found["icons"] = list(operation.icons)
    if operation.meta:
        found["_meta"] = {**found.get("_meta", {}), **operation.meta}
    return found


def _tool(operation: Operation, name: str, outputs: dict[Type | None, Schema | None]) -> ToolEntry:
    description = operation.description or operation.names.id
    tool: ToolEntry = {"name": name, "description": description, "inputSchema": input_schema(operation)}
    if operation.background:  # it may answer with a job, which no output schema of its own would allow
        tool["_meta"] = {"opfold/background": operation.background}
    elif operation.mcp_formatter is None:
        if operation.result not in outputs:
            outputs[operation.result] = output_schema(operation)
        if (schema := outputs[operation.result]) is not None:
            tool["outputSchema"] = schema
    if inputs := operation.path_inputs:
        tool["pathInputs"] = inputs
    if operation.paged:
        from opfold.compiler.tables.paging import page_schema, with_cursor

        tool["inputSchema"] = with_cursor(tool["inputSchema"])
        if operation.mcp_formatter is None and not operation.background:
            tool["outputSchema"] = page_schema(operation)
    if operation.hints:
        tool["annotations"] = {_HINTS[hint]: value for hint, value in operation.hints}
    return tool


def _prompt_argument(field: Field) -> PromptArgument:
    argument: PromptArgument = {"name": field.key, "required": field.required}
    if field.help:
        argument["description"] = field.help
    return argument


def _resource(operation: Operation, uri: str) -> ResourceEntry | TemplateEntry:
    name, description = operation.resource_name or uri, operation.description or uri
    found: ResourceEntry | TemplateEntry
    if operation.names.kind == "resource":
        found = {"name": name, "description": description, "uri": uri}
    else:
        found = {"name": name, "description": description, "uriTemplate": uri}
    if (mime_type := mime_type_of(operation)) is not None:
        found["mimeType"] = mime_type
    return found

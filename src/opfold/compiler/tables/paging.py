"""The schemas of a tool that has `paged=True`."""

from __future__ import annotations

from opfold.compiler.model import ANY, STR, Items, core
from opfold.compiler.tables.schema import Schemas

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler.model import Operation
    from opfold.program.catalog import Schema

_CURSOR = (
    "Leave this out on the first call. A long result comes in pages, and each page but the last gives a cursor "
    "(next_cursor). For the next page, pass that here exactly, with the other arguments unchanged."
)
_NEXT_CURSOR = "Present only if there is more. Call again with the same arguments, and this as cursor."


def with_cursor(schema: Schema) -> Schema:
    cursor = {"type": "string", "description": _CURSOR}
    return {**schema, "properties": {**schema.get("properties", {}), "cursor": cursor}}


def page_schema(operation: Operation) -> Schema:
    """Limits on the whole result, such as its least length, do not hold for a page."""
    whole, schemas = core(operation.result or ANY), Schemas(is_result=True)
    page = schemas.of(Items(whole.item, "list") if isinstance(whole, Items) else STR)
    properties = {"result": page, "next_cursor": {"type": "string", "description": _NEXT_CURSOR}}
    return schemas.rooted({"type": "object", "properties": properties, "required": ["result"]})

"""The rules for `paged=` and `mcp_formatter=`, which shape what a model is sent."""

from __future__ import annotations

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.signature import read_signature
from opfold.compiler.model import ANY, STR, Items, alternatives, core, scalar_kind

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from opfold.compiler.model import Operation, Ref


def check_replies(operation: Operation, complete: bool) -> Iterator[Mistake]:
    """`complete` is false when the result or some parameters could not be read."""
    if operation.names.mcp is None and not operation.names.hidden:
        option = "paged=True" if operation.paged else "mcp_formatter="
        yield Mistake("bad-option", f"{option} is for MCP, and this is not a tool", "Remove it, or remove mcp=False.")
    if operation.mcp_formatter is not None and not _takes_only_result(operation.mcp_formatter):
        fix = "Write `def show(result) -> str`, with no async or yield."
        yield Mistake("bad-option", "mcp_formatter must be a plain function that takes the result", fix)
    if not operation.paged:
        return
    if not dict(operation.hints).get("read_only"):
        cause = "paged=True runs the operation again for each page, so it must be read-only"
        yield Mistake("bad-option", cause, "Add read_only=True, if that is so.")
    if complete and operation.mcp_formatter is None and not _has_pages(operation):
        cause = "paged=True needs a result that is always a list, an iterator or text, and has no images or resources"
        yield Mistake("bad-option", cause, "Annotate it list[T], Iterator[T] or str, or give an mcp_formatter.")
    for field in operation.request.arguments:
        if "cursor" in (field.key, *field.other_keys):
            cause = f"parameter {field.name}: paged=True adds an argument named 'cursor'"
            yield Mistake("duplicate-parameter", cause, "Remove it, or rename it with mcp_name=.")


def _has_pages(operation: Operation) -> bool:
    result = core(operation.result or ANY)
    if isinstance(result, Items):
        return all(scalar_kind(each) != "content" for each in alternatives(result.item))
    return result is STR


def _takes_only_result(formatter: Ref) -> bool:
    try:
        signature = read_signature(formatter, {})
    except Mistake:
        return True  # such as `str`, which has no signature to read
    positional = [each for each in signature.parameters if each.kind in ("positional_only", "either", "star")]
    needed = [each for each in signature.parameters if each.default is None and not each.kind.endswith("star")]
    return bool(positional) and all(each is positional[0] for each in needed) and signature.outer == "plain"

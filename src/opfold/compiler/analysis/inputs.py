"""Where `TextIO` and `BinaryIO` may stand: only where a call can open and close them."""

from __future__ import annotations

from opfold.compiler.analysis import Mistake
from opfold.compiler.model import is_input, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from opfold.compiler.model import Operation


def check_inputs(operation: Operation) -> Iterator[Mistake]:
    for field in operation.all_fields():
        if field.service is not None or not any(map(is_input, walk(field.type))):
            continue
        subject = f"parameter {field.name}"
        if field not in operation.request.arguments or field.env or field.header or operation.names.kind != "tool":
            cause = f"{subject}: only an operation's caller can give an input"
            yield Mistake("unsupported-type", cause, "Take a Path or a str.")
        elif not field.is_input:
            cause = f"{subject}: an input cannot lie inside another type"
            yield Mistake("unsupported-type", cause, "Use TextIO or BinaryIO alone, with None, or in a list.")
        elif field.default is not None and field.default.value not in (None, (), []):
            cause = f"{subject}: an input's default would be read for MCP callers too"
            yield Mistake(
                "conflicting-markers", cause, "Remove it: a last positional reads a pipe when it is left out."
            )

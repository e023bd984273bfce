"""Operations and services."""

from __future__ import annotations

from opfold.model import Frozen, Ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from opfold.model.types import Field, Record, Type


class Service(Frozen):
    """A service or a middleware. `signature.make` is the author's class or function."""

    provides: Ref | None
    signature: Record
    form: str = "plain"  # or "generator", "manager"; "resolver" is called with `provides`
    is_async: bool = False
    per_app: bool = False


class Names(Frozen):
    """Where an operation appears. Known without reading its signature."""

    id: str
    kind: str  # "tool" for an operation; or "prompt", "resource", "template", "completer", "builtin"
    commands: tuple[str, ...] = ()  # words joined by spaces; the first is the main one
    mcp: str | None = None  # the tool's or prompt's name, or the URI
    hidden: bool = False


class Operation(Frozen):
    """Anything that can be called: resources, prompts and built-in commands too."""

    names: Names
    request: Record  # a function's parameters, or a class operation's request
    result: Type | None  # None when there is no annotation
    handler: Record | None = None  # a class operation's constructor
    passes_context: bool = False  # to `execute`
    awaits: str = "never"  # or "always"; "maybe" for a sync wrapper around an async function
    middleware: tuple[Service, ...] = ()
    formatter: Ref | None = None
    formatter_takes_context: bool = False
    confirm: str | None = None
    timeout: float | None = None
    parallel: bool = False
    scopes: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    completers: tuple[str, ...] = ()
    # For people and catalogs only
    title: str | None = None
    summary: str = ""
    description: str = ""
    hints: tuple[tuple[str, bool], ...] = ()
    input_schema: Mapping[str, Any] | None = None
    resource_name: str = ""
    mime_type: str | None = None

    def all_fields(self) -> Iterator[Field]:
        """Its parameters, and those of every service and middleware behind it."""
        pending = [self.request, *filter(None, [self.handler]), *(each.signature for each in self.middleware)]
        for record in pending:
            for field in record.fields:
                yield field
                if field.service is not None and field.service.signature not in pending:
                    pending.append(field.service.signature)

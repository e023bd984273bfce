"""`app.operations`: what another surface needs to know about each operation."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

from opfold.compiler.model import Field, Operation, value_of
from opfold.compiler.tables.catalog import entries, input_schema, output_schema
from opfold.compiler.tables.manual import variables
from opfold.compiler.tables.schema import Schemas
from opfold.mcp.offer import published
from opfold.mcp.results import tool_result

if TYPE_CHECKING:
    from opfold.compiler import InMemory


@dataclass(frozen=True)
class ParameterInfo:
    """One argument. Services, the context, settings, credentials and `Env` parameters are not arguments."""

    name: str
    mcp_name: str
    cli_name: str
    flags: tuple[str, ...]
    positional: bool
    required: bool
    default: Any
    help: str
    env: str | None
    mcp: bool  # False for an option that no MCP client can give
    schema: dict[str, Any]


@dataclass(frozen=True)
class OperationInfo:
    """One operation. Each schema is the caller's own copy."""

    id: str
    summary: str
    description: str
    command: str | None
    aliases: tuple[str, ...]
    tool: str | None
    hidden: bool
    is_async: bool
    parallel: bool
    background: bool | Literal["required"]
    confirm: str | Callable[[Mapping[str, Any]], str | None] | None
    timeout: float | None
    scopes: tuple[str, ...]
    tags: tuple[str, ...]
    hints: Mapping[str, bool]
    environment: tuple[str, ...]
    settings: tuple[str, ...]
    credentials: tuple[str, ...]  # by variable
    _operation: Operation = field(repr=False, compare=False)
    _program: InMemory = field(repr=False, compare=False)

    @property
    def parameters(self) -> tuple[ParameterInfo, ...]:
        return tuple(map(_parameter, self._operation.request.arguments))

    @property
    def input_schema(self) -> dict[str, Any]:
        return copy.deepcopy(input_schema(self._operation))

    @property
    def output_schema(self) -> dict[str, Any] | None:
        return copy.deepcopy(output_schema(self._operation))

    def tool_definition(self) -> dict[str, Any] | None:
        """Its entry in `tools/list`, if it is a tool. It has no pages, since `invoke` gives the whole result."""
        return (
            copy.deepcopy(published(entries([self._operation.replace(paged=False)])[0], False)) if self.tool else None
        )

    def encode(self, result: Any) -> Any:
        """What `invoke` returned, as JSON data."""
        return self._program.compiled(self.id).encode(result)

    def tool_result(self, result: Any) -> dict[str, Any]:
        """What `invoke` returned, as the result of `tools/call`."""
        return tool_result(self._program.compiled(self.id), result)


def _parameter(source: Field) -> ParameterInfo:
    schemas = Schemas(is_result=False)
    return ParameterInfo(
        name=source.attribute,
        mcp_name=source.key,
        cli_name=source.cli_name,
        flags=() if source.positional else tuple(source.spellings),
        positional=source.positional,
        required=source.required,
        default=copy.deepcopy(source.shown),
        help=source.help,
        env=source.env,
        mcp=source.over_mcp,
        schema=copy.deepcopy(schemas.rooted(schemas.field(source))),
    )


class Operations:
    """Iterates over `OperationInfo` in the order of definition, and takes an id or a position as an index."""

    def __init__(self, program: InMemory, ids: list[str]) -> None:
        self._program = program
        self._ids = dict.fromkeys(ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[OperationInfo]:
        return map(self.__getitem__, self._ids)

    def __contains__(self, id: object) -> bool:
        return id in self._ids

    def __getitem__(self, id: str | int) -> OperationInfo:
        id = list(self._ids)[id] if isinstance(id, int) else id
        if id not in self._ids:
            raise KeyError(id)
        operation = self._program.operation(id)
        names = operation.names
        return OperationInfo(
            id=id,
            summary=operation.summary,
            description=operation.description,
            command=names.commands[0] if names.commands else None,
            aliases=names.commands[1:],
            tool=names.mcp,
            hidden=names.hidden,
            is_async=operation.awaits == "always",
            parallel=operation.parallel,
            background=operation.background,
            confirm=value_of(operation.confirm),
            timeout=operation.timeout,
            scopes=operation.scopes,
            tags=operation.tags,
            hints=MappingProxyType(dict(operation.hints)),
            environment=tuple(name for name, _, _ in variables(operation)),
            settings=tuple(
                dict.fromkeys(each.attribute for each in operation.all_fields() if each.source == "setting")
            ),
            credentials=tuple(name for name, _, _ in variables(operation, sources=("credential",))),
            _operation=operation,
            _program=self._program,
        )

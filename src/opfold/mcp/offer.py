"""What a server offers its clients: its identity and capabilities, its lists, and the operation behind a name."""

from __future__ import annotations

from opfold.convert.jsontext import dumps
from opfold.mcp.options import ServerOptions
from opfold.mcp.protocol import BACKGROUND, INVALID_PARAMS, JOB_TOOLS, SERVER_INFO, TASKS, RpcError
from opfold.text import nearest, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.mcp.filters import ToolFilter
    from opfold.mcp.protocol import Revision
    from opfold.program import Compiled, Program
    from opfold.program.catalog import CatalogEntry

_LISTS = {
    "tools/list": ("tool", "tools"),
    "prompts/list": ("prompt", "prompts"),
    "resources/list": ("resource", "resources"),
    "resources/templates/list": ("template", "resourceTemplates"),
}


def published(entry: Any, has_roots: bool) -> Any:
    """An entry of the catalog as clients see it."""
    if "pathInputs" not in entry:
        return entry
    shown = {key: value for key, value in entry.items() if key != "pathInputs"}
    if has_roots:
        from opfold.mcp.path_inputs import with_path_arguments

        shown["inputSchema"] = with_path_arguments(entry["inputSchema"], entry["pathInputs"])
    return shown


def _with_job_tools(tools: list[CatalogEntry]) -> list[CatalogEntry]:
    if not any(BACKGROUND in tool.get("_meta", ()) for tool in tools):
        return tools
    from opfold.mcp.job_tools import ENTRIES

    return [*tools, *ENTRIES]


class Offer:
    def __init__(self, program: Program, options: ServerOptions) -> None:
        self._program = program
        self._options = options
        self.identity = {"name": program.about["name"], "version": program.about["version"]}
        self._pages: dict[tuple[str, str, int], tuple[list[Any], bytes]] = {}
        self._with_job_tools: tuple[list[CatalogEntry], list[CatalogEntry]] = [], []  # a list of tools, and that
        self._had_job_tools = -1  # the generation of the program in which they were last found
        self._found: dict[str, tuple[int, Compiled]] = {}  # tools by name, each with the program's generation
        self._filter: ToolFilter | None = None
        if options.tools or options.exclude_tools or options.read_only:
            from opfold.mcp import filters

            self._filter = filters.ToolFilter(program, options)

    def capabilities(self) -> dict[str, Any]:
        offers = self._program.offers
        found: dict[str, Any] = {"tools": {"listChanged": True}, "logging": {}}
        if offers("prompt"):
            found |= {"prompts": {"listChanged": True}, "completions": {}}
        if offers("resource") or offers("template"):
            found |= {"resources": {"listChanged": True, "subscribe": True}, "completions": {}}
        return found

    def introduction(self, revision: Revision) -> dict[str, Any]:
        """For discovery and the handshake. Icons may be long, so no other response has them in the identity."""
        about = self._program.about
        found: dict[str, Any] = {"capabilities": self.capabilities()}
        identity = revision.entry({**self.identity, "icons": about["icons"]}) if "icons" in about else self.identity
        meta = about.get("meta", {})
        if revision.is_modern:
            meta = meta | {SERVER_INFO: identity}
            found["capabilities"]["extensions"] = {TASKS: {}}  # to know that no tool uses it would take every import
        else:
            found["serverInfo"] = identity
        extras = {"instructions": about.get("instructions", about["description"]), "_meta": meta}
        return found | {key: value for key, value in extras.items() if value}

    def entries(self, kind: str) -> list[CatalogEntry]:
        """All that is served of one kind. A tool that the filters leave out is nowhere to be found."""
        if kind != "tool":
            return self._program.catalog(kind)
        tools = self._own_tools()
        if self._with_job_tools[0] is not tools:
            self._with_job_tools = tools, _with_job_tools(tools)
        return self._with_job_tools[1]

    def _own_tools(self) -> list[CatalogEntry]:
        return self._program.catalog("tool") if self._filter is None else self._filter.entries()

    def is_job_tool(self, name: str) -> bool:
        """An app that has no background operation may use these names for tools of its own."""
        if name not in JOB_TOOLS or self._program.find("tool", name) is not None:
            return False
        if self._had_job_tools != self._program.generation and self.entries("tool") is not self._own_tools():
            self._had_job_tools = self._program.generation
        return self._had_job_tools == self._program.generation

    def find(self, kind: str, name: str) -> str | None:
        id = self._program.find(kind, name)
        if id is None:
            return name if kind == "tool" and self.is_job_tool(name) else None
        return id if self._filter is None or kind != "tool" or name in self._filter.served() else None

    def serves(self, id: str) -> bool:
        return self._filter is None or id in self._filter.served().values()

    def tool(self, name: str) -> Compiled | None:
        """`named`, remembered for as long as the definitions stay the same. None for a job tool."""
        found = self._found.get(name)
        if found is None or found[0] != self._program.generation:
            if self.is_job_tool(name):
                return None
            found = self._found[name] = self._program.generation, self.named("tool", name)
        return found[1]

    def named(self, kind: str, name: str) -> Compiled:
        id = self.find(kind, name)
        if id is None:
            match = nearest(name, [entry["name"] for entry in self.entries(kind)])
            suggestion = f"; did you mean {match}?" if match else ""
            raise RpcError(INVALID_PARAMS, f"Unknown {kind}: {shorten(name)}{suggestion}")
        return self._program.compiled(id)

    def page(self, method: str, cursor: Any, revision: Revision) -> bytes:
        """One page of a list, encoded once for as long as the list stays the same."""
        kind, member = _LISTS[method]
        entries, size = self.entries(kind), self._options.page_size
        if cursor is not None and cursor not in map(str, range(size, len(entries), size)):
            raise RpcError(INVALID_PARAMS, "The cursor is not valid.")
        start = int(cursor or 0)
        key = (kind, revision.date, start)
        if key not in self._pages or self._pages[key][0] is not entries:
            shown = [published(entry, bool(self._options.root)) for entry in entries[start : start + size]]
            page = {member: list(map(revision.entry, shown))}
            more = {"nextCursor": str(start + size)} if start + size < len(entries) else {}
            cacheable = revision.cacheable(self._options.cache_seconds)
            self._pages[key] = entries, dumps({**page, **more, **cacheable})[1:-1]
        return self._pages[key][1]


def served_tools(program: Program, **given: object) -> list[CatalogEntry]:
    """What `tools/list` gives on a server with these options, over the app's own."""
    options = ServerOptions(program.about["serve"], given)
    return [published(entry, bool(options.root)) for entry in Offer(program, options).entries("tool")]

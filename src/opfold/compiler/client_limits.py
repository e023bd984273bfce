"""Warnings of what a major client would cut or refuse. docs/clients.md lists the limits."""

from collections.abc import Iterator

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.model import Operation
from opfold.compiler.tables.catalog import input_schema
from opfold.convert.jsontext import dumps

MAX_TEXT = 4096  # Claude Code: characters of a description or of the instructions
MAX_SCHEMA = 5000  # Codex: bytes of an input schema
MAX_TOOLS = 128  # VS Code: tools in one request


def tool_warnings(tool: Operation) -> Iterator[Mistake]:
    yield from _long_text("its description", tool.description, "Shorten the docstring, and put what matters first.")
    if (size := len(dumps(input_schema(tool)))) > MAX_SCHEMA:
        cause = f"its input schema has {size:,} bytes, and past {MAX_SCHEMA:,} Codex drops every description in it"
        yield Mistake("client-limit", cause, "Shorten the parameters' help, or split the operation.")


def app_warnings(registry: OperationRegistry) -> Iterator[Mistake]:
    instructions = registry.introduction.get("instructions", registry.app.description)
    yield from _long_text("the text of its instructions", instructions, "Shorten it.")
    if (count := len(registry.mcp["tool"])) > MAX_TOOLS:
        cause = f"it has {count:,} tools, and VS Code takes {MAX_TOOLS} from all servers together"
        yield Mistake("client-limit", cause, "Offer fewer, as with mcp=False.")


def _long_text(what: str, text: str, fix: str) -> Iterator[Mistake]:
    if len(text) > MAX_TEXT:
        cause = f"{what} has {len(text):,} characters, and Claude Code cuts it at {MAX_TEXT:,}"
        yield Mistake("client-limit", cause, fix)

"""One case on every surface."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opfold import App, OperationError, ProtocolError, Unavailable
from opfold.calls.channel import FALLBACK
from opfold.calls.settings import Settings
from opfold.convert.anything import from_any
from opfold.convert.jsontext import dumps
from opfold.launching import find_app
from opfold.mcp.protocol import HANDSHAKE, MODERN
from opfold.program import Program
from opfold.testing.client import Client, ToolResult
from opfold.testing.command import Subject, last_line, program_of, reports_error, run_command
from opfold.testing.flags import as_flags, with_files
from opfold.text import encodable

_NEVER = 86400  # seconds until a call becomes a job


@dataclass(frozen=True)
class Outcome:
    """What the surfaces agreed on: the result as JSON data, or `invoke`'s error."""

    value: Any = None
    error: OperationError | None = None


def _canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, ensure_ascii=False)  # as text, since 1 == True


def _approve(message: str, schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """Approves the confirmations of nested calls, as `--yes` does."""
    if list(schema["properties"]) != ["confirm"]:
        raise Unavailable("This operation has a question, and there is nobody to ask.")
    return {}


def _whole(result: ToolResult) -> str:
    structured = {} if result.structured is None else {"structuredContent": result.structured}
    content = [block for block in result.content if block.get("text") != FALLBACK]  # which `invoke` only logs
    return _canonical({"content": content, **structured})


def _joined(pages: list[ToolResult]) -> str:
    parts = [page.content[0]["text"] if page.structured is None else page.structured["result"] for page in pages]
    return _canonical("".join(parts) if isinstance(parts[0], str) else [item for part in parts for item in part])


def _setting_flags(program: Program, settings: Mapping[str, Any]) -> list[str]:
    """Raises UsageError for a bad setting, which every surface would refuse, so that the test would prove nothing."""
    table = Settings(program).give(settings).table_with(settings)
    assert table is not None
    flags = as_flags(table["grammar"], {name: {"anyOf": []} for name in settings}, from_any(dict(settings)))
    if flags is None:
        raise ValueError("No flag can give None or an empty list. Leave that setting out.")
    return flags[:-1]  # without the closing --


class _Case:
    """One operation with its arguments. `invoke` runs first, and each other surface is held to what it gave."""

    def __init__(self, app: Subject, id: str, arguments: Mapping[str, Any], settings: Mapping[str, Any] | None) -> None:
        self._app = app
        self._defined = app if isinstance(app, App) else find_app(app.APP)
        self._program = program_of(app)
        self._compiled = self._program.compiled(id)  # first, since its KeyError suggests an id
        self._info = self._defined.operations[id]
        self._settings = settings
        self._leading = _setting_flags(self._program, settings) if settings else []
        self._given = json.dumps(dict(arguments))
        self.outcome, self._as_json, self._as_tool = self._invoke()

    def _arguments(self) -> Any:
        """A copy for each call, which may change it."""
        return json.loads(self._given)

    def _invoke(self) -> tuple[Outcome, str, str]:
        """The outcome, and what the command and the tool must then give."""
        info, formatter, settings = self._info, self._compiled.mcp_formatter, self._settings
        try:
            result = self._defined.invoke(info.id, self._arguments(), confirmed=True, ask=_approve, settings=settings)
        except OperationError as error:
            return Outcome(error=error), f"exit {error.exit_code}", "an error"
        value = json.loads(dumps(info.encode(result)))
        as_tool = json.loads(dumps(info.tool_result(result)))
        if self._compiled.paged:
            as_tool = encodable(formatter(result)) if formatter else value
        return Outcome(value), _canonical(value), _canonical(as_tool)

    def _compare(self, surface: str, got: str, wanted: str, detail: str = "") -> None:
        if got != wanted:
            difference = f"invoke gives {wanted}, but {surface} gives {got} {detail}".strip()
            raise AssertionError(f"{self._info.id} {self._given}: {difference}")

    def check_tool(self) -> None:
        info, arguments = self._info, self._arguments()
        if info.tool and not any(each.mcp_name in arguments for each in info.parameters if not each.mcp):
            self._check_revision(info.tool, MODERN)
            if info.background != "required":
                self._check_revision(info.tool, HANDSHAKE[0])

    def _check_revision(self, tool: str, revision: str) -> None:
        surface, is_paged = f"MCP {revision}", self._compiled.paged
        client = Client(
            self._app, revision=revision, tasks=True, yes=True, background_after=_NEVER, settings=self._settings
        )
        try:
            pages = list(client.pages(tool, self._arguments())) if is_paged else [client.call(tool, self._arguments())]
        except ProtocolError:
            if isinstance(self.outcome.error, ProtocolError):
                return
            raise
        last = pages[-1]
        if not last.is_error:
            self._compare(surface, _joined(pages) if is_paged else _whole(last), self._as_tool)
        elif last.text.startswith("Internal error"):
            raise AssertionError(f"{self._info.id} {self._given}: {surface} gives {last.text}")
        else:
            self._compare(surface, "an error", self._as_tool, last.text)

    def check_command(self) -> None:
        command = self._info.command
        flags = {role: flag for flag, role in self._program.about["flags"].items()}
        if command is None or "json" not in flags:
            return
        grammar = self._program.command(self._info.id)
        # A command may take a built-in flag for itself. In front of its words, the flag is still the built-in one.
        taken = grammar["options"]
        if not command and flags["json"] in taken:
            return
        switches = [flag for flag in (flags["json"], flags.get("yes")) if flag and (command or flag not in taken)]
        start = [*self._leading, *switches, *command.split()]
        schemas = {each.mcp_name: each.schema for each in self._info.parameters}
        with tempfile.TemporaryDirectory() as folder:
            worded = with_files(grammar, schemas, self._arguments(), Path(folder))
            if worded is not None and (rest := as_flags(grammar, schemas, worded)):
                self._check_line(start, rest, None)
        if "json-args" in flags and flags["json-args"] not in taken:
            self._check_line(start, [flags["json-args"], "-"], self._given)

    def _check_line(self, start: list[str], rest: list[str], stdin: str | None) -> None:
        ran = run_command(self._app, *start, *rest, stdin=stdin)
        if reports_error(ran):
            got = f"exit {ran.code}"
        else:
            got = _canonical(json.loads(dumps(json.loads(last_line(ran.stdout)))))
        self._compare(f"the command with {rest}", got, self._as_json, ran.stderr)


def assert_surfaces_agree(
    app: Subject, id: str, arguments: Mapping[str, Any] | None = None, *, settings: Mapping[str, Any] | None = None
) -> Outcome:
    """Assert that `invoke`, MCP in both eras, flags and `--json-args` give the same result, or all refuse.

    `arguments` is JSON data. The operation runs once on each, with any confirmation approved.
    """
    case = _Case(app, id, arguments or {}, settings)
    case.check_tool()
    case.check_command()
    return case.outcome

"""A manifest for reading. Here is what the overview, the Markdown reference and the skill have in common."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from opfold.tool.manifest import Field, Items, Manifest, Mapping, Operation, Record, Tuple, Type
from opfold.tool.manifest.limits import names_a_file
from opfold.tool.manifest.phrases import either, quoted

_REPEATS = 4  # how often one type is spelled out: types that mention each other have very many paths


@dataclass(frozen=True)
class Row:
    """A parameter, or a field inside one or inside the result."""

    path: str
    spellings: list[str]  # on the command line; none if it can only be part of a JSON value
    type: str
    facts: list[str]
    help: str


def usage(program: str, operation: Operation) -> str:
    positionals = [each for each in operation.parameters if each.positional]
    words, spread = [], _variadic(positionals)
    for each in positionals:
        name = each.cli_name.upper() + ("..." if each is spread else "")
        words.append(name if each.required else f"[{name}]")
    options = [each for each in operation.parameters if each.flags and not each.hidden and not each.leading]
    flags = [
        each.flags[0] if each.action in ("switch", "count") else f"{each.flags[0]} {each.cli_name.upper()}"
        for each in options
        if each.required and each.env is None
    ]
    if len(flags) < len(options):
        flags.append("[OPTIONS]")
    words = flags + words if spread is not None and spread.remainder else words + flags
    return " ".join(filter(None, [program, operation.commands[0], *words]))


def _variadic(positionals: list[Field]) -> Field | None:
    """The one that takes any number of words, as in `compiler.tables.variadic`."""
    for each in reversed(positionals):
        if each.action == "list" or (each.action == "pairs" and each is positionals[-1]):
            return each
        if each.action not in ("value", "switch") or not each.required:
            break
    return None


def defaulting_groups(manifest: Manifest, operation: Operation) -> list[str]:
    """The lines that run this operation when they name no command."""
    return [
        f"{manifest.name} {group}".rstrip() for group, name in manifest.defaults.items() if name in operation.commands
    ]


def parameter_rows(operation: Operation, with_hidden: bool = False) -> Iterator[Row]:
    for field in operation.parameters:
        if field.hidden and not with_hidden:
            continue
        spellings = [field.cli_name.upper()] if field.positional else field.flags
        yield _row(operation, field, field.name, spellings, is_result=False)
        dotted = f"--{field.cli_name}" if field.action == "record" and spellings else None
        yield from _Inside(operation, is_result=False, with_hidden=with_hidden).rows(field.type, field.name, dotted)


def result_rows(operation: Operation) -> Iterator[Row]:
    return _Inside(operation, is_result=True).rows(operation.result, "", None)


def _row(operation: Operation, field: Field, path: str, spellings: list[str], is_result: bool) -> Row:
    alternatives = operation.alternatives(field.type)
    if is_result:
        facts = [] if field.required else ["may be absent"]
    else:
        if not field.required and field.default is None:
            alternatives = [each for each in alternatives if each[0] != "none"] or alternatives
        facts = ["required"] if field.required else []
        if field.default is not None:
            facts.append(f"default: {quoted(field.default)}")
        if field.env is not None:
            facts.append(f"env: {field.env}")
        if field.action == "count" and spellings:
            facts.append("the flag repeats, and takes no value")
        if field.remainder and spellings:
            facts.append("takes all remaining words, flags too")
        if spellings and _is_input(operation, field.type):
            facts.append("a command takes the file's name, or - for standard input")
        if field.leading:
            facts.append("comes before the command's name")
        if not field.mcp:
            facts.append("not over MCP")
        if field.hidden:
            facts.append("hidden")
    if field.action == "switch" and field.default is not False and not operation.library:
        spellings = [*spellings, *(_negation(operation, flag) for flag in spellings[:1] if flag.startswith("--"))]
    return Row(path, spellings, either(operation, alternatives), facts, field.help)


def _is_input(operation: Operation, node: Type) -> bool:
    parts = [each.item if isinstance(each, Items) else each for each, _ in operation.alternatives(node)]
    return "text_input" in parts or "binary_input" in parts


def _negation(operation: Operation, flag: str) -> str:
    plain = "--" + flag.removeprefix("--no-")
    is_free = "." not in flag and not any(plain in each.flags for each in operation.parameters)
    return plain if flag.startswith("--no-") and is_free else f"--no-{flag[2:]}"


class _Inside:
    """The rows for the fields inside one parameter or result."""

    def __init__(self, operation: Operation, is_result: bool, with_hidden: bool = False) -> None:
        self._with_hidden = with_hidden
        self._operation = operation
        self._is_result = is_result
        self._times: Counter[int] = Counter()

    def rows(self, node: Type, path: str, dotted: str | None, outer: tuple[int, ...] = ()) -> Iterator[Row]:
        for each, _ in self._operation.alternatives(node):
            self._times[id(each)] += 1
            if id(each) in outer or self._times[id(each)] > _REPEATS:
                continue
            inside = (*outer, id(each))
            match each:
                case Items():
                    yield from self.rows(each.item, path + "[]", None, inside)
                case Mapping():
                    yield from self.rows(each.value, path + "{}", None, inside)
                case Tuple():
                    for index, item in enumerate(each.items):
                        yield from self.rows(item, f"{path}[{index}]", None, inside)
                case Record():
                    for field in each.fields:
                        if field.hidden and not self._with_hidden:
                            continue
                        name = f"{path}.{field.name}".removeprefix(".")
                        flag = f"{dotted}.{field.cli_name}" if dotted and field.cli_name else None
                        yield _row(self._operation, field, name, [flag] if flag else [], self._is_result)
                        yield from self.rows(field.type, name, flag if field.action == "record" else None, inside)


def server_facts(manifest: Manifest) -> list[str]:
    """Sentences on what the app adds to a server."""
    hooks = manifest.hooks
    found = []
    if "authenticator" in hooks:
        found.append("Over HTTP, each request needs a bearer token that the app accepts.")
    if "health" in hooks:
        found.append(f"GET /healthz runs {', '.join(hooks['health'])}.")
    if "eager" in hooks:
        found.append(f"Made when a server starts: {', '.join(hooks['eager'])}.")
    return found


def _scalars(operation: Operation, node: Type, seen: set[int]) -> Iterator[str]:
    """The scalars at any depth of a type. A `PurePath` is left out, as it is only data."""
    for each, limits in operation.alternatives(node):
        parts: list[Type] = []
        match each:
            case str() if each != "path" or names_a_file((each, limits)):
                yield each
            case Items():
                parts = [each.item]
            case Tuple():
                parts = each.items
            case Mapping():
                parts = [each.key, each.value]
            case Record():
                parts = [field.type for field in each.fields]
        if parts and id(each) not in seen:
            seen.add(id(each))
            for part in parts:
                yield from _scalars(operation, part, seen)


def conditions(operation: Operation, over_mcp: bool = True) -> list[str]:
    """Sentences on what a call does and needs."""
    found = [f"{hint.replace('_', '-').capitalize()}." for hint, holds in operation.hints.items() if holds]
    if operation.library:
        found.append(f"Runs in {operation.library}, and takes none of the built-in flags.")
    if operation.confirm is not None:
        found.append(f"Asks first: {operation.confirm}")
    if operation.background == "required":
        found.append("Over MCP it runs as a task, and needs a client with the tasks extension.")
    elif operation.background:
        found.append("May take long. Over MCP it then answers with a job: call `job_wait` for the result.")
    if operation.timeout is not None:
        found.append(f"Times out after {operation.timeout:g} s.")
    if over_mcp and operation.mcp is not None:
        kinds = {kind for each in operation.parameters for kind in _scalars(operation, each.type, set())}
        if "path" in kinds:
            found.append("Over HTTP, paths need a server with --root.")
        if kinds & {"text_input", "binary_input"}:
            found.append("A server with --root also takes each input NAME as NAME_path.")
    if operation.mcp_formatted and over_mcp:
        found.append("Over MCP the result is text alone.")
    if operation.paged and over_mcp:
        found.append("Over MCP it comes in pages: pass each page's next cursor as the argument cursor.")
    if operation.scopes and over_mcp:
        found.append(f"Scopes: {', '.join(operation.scopes)}.")
    if operation.tags and over_mcp:
        found.append(f"Tags: {', '.join(operation.tags)}.")
    if over_mcp and isinstance(ui := operation.meta.get("ui"), dict) and "resourceUri" in ui:
        found.append(f"View: {ui['resourceUri']}.")
    return found

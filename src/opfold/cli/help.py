"""Help for a group and for a command, laid out for the terminal's width."""

from __future__ import annotations

import sys

from opfold.cli.groups import below
from opfold.cli.style import columns, paint, width, wrap
from opfold.runtime.wording import inert, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from opfold.runtime import Program

    Rows = list[tuple[str, str]]

BUILTIN_HELP = {
    "yes": "Do not ask for confirmation.",
    "json": "Print the result as JSON.",
    "json-args": "Read arguments from a JSON file, or - for standard input.",
    "help": "Show this help.",
}
_LISTED_IN_FULL = 30  # with more commands than this, a group shows only its next words


class _Page:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._width = max(min(columns(stream) - 1, 110), 20)
        self._blocks: list[list[str]] = []

    def usage(self, words: Iterable[str]) -> None:
        first, *rest = wrap(one_line(" ".join(words)), self._width - 7)
        self._blocks.append([f"{paint('Usage:', '1', self._stream)} {first}", *(" " * 7 + line for line in rest)])

    def prose(self, text: str) -> None:
        for paragraph in filter(str.strip, inert(text).expandtabs().split("\n\n")):
            lines = paragraph.strip("\n").splitlines()
            if not any(
                line[:1] in " -*>" or line.endswith(":") for line in lines
            ):  # lists and examples keep their lines
                lines = [" ".join(lines)]
            self._blocks.append([each for line in lines for each in self._fitted(line)])

    def _fitted(self, line: str) -> list[str]:
        indent = " " * min(len(line) - len(line.lstrip()), 8)
        return (
            [line] if width(line) <= self._width else [indent + each for each in wrap(line, self._width - len(indent))]
        )

    def section(self, title: str, rows: Rows) -> None:
        if not rows:
            return
        rows = [(one_line(name), inert(text)) for name, text in rows]
        longest = self._width * 2 // 5
        column = max((width(name) for name, _ in rows if width(name) <= longest), default=4) + 4
        lines = [paint(title + ":", "1", self._stream)]
        for name, text in rows:
            body = wrap(text, self._width - column) if text else []
            if width(name) + 4 <= column and body:
                lines.append(f"  {paint(name, '36', self._stream)}{' ' * (column - 2 - width(name))}{body.pop(0)}")
            else:
                lines += ["  " + paint(each, "36", self._stream) for each in wrap(name, self._width - 2)]
            lines += [" " * column + line for line in body]
        self._blocks.append(lines)

    def show(self) -> None:
        self._stream.write("\n\n".join(map("\n".join, self._blocks)) + "\n")


def _builtin_rows(flags: Mapping[str, str], roles: Sequence[str]) -> Rows:
    rows = []
    for role in roles:
        spellings = sorted((flag for flag, own in flags.items() if own == role), key=len)
        if spellings:
            rows.append((", ".join(spellings) + " <file>" * (role == "json-args"), BUILTIN_HELP[role]))
    return rows


def _add_commands(page: _Page, program: Program, words: Sequence[str]) -> None:
    entries = below(program.summaries(words), words)
    ids = below(program.commands(words), words)
    builtin = {name: text for name, text in entries.items() if ids.get(name, "").startswith("opfold:")}
    own = {name: text for name, text in entries.items() if name in ids and name not in builtin}
    if len(own) > _LISTED_IN_FULL:
        groups: dict[str, list[str]] = {}
        for name in own:
            first, _, rest = name.partition(" ")
            groups.setdefault(first, []).append(rest)
        own = {
            first: entries.get(first) or ", ".join(rest[:5]) + ", ..." * (len(rest) > 5)
            for first, rest in groups.items()
        }
    page.section("Commands", sorted(own.items(), key=lambda row: row[0].partition(" ")[0]))
    page.section("Built in" if own else "Commands", list(builtin.items()))


def show_group(program: Program, words: Sequence[str], stream: Any) -> None:
    about = program.about
    page = _Page(stream)
    page.usage([about["name"], *words, "COMMAND", "[ARGUMENTS]"])
    page.prose(program.summaries(words).get(" ".join(words), "") if words else about["description"])
    _add_commands(page, program, words)
    version = [] if words else [("--version", "Show the version.")]
    page.section("Options", version + _builtin_rows(about["flags"], ["help"]))
    page.show()


def _name(parameter: Mapping[str, Any]) -> str:
    action, flags = parameter["action"], sorted(parameter["flags"], key=lambda flag: flag.startswith("--"))
    if action == "switch":
        return ", ".join(flags) + (f", --no-{parameter['name'][2:]}" if parameter["default"] != "false" else "")
    value = f"<key={parameter['type']}>" if action == "pairs" else f"<{parameter['type']}>"
    return f"{', '.join(flags) or parameter['name']} {value}{'...' * (action in ('list', 'pairs'))}"


def _facts(parameter: Mapping[str, Any]) -> str:
    facts = ["required"] * (parameter["required"] and bool(parameter["flags"]) and parameter["action"] != "record")
    if parameter["choices"] and parameter["type"] != "true|false":
        facts.append("one of: " + ", ".join(parameter["choices"]))
    facts += parameter["limits"]
    if parameter["default"] is not None and (parameter["action"], parameter["default"]) != ("switch", "false"):
        facts.append(f"default: {parameter['default']}")
    if parameter["env"]:
        facts.append(f"env: {parameter['env']}")
    return f"{parameter['help']} [{'; '.join(facts)}]" if facts else str(parameter["help"])


def show_command(program: Program, id: str, words: Sequence[str]) -> None:
    about, manual = program.about, program.manual(id)
    positionals = [each for each in manual["parameters"] if not each["flags"]]
    options = [each for each in manual["parameters"] if each["flags"]]
    usage = [about["name"], *words]
    for each in positionals:
        name = each["name"] + "..." * (each is positionals[-1] and each["action"] in ("list", "pairs"))
        usage.append(name if each["required"] else f"[{name}]")
    usage += [
        f"{each['name']} <{each['type']}>"
        for each in options
        if each["required"] and "." not in each["name"] and each["action"] != "switch"
    ]

    page = _Page(sys.stdout)
    page.usage([*usage, "[OPTIONS]"])
    summary, description = manual["summary"], manual["description"]
    page.prose(description if " ".join(description.split()).startswith(summary) else f"{summary}\n\n{description}")
    page.section("Arguments", [(_name(each), _facts(each)) for each in positionals])
    roles = ["help"] if manual["is_builtin"] else ["yes"] * manual["confirms"] + ["json", "json-args", "help"]
    page.section("Options", [(_name(each), _facts(each)) for each in options] + _builtin_rows(about["flags"], roles))
    page.section(
        "Environment", [(name, f"{text} {'[required]' * needed}") for name, needed, text in manual["environment"]]
    )
    page.section("Aliases", [(each, "") for each in manual["commands"] if each != " ".join(words)])
    _add_commands(page, program, words)
    page.show()

"""Every operation's names, across included apps. Reads no signature, and imports an include only when asked for it."""

import sys

from opfold.compiler.analysis import Mistake, is_word
from opfold.program import BUILTIN
from opfold.program.includes import command_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from opfold.compiler.analysis.operation import OperationReader
    from opfold.compiler.model import Detail, OperationKind
    from opfold.compiler.model.diagnostics import Diagnostic
    from opfold.definition import Definition, Definitions
    from opfold.program.click_apps import ClickApp
    from opfold.program.commands import Flags, Role
    from opfold.program.tables import Introduction

    T = TypeVar("T")
    Apps = tuple[Definitions, ...]  # an app, after those that it lies in

HOOKS = ("authenticator", "health", "eager")
BUILTIN_FLAGS: "Flags" = {
    "--help": "help",
    "-h": "help",
    "--json": "json",
    "--jsonl": "jsonl",
    "--json-args": "json-args",
    "--yes": "yes",
    "--config": "config",
}
BUILTIN_COMMANDS = {
    "completion": ("completion", "Print a script that completes this command in a shell."),
    "mcp serve": ("serve", "Serve the operations as MCP tools."),
    "mcp tools": ("tools", "List the MCP tools."),
    "mcp install": ("install", "Register this server with an MCP client."),
    "mcp uninstall": ("uninstall", "Remove this server from an MCP client."),
}
BUILTIN_GROUP = "Use this tool from an MCP client."


class Entry:
    """A definition, the apps that it lies in, and its `model.OperationNames`."""

    diagnostics: "tuple[Diagnostic, ...]" = ()

    def __init__(
        self,
        definition: "Definition",
        apps: "Apps",
        id: str,
        kind: "OperationKind",
        commands: "tuple[str, ...]" = (),
        mcp: "str | None" = None,
        hidden: bool = False,
    ) -> None:
        self.definition = definition
        self.apps = apps
        self.target = definition.target
        self.id = id
        self.kind = kind
        self.commands = commands
        self.mcp = mcp
        self.hidden = hidden

    def report(self, mistake: Mistake) -> None:
        self.diagnostics += (mistake.at(self.definition, self.id),)


def _own_name(definition: "Definition") -> str:
    """The name that was given, or else that of the function or class in snake case."""
    if definition.name is not None:
        return str(definition.name)
    name: str = getattr(definition.target, "__name__", "")
    if name.islower():
        return name.strip("_") or name
    marked = ""
    for before, letter, after in zip("_" + name, name, name[1:] + "_", strict=False):
        # The S of "HTTPServer" starts a word, and its T and P do not.
        starts_word = letter.isupper() and before != "_" and (not before.isupper() or after.islower())
        marked += "_" + letter if starts_word else letter
    return marked.strip("_").lower()


class OperationRegistry:
    def __init__(self, app: "Definitions") -> None:
        self.app = app
        self.entries: dict[str, Entry] = {}
        self.commands: dict[str, str] = {}
        self.below: dict[str, str] = {}  # one command inside each group, the root included
        self.mcp: dict[str, dict[str, str]] = {"tool": {}, "prompt": {}, "resource": {}, "template": {}}
        self.groups: dict[str, str] = {}  # summaries
        self.defaults: dict[str, str] = {}  # the default command of each group that has one; the root is ""
        self.unchecked_defaults: list[tuple[Definitions, str]] = []
        self.diagnostics: list[Diagnostic] = []  # those that belong to no entry
        self.contexts: list[Apps] = []
        self.prefixes: list[list[str]] = []  # of each context
        self.is_loading = False
        self.has_started_loading = False
        self.click_apps: list[tuple[Definition, ClickApp]] = []
        # The lazy includes that are still to import, each with its context and its prefix.
        self.pending: list[tuple[Definition, Apps, list[str]]] = []
        self.introduction: Introduction = {}
        self.idle_hooks: list[Definition] = []  # those that no server runs
        self.readers: dict[tuple[Apps, Detail], OperationReader] = {}  # kept for `analyse`
        self.flags = self._add_builtins()
        if (app.instructions, app.meta, app.icons) != (None, None, None):
            self._read_introduction()
        self.add_app((app,), [])
        if self.unchecked_defaults:
            from opfold.compiler.analysis.includes import check_defaults

            check_defaults(self)

    def load(self, wanted: "Callable[[list[str]], bool]" = lambda prefix: True) -> None:
        """Import the lazy includes whose prefix is `wanted`. A broken one raises, and stays pending."""
        if self.pending:
            import opfold.compiler.analysis.includes as includes

            includes.load(self, wanted)

    def may_have_settings(self) -> bool:
        """False spares reading every signature. An annotation names `Setting` or `Credential` by an import of it.

        Only a postponed `opfold.Setting` can do so without that import having happened.
        """
        if "opfold.definition.supplied" in sys.modules:
            return True
        names = {each.module for apps in self.contexts for each in apps[-1]._definitions()}
        package = sys.modules["opfold"]
        return any(
            each is package for name in names for each in getattr(sys.modules.get(name), "__dict__", {}).values()
        )

    def report_option(self, app: "Definitions", cause: str, fix: str) -> None:
        self.diagnostics.append(Mistake("bad-option", cause, fix).at(app._origin, f"app {app.name}"))

    def _add_builtins(self) -> "Flags":
        """Add the built-in commands, and give each built-in flag's role by its spelling."""
        renamed: dict[str, list[str]] = {}
        if self.app.builtins:
            from opfold.compiler.analysis.renaming import renamed_builtins

            renamed, mistakes = renamed_builtins(self.app.builtins, BUILTIN_FLAGS, (*BUILTIN_COMMANDS, "mcp"))
            for mistake in mistakes:
                self.report_option(self.app, mistake.cause, mistake.fix)
        groups = renamed.get("mcp", ["mcp"])
        self.groups |= dict.fromkeys(groups, BUILTIN_GROUP)
        for name, (function, _) in BUILTIN_COMMANDS.items():
            usual = [name.replace("mcp", group, 1) for group in groups] if " " in name else [name]
            if commands := tuple(dict.fromkeys(renamed.get(name, usual))):
                entry = Entry(self.app._origin, (), BUILTIN + function, "builtin", commands)
                entry.target = function
                self.entries[entry.id] = entry
                for command in commands:
                    self._give_builtin(self.commands, command, entry.id)
                    self._note_groups(command)
        self.below.pop("", None)  # an app that is one command still has its built-ins
        flags: dict[str, Role] = {}
        if not isinstance(self.app.config, bool):
            self.report_option(self.app, f"config={self.app.config!r} is not valid", "Give True or False.")
        for flag in (each for each in BUILTIN_FLAGS if each != "--config" or self.app.config):
            for name in renamed.get(flag, [flag.lstrip("-")]):
                spelling = ("-" if len(name) == 1 else "--") + name
                self._give_builtin(flags, spelling, BUILTIN_FLAGS[flag])
        return flags

    def _give_builtin(self, table: "dict[str, T]", spelling: str, meaning: "T") -> None:
        if table.setdefault(spelling, meaning) != meaning:
            self.report_option(self.app, f"builtins gives {spelling} two meanings", "Rename or remove one.")

    def add_app(self, apps: "Apps", prefix: "list[str]") -> None:
        self.contexts.append(apps)
        self.prefixes.append(prefix)
        if apps[-1].default is not None:
            from opfold.compiler.analysis.includes import add_default

            add_default(self, apps[-1], prefix)
        self.add_definitions(apps, prefix, 0)

    def add_definitions(self, apps: "Apps", prefix: "list[str]", start: int) -> None:
        for definition in apps[-1]._exposed[start:]:
            if definition.kind == "operation":
                self._add_operation(definition, apps, prefix)
            elif definition.kind == "include":
                import opfold.compiler.analysis.includes as includes

                includes.add_include(self, definition, apps, prefix)
            elif definition.kind in HOOKS:
                self._add_hook(definition, apps)
            else:
                self._add_content(definition, apps, prefix)

    def _add_operation(self, definition: "Definition", apps: "Apps", prefix: "list[str]") -> None:
        options = definition.options
        cli, mcp, hidden = options.get("cli", True), options.get("mcp", True), bool(options.get("hidden"))
        words = prefix + _own_name(definition).split(".")
        id, commands, tool = ".".join(words), [], None
        if mcp is not False and not hidden:
            is_named = isinstance(mcp, str)
            tool = "_".join([*prefix, ""] if is_named else words).replace("-", "_") + (mcp if is_named else "")
        if cli is not False:
            if isinstance(cli, str):
                commands.append(command_name(prefix + cli.split()))
                words += cli.split()
            else:
                commands.append(command_name(words))
            aliases = options.get("aliases", ())  # `check_options` reports those that are no list
            for alias in [aliases] if isinstance(aliases, str) else aliases if hasattr(aliases, "__iter__") else ():
                path = str(alias).replace(".", " ").split()
                words += path
                if (command := command_name(prefix + path)) not in commands:
                    commands.append(command)
        entry = Entry(definition, apps, id, "tool", tuple(commands), tool, hidden)
        for word in words:
            if not is_word(word):
                entry.report(Mistake("bad-name", f"{word!r} cannot be part of a name", "Use letters, digits, _ and -."))
                break
        self._add(entry)

    def _add_content(self, definition: "Definition", apps: "Apps", prefix: list[str]) -> None:
        kind: OperationKind
        if definition.kind == "prompt":
            kind, name = "prompt", "_".join([*prefix, _own_name(definition)])
        else:
            name = definition.name or ""
            kind = "template" if "{" in name else "resource"
        self._add(Entry(definition, apps, f"{kind}:{name}", kind, (), name))
        completers: Any = definition.options.get("complete")
        for argument, function in completers.items() if hasattr(completers, "items") else ():
            entry = Entry(definition, apps, f"completer:{kind}:{name}:{argument}", "completer")
            entry.target = entry.target if function is None else function
            self._add(entry)

    def _add_hook(self, definition: "Definition", apps: "Apps") -> None:
        """A server needs all but its health checks when it starts, which is before a lazy include is imported."""
        kind: Any = definition.kind
        if (self.has_started_loading and kind != "health") or (kind == "authenticator" and len(apps) > 1):
            self.idle_hooks.append(definition)
            if kind == "authenticator":
                self.introduction["includes_authenticator"] = True
            return
        ids = self.introduction.setdefault("hooks", {}).setdefault(kind, [])
        id = f"{kind}:{getattr(definition.target, '__name__', kind)}"
        entry = Entry(definition, apps, f"{id}#{len(ids) + 1}" if id in ids else id, kind)
        if kind == "authenticator" and ids:
            self._clash(self.entries[ids[0]], entry, "duplicate-id", "the place of authenticator", "Keep one.")
        ids.append(entry.id)
        self._add(entry)

    def _read_introduction(self) -> None:
        from opfold.compiler.analysis.serving import read_introduction

        try:
            self.introduction |= read_introduction(self.app.instructions, self.app.meta, self.app.icons)
        except Mistake as mistake:
            self.report_option(self.app, mistake.cause, mistake.fix)

    def _add(self, entry: Entry) -> None:
        id, entries = entry.id, self.entries
        if entries.setdefault(id, entry) is not entry:
            self._clash(entries[id], entry, "duplicate-id", f"the id {id!r}", "Give one another id.")
            return
        for command in entry.commands:
            self._note_groups(command)
            if (other := self.commands.setdefault(command, id)) != id:
                fix = "Rename one with cli=."
                self._clash(entries[other], entry, "duplicate-command", f"the command {command!r}", fix)
        if entry.mcp is not None and (other := self.mcp[entry.kind].setdefault(entry.mcp, id)) != id:
            fix = "Rename one with mcp=."
            self._clash(entries[other], entry, "duplicate-tool", f"the tool name {entry.mcp!r}", fix)

    def _note_groups(self, command: str) -> None:
        group = command
        while group:
            group = group.rpartition(" ")[0]
            self.below.setdefault(group, command)

    def _clash(self, first: Entry, second: Entry, kind: str, what: str, fix: str) -> None:
        if first.kind == "builtin":
            fix = "Rename it with cli=, or move the built-in with App(builtins=...)."
            second.report(Mistake("builtin-clash", f"{what} is built in", fix))
        else:
            place = f"{first.definition.file}:{first.definition.line}"
            second.report(Mistake(kind, f"{what} is already used by {first.id} ({place})", fix))
        # Neither may run, since nobody can say which was meant.
        first.diagnostics += second.diagnostics[-1:]

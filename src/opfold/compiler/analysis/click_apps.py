"""The mistakes that included Click and Typer apps can make. To find them is to load every one of their commands."""

from __future__ import annotations

from collections.abc import Iterator

from opfold.compiler.analysis import Mistake, did_you_mean
from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.model.diagnostics import Diagnostic
from opfold.definition import Definition
from opfold.program import BUILTIN
from opfold.program.includes import command_name


def click_mistakes(registry: OperationRegistry) -> Iterator[Diagnostic]:
    owners: dict[str, Definition] = {}
    for definition, app in registry.click_apps:
        try:
            commands = list(app.root.walk())
        except Exception as error:
            cause = f"its commands cannot be listed: {type(error).__name__}: {error}"
            yield Mistake("bad-include", cause, "Make its own --help work.").at(definition, "include")
            continue
        for command in commands:
            name, subject = command_name(command.words), f"{app.library} command {command.name}"
            first = owners.setdefault(command.name, definition)
            if registry.commands.get(name, "").startswith(BUILTIN):
                fix = "Rename it, or move the built-in with App(builtins=...)."
                yield Mistake("builtin-clash", f"the command {name!r} is built in", fix).at(definition, subject)
            elif first is not definition and command.words != app.prefix:
                cause = f"the app included at {first.file}:{first.line} has it too"
                yield Mistake("duplicate-command", cause, "Include one with a prefix.").at(definition, subject)
    for default in registry.defaults.values() if registry.click_apps else ():
        if default not in registry.commands and default not in owners:
            cause = f"default={default!r} is not a command{did_you_mean(default, [*registry.commands, *owners])}"
            mistake = Mistake("bad-option", cause, "Give the name of a command.")
            yield mistake.at(registry.app._origin, f"app {registry.app.name}")

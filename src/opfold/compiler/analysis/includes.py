"""Included apps, lazy or not, and the default commands of the groups that they form."""

from opfold.compiler.analysis import Mistake, did_you_mean
from opfold.definition import Definitions, is_click_app, prefix_of
from opfold.errors import DefinitionError
from opfold.program.includes import command_name, dashed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from opfold.compiler.analysis.registry import Apps, OperationRegistry
    from opfold.definition import Definition


def add_include(registry: "OperationRegistry", definition: "Definition", apps: "Apps", prefix: list[str]) -> None:
    prefix = prefix + prefix_of(definition)
    if isinstance(definition.target, str):
        registry.pending.append((definition, apps, prefix))
    else:
        _include(registry, definition, definition.target, apps, prefix)


def load(registry: "OperationRegistry", wanted: "Callable[[list[str]], bool]") -> None:
    while found := [each for each in registry.pending if wanted(each[2])]:
        definition, apps, prefix = found[0]
        from opfold.definition.locating import NotLocated, locate_included

        known = [
            (each, start, len(each[-1]._exposed))
            for each, start in zip(registry.contexts, registry.prefixes, strict=True)
        ]
        registry.is_loading = registry.has_started_loading = True
        try:
            other = locate_included(definition.target)
        except NotLocated as error:
            mistake = Mistake("bad-include", error.cause, error.fix)
            raise DefinitionError([mistake.at(definition, f"include {definition.target}")]) from None
        finally:
            registry.is_loading = False
            registry.readers.clear()  # the module may have added converters or middleware
        registry.pending.remove(found[0])
        # The module may have defined more on apps that are here already.
        for outer, start, count in known:
            registry.add_definitions(outer, start, count)
        _include(registry, definition, other, apps, prefix)
        check_defaults(registry)


def _include(
    registry: "OperationRegistry", definition: "Definition", other: object, apps: "Apps", prefix: list[str]
) -> None:
    if isinstance(other, Definitions) and other not in apps:
        if prefix and other.description:
            registry.groups.setdefault(command_name(prefix), other.description.strip().partition("\n")[0])
        other._note_includer(registry.app)
        registry.add_app((*apps, other), prefix)
    elif is_click_app(other):
        from opfold.program.click_apps import ClickApp

        registry.click_apps.append((definition, ClickApp(other, [*map(dashed, prefix)])))
    else:
        cause = "the app would include itself" if isinstance(other, Definitions) else f"{other!r} is not an App"
        mistake = Mistake("bad-include", cause, 'Include an App, a Click or Typer app, or "package.module:app".')
        registry.diagnostics.append(mistake.at(definition, "include"))


def add_default(registry: "OperationRegistry", app: Definitions, prefix: list[str]) -> None:
    words = app.default.replace(".", " ").split() if isinstance(app.default, str) else []
    group, command = command_name(prefix), command_name(prefix + words)
    if not words:
        registry.report_option(app, f"default={app.default!r} is not valid", "Give the name of a command.")
    elif registry.defaults.setdefault(group, command) != command:
        registry.report_option(app, "the group that it joins already has a default command", "Keep one default=.")
    else:
        registry.unchecked_defaults.append((app, group))


def check_defaults(registry: "OperationRegistry") -> None:
    """A default command may lie in a lazy include, so this waits until none is pending."""
    commands = registry.commands
    while registry.unchecked_defaults and not registry.pending:
        app, group = registry.unchecked_defaults.pop()
        if registry.defaults[group] not in commands and not registry.click_apps:  # see `click_mistakes`
            cause = f"default={app.default!r} is not a command{did_you_mean(registry.defaults[group], commands)}"
            registry.report_option(app, cause, "Give the name of a command.")
        elif group in commands:
            cause = f"default={app.default!r} would never run, because {commands[group]} runs in its place"
            registry.report_option(app, cause, "Remove default=, or rename that command with cli=.")

"""Every diagnostic of an app, for `opfold check` and `opfold generate`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.click_apps import click_mistakes
from opfold.compiler.analysis.operation import analyse, types_for
from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.analysis.services import Wiring, subject
from opfold.compiler.analysis.serving import view_warnings
from opfold.compiler.analysis.settings import Declarations, shared_headers
from opfold.compiler.client_limits import app_warnings, tool_warnings
from opfold.compiler.model import ANY, Operation
from opfold.compiler.model.diagnostics import Diagnostic
from opfold.errors import DefinitionError, UsageError
from opfold.mcp.options import ServerOptions


def _server_mistakes(options: Mapping[str, object]) -> Iterator[Mistake]:
    for name, value in options.items():
        try:
            ServerOptions({name: value})
        except UsageError as error:
            yield Mistake("bad-option", f"serve=: {error.message.rstrip('.')}", error.hint or "See mcp serve --help.")


def _idle_hooks(registry: OperationRegistry) -> Iterator[Diagnostic]:
    has_authenticator = "authenticator" in registry.introduction.get("hooks", {})
    for definition in registry.idle_hooks:
        if definition.kind != "authenticator":
            cause = "a server starts before a lazy include is imported, so it does not run this"
            fix = "Include that app as an object, or define this on the outer app."
        elif not has_authenticator:
            cause, fix = "a server runs only the outermost app's own authenticator", "Register it on that app too."
        else:
            continue
        yield Mistake("idle-hook", cause, fix).at(definition, subject(definition))


def _name_warnings(operation: Operation) -> Iterator[Mistake]:
    """The protocol allows any name for a tool's parameter, but some clients do not."""
    keys = [field.key for field in operation.request.mcp_arguments]
    for key in keys if operation.input_schema is None else operation.input_schema.get("properties", ()):
        if not (0 < len(key) <= 64 and key.isascii() and all(each.isalnum() or each in "_.-" for each in key)):
            cause = f"Claude Code drops this tool, as {key!r} is not 1 to 64 ASCII letters, digits, _, . and -"
            yield Mistake("parameter-name", cause, "Name it with mcp_name= in Argument(...) or Option(...).")


def _context_warnings(operation: Operation) -> Iterator[Mistake]:
    """Only its annotation makes a parameter the call's context. Without one it is an argument like any other."""
    for field in operation.request.arguments:
        if field.name in ("context", "ctx") and field.type is ANY:
            cause = f"parameter {field.name} has no type, so callers are asked for it"
            yield Mistake("untyped-context", cause, f"Write {field.name}: Context, or give it its value's type.")


def check(registry: OperationRegistry) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    while registry.pending:
        try:
            registry.load()
        except DefinitionError as error:
            found += error.diagnostics
            registry.pending.pop(0)
    found += registry.diagnostics
    found += click_mistakes(registry)
    found += [each.at(registry.app._origin, registry.app.name) for each in _server_mistakes(registry.app.serve)]
    found += [each.at(registry.app._origin, registry.app.name) for each in app_warnings(registry)]
    found += _idle_hooks(registry)
    for entry in registry.entries.values():
        is_tool = entry.kind == "tool" and entry.mcp is not None
        try:
            operation = analyse(registry, entry, "show")
        except DefinitionError as error:
            found += error.diagnostics
        else:
            found += [each.at(entry.definition, entry.id) for each in _context_warnings(operation)]
            if is_tool:
                found += [each.at(entry.definition, entry.id) for each in tool_warnings(operation)]
                found += [each.at(entry.definition, entry.id) for each in _name_warnings(operation)]
                found += [each.at(entry.definition, entry.id) for each in view_warnings(registry, operation)]
        full_name = f"mcp__{registry.app.name}__{entry.mcp}"
        if is_tool and len(full_name) > 64:
            cause = f"clients that call it {full_name} allow 64 characters, and that has {len(full_name)}"
            found.append(Mistake("long-name", cause, "Shorten it with mcp=.").at(entry.definition, entry.id))
    for apps in registry.contexts:
        wiring = Wiring(apps, types_for(apps))
        for definition in wiring.own_definitions():
            try:
                wiring.read(definition)
            except Mistake as mistake:
                found.append(mistake.at(definition, subject(definition)))
    if registry.may_have_settings():
        declared = Declarations(registry, "run", lambda id: analyse(registry, registry.entries[id])).read_all()
        found += declared.diagnostics
        found += [each.at(registry.app._origin, registry.app.name) for each in shared_headers(declared.credentials)]
    # A broken service is found once for each way to it.
    unique = {
        (each.file, each.line, each.kind, each.cause.partition(", needed as")[0]): each for each in reversed(found)
    }
    return sorted(unique.values(), key=lambda each: (each.file, each.line, each.code))


def require_sound(registry: OperationRegistry) -> None:
    """Raises DefinitionError with all but the warnings."""
    if errors := [each for each in check(registry) if not each.is_warning]:
        raise DefinitionError(errors)

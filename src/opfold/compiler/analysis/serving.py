"""What only a server reads of the definitions: tags, metadata, icons and hooks."""

from __future__ import annotations

from opfold.calls.services import make_now
from opfold.compiler.analysis import Mistake, is_json
from opfold.compiler.analysis.signature import peel, read_signature
from opfold.compiler.model import ANY, Field, Operation, Record, reference
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from opfold.compiler.analysis.registry import Entry, OperationRegistry
    from opfold.compiler.analysis.services import Wiring
    from opfold.compiler.analysis.signature import Signature
    from opfold.program.tables import Introduction, Traits

_TIMEOUTS = {"authenticator": 30.0, "health": 5.0}  # seconds
_VIEW_TYPE = "text/html;profile=mcp-app"


def tags_of(given: object) -> tuple[str, ...]:
    return tuple(sorted(map(str, given))) if isinstance(given, list | tuple | set | frozenset) else ()


def traits_of(entry: Entry) -> Traits:
    """Read without the signature. An operation whose options are wrong is reported elsewhere, and never runs."""
    options = entry.definition.options
    return {"id": entry.id, "tags": tags_of(options.get("tags")), "read_only": options.get("read_only") is True}


def _is_reserved(key: str) -> bool:
    prefix, has_prefix, _ = key.partition("/")
    return bool(has_prefix) and prefix.split(".")[1:2] in (["modelcontextprotocol"], ["mcp"])


def read_meta(given: Any) -> dict[str, Any]:
    if given is not None and (type(given) is not dict or not is_json(given)):
        raise Mistake("bad-option", "meta= is not a dict of JSON data", "Use dicts, lists, text, numbers and None.")
    if reserved := [key for key in given or () if _is_reserved(key) or key.startswith("opfold/")]:
        cause = f"meta= has the key {reserved[0]!r}, whose prefix is reserved"
        raise Mistake("bad-option", cause, 'Use a prefix of your own, as in "com.example/name".')
    return dict(given or {})


def _is_icon(icon: Any) -> bool:
    if type(icon) is not dict or icon.keys() - {"src", "mimeType", "sizes", "theme"}:
        return False
    source, sizes = icon.get("src"), icon.get("sizes", [])
    return (
        type(source) is str
        and source.startswith(("https://", "http://", "data:"))
        and type(icon.get("mimeType", "")) is str
        and type(sizes) is list
        and all(type(size) is str for size in sizes)
        and icon.get("theme", "light") in ("light", "dark")
    )


def read_icons(given: Any) -> list[dict[str, Any]]:
    """A bare address stands for an icon that has nothing else."""
    listed = (given or ()) if isinstance(given, list | tuple | None) else [None]  # and None is no icon
    icons: list[Any] = [{"src": each} if type(each) is str else each for each in listed]
    if not all(map(_is_icon, icons)):
        fix = 'Give a list of https: or data: addresses, or of dicts with "src" and any of mimeType, sizes and theme.'
        raise Mistake("bad-option", "icons= is not valid", fix)
    return icons


def read_introduction(instructions: object, meta: object, icons: object) -> Introduction:
    if not isinstance(instructions, str | None):
        raise Mistake("bad-option", f"instructions={instructions!r} is not valid", "Give text.")
    found: Introduction = {}
    if checked_meta := read_meta(meta):
        found["meta"] = checked_meta
    if checked_icons := read_icons(icons):
        found["icons"] = checked_icons
    if instructions is not None:
        found["instructions"] = str(instructions)
    return found


def read_hook(entry: Entry, wiring: Wiring) -> Operation:
    """A hook is an operation with no middleware, whose parameters are services."""
    kind, definition = entry.kind, entry.definition
    if kind == "eager":
        return Operation(entry, _asking_for_service(entry, wiring), None).replace(is_hook=True)
    if not callable(entry.target) or isinstance(entry.target, type):
        raise Mistake("unsupported-signature", "is not a function", f"Put @app.{kind} on a function.")
    target = reference(entry.target)
    signature = read_signature(target, definition.locals)
    if signature.outer.endswith("generator") or signature.inner.endswith("generator"):
        raise Mistake("unsupported-signature", "is a generator", "Return the answer.")
    token = (_token(signature),) if kind == "authenticator" else ()
    request = wiring.needs(target, signature.parameters[len(token) :])
    if others := [field for field in request.fields if field.source in ("call", "job")]:
        raise Mistake("unsupported-signature", f"parameter {others[0].name} is not a service", "Take a Context.")
    request = request.replace(fields=(*token, *request.fields))
    hook = Operation(entry, request, None)
    return hook.replace(is_hook=True, awaits=signature.awaits, parallel=True, timeout=_TIMEOUTS[kind])


def _token(signature: Signature) -> Field:
    first = signature.parameters[0] if signature.parameters else None
    if (
        first is None
        or first.kind not in ("either", "positional_only")
        or peel(first.annotation, first.scope)[0] not in (str, ABSENT)
    ):
        fix = "Write `def name(token: str, ...) -> Caller | None`, with any services after the token."
        raise Mistake("unsupported-signature", "its first parameter must be the token", fix)
    return Field(first.name, ANY, passing="positional").replace(attribute="token")


def _asking_for_service(entry: Entry, wiring: Wiring) -> Record:
    from opfold.compiler.analysis.services import provided_by

    options = entry.definition.options
    if options["eager"] is not True:
        raise Mistake("bad-option", f"eager={options['eager']!r} is not valid", "Give True or False.")
    if options["scope"] != "app":
        raise Mistake("bad-option", "eager=True needs a service that outlives a call", 'Add scope="app".')
    service = wiring.find(provided_by(entry.definition))
    field = Field("service", ANY, "service", "positional").replace(service=service)
    return Record("make_now", (field,), make=reference(make_now))


def view_warnings(registry: OperationRegistry, operation: Operation) -> Iterator[Mistake]:
    """A host shows nothing, and says nothing, for an MCP App whose view is missing or has another type."""
    ui = (operation.meta or {}).get("ui")
    uri = ui.get("resourceUri") if type(ui) is dict else None
    if uri is None:
        return
    id = registry.mcp["resource"].get(str(uri))
    if not str(uri).startswith("ui://") or (id is None and not any(u[:5] == "ui://" for u in registry.mcp["template"])):
        fix = f'Define it with @app.resource("ui://...", mime_type="{_VIEW_TYPE}").'
        yield Mistake("missing-view", f"its view {uri!r} is not a ui:// resource of this app", fix)
    elif id is not None and registry.entries[id].definition.options.get("mime_type") != _VIEW_TYPE:
        yield Mistake("missing-view", f"its view {uri!r} has another type", f'Give it mime_type="{_VIEW_TYPE}".')


def completer_fields(fields: list[Field]) -> list[Field]:
    """Its arguments are the text typed so far and, if it takes them, the other arguments already given."""
    arguments = [field for field in fields if field.source == "argument"]
    if len(arguments) not in (1, 2):
        raise Mistake("unsupported-signature", "a completer takes (text) or (text, arguments)", "Change it.")
    keys = dict(zip(arguments, ("value", "arguments"), strict=False))
    return [field.replace(key=keys[field], type=ANY) if field in keys else field for field in fields]

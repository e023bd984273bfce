"""Whether `Option`, `Env` and the other markers are used rightly, and what each says about its field."""

from opfold.compiler.analysis import Mistake, conflict, is_marker, restriction
from opfold.compiler.analysis.signature import peel, special_form
from opfold.compiler.model import (
    ANY,
    INT,
    Choice,
    Field,
    Items,
    Scalar,
    alternatives,
    json_classes,
    non_null_alternatives,
    non_null_classes,
)
from opfold.convert import ABSENT
from opfold.program.includes import dashed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from opfold.compiler.analysis.fields import Finder, Place
    from opfold.compiler.analysis.signature import AnnotationScope, Parameter
    from opfold.compiler.model import Operation, Type


def _check_shape(marker: "Any", node: "Type") -> None:
    parts = non_null_alternatives(node)
    if marker.source == "credential":
        _check_credential(marker.header, node)
    if marker.count and parts != [INT]:
        raise conflict("count=True needs an int", "Annotate it int, with the default 0.")
    if marker.remainder:
        items = alternatives(parts[0].item) if len(parts) == 1 and isinstance(parts[0], Items) else []
        if not items or not all(isinstance(each, (Scalar, Choice)) for each in items):
            raise conflict("remainder=True needs a list of words", "Annotate it list[str], or make it *args.")


def _check_credential(header: str | None, node: "Type") -> None:
    if non_null_classes(node) != {str}:
        raise conflict("a Credential is text", "Annotate it str, or str | None with a default.")
    if not (header and header.isascii() and header.replace("-", "a").replace("_", "a").isalnum()):
        raise Mistake("bad-name", f"header={header!r} is not a header name", "Use ASCII letters, digits and -.")
    if header.lower().startswith(("mcp-", "content-")) or header.lower() in ("host", "accept", "origin"):
        raise Mistake("bad-name", f"the protocol itself uses the header {header}", 'Use one like "X-Api-Token".')


def only_marker(found: "Sequence[Any]", base: type) -> "Any":
    """The marker among a field's metadata, which has at least one."""
    for each in found:
        if isinstance(each, type) and issubclass(each, base):
            raise conflict(f"{each.__name__} is not called", f"Write {each.__name__}(...).")
    markers: list[Any] = [each for each in found if isinstance(each, base)]
    if len(markers) > 1:
        kinds = " and ".join(type(each).__name__.replace("Injected", "Inject") for each in markers)
        raise conflict(f"has both {kinds}", "Keep one marker.")
    for marker in markers:
        for text in (marker.help, marker.cli_name, marker.mcp_name, marker.header):
            if not isinstance(text, (str, type(None))):
                raise Mistake("bad-option", f"{type(marker).__name__} was given {text!r}", "Give text.")
        for switch in (marker.hidden, marker.count, marker.remainder, marker.mcp):
            if not isinstance(switch, bool):
                raise Mistake("bad-option", f"{type(marker).__name__} was given {switch!r}", "Give True or False.")
        name = marker.env
        is_valid = isinstance(name, str) and name and name.isprintable() and "=" not in name
        if not is_valid and (name is not None or marker.source in ("env", "credential")):
            raise Mistake("bad-name", f"{name!r} cannot name an environment variable", 'Write it like "API_TOKEN".')
    return markers[0]


def check_place(marker: "Any", place: "Place", is_result: bool) -> None:
    if place == "record" and not is_result and (restriction(marker) or marker.header):
        cause = "Env, Setting, Credential, env=, header= and mcp=False do not work inside a record"
        raise conflict(cause, "Make it a parameter of the operation.")


def apply_marker(field: Field, marker: "Any", place: "Place", is_result: bool) -> None:
    if not is_result:
        _check_shape(marker, field.type)
    field.key = marker.mcp_name or field.key
    field.source = marker.source
    field.positional = is_marker(marker, "Argument")
    if marker.cli_name:
        field.cli_name = dashed(marker.cli_name.lstrip("-"))
    field.flags = marker.flags
    field.over_mcp = marker.mcp or is_result
    field.hidden = marker.hidden
    field.counts = marker.count
    field.takes_remainder = marker.remainder and place != "record"
    field.env = marker.env
    field.header = marker.header


def service_field(
    field: Field, parameter: "Parameter", bare: "Any", scope: "AnnotationScope", marker: "Any", find: "Finder | None"
) -> Field | None:
    """For `Inject[...]`, or a constructor's plain annotation. Gives None if its default stays in place."""
    if find is None or (marker is not None and marker is not bare):
        raise conflict("a service cannot be an argument or a field", "Take it as a parameter of its own.")
    if parameter.annotation is ABSENT:
        if field.default is not None:
            return None
        raise Mistake("missing-service", "has no annotation", "Annotate it with the service's type.")
    wanted = bare.service if marker else parameter.annotation
    wanted = peel(wanted, scope if marker else parameter.scope, aliases=False)[0]
    service = find(bare if special_form(wanted) == "Union" and not marker else wanted, field.default is not None)
    if service is None:
        return None
    return Field(field.name, ANY, "service", field.passing, field.default, field.factory).replace(service=service)


def check_markers(operation: "Operation") -> "Iterator[Mistake]":
    """What the markers of an operation's arguments mean together."""
    fields = operation.request.arguments
    for field in fields:
        if field.other_keys and field.header:
            cause = f"parameter {field.name}: under another of its aliases, it would not be compared with its header"
            yield conflict(cause, "Give it one name.")
        if not field.over_mcp and (field.header or (field.required and operation.names.mcp is not None)):
            cause = f"parameter {field.name}: with mcp=False, an MCP call cannot give it"
            yield conflict(cause, "Remove header=." if field.header else "Give it a default.")
    positionals = [field for field in fields if field.positional and operation.names.commands]
    for field in positionals[:-1]:
        last = positionals[-1]
        if field.takes_remainder:
            cause = f"{field.name} takes all remaining words, so {last.name} would get none"
            yield conflict(cause, f"Make {field.name} the last positional.")
        elif last.takes_remainder and json_classes(field.type) & {list, dict}:
            cause = f"{field.name} may take several words, so it is unclear where {last.name} starts"
            yield conflict(cause, f"Make {field.name} an option.")

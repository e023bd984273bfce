"""Whether `Option`, `Env` and the other markers are used rightly, and what each says about its field."""

from opfold.compiler.analysis import Mistake, conflict, is_marker
from opfold.compiler.model import (
    INT,
    Choice,
    Field,
    Items,
    Scalar,
    alternatives,
    non_null_alternatives,
    non_null_classes,
)
from opfold.program.includes import dashed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from opfold.compiler.analysis.fields import Place
    from opfold.compiler.model import Type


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


def marked(field: Field, marker: "Any", place: "Place", is_result: bool) -> Field:
    if not is_result:
        _check_shape(marker, field.type)
    return field.replace(
        key=marker.mcp_name or field.key,
        source=marker.source,
        positional=is_marker(marker, "Argument"),
        cli_name=dashed(marker.cli_name.lstrip("-")) if marker.cli_name else field.cli_name,
        flags=marker.flags,
        over_mcp=marker.mcp or is_result,
        hidden=marker.hidden,
        counts=marker.count,
        takes_remainder=marker.remainder and place != "record",
        env=marker.env,
        header=marker.header,
    )

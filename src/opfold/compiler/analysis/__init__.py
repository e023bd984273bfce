"""The only reader of signatures, annotations and docstrings: definitions in, model and diagnostics out."""

import sys

from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from opfold.compiler.model.diagnostics import Diagnostic
    from opfold.definition import Definition

_FRAMEWORKS = (
    "typer",
    "click",
    "cyclopts",
    "fastapi",
    "fastmcp",
    "uncalled_for",
    "mcp",
    "dataclasses",
    "attr",
    "msgspec",
)


class Mistake(Exception):
    """A diagnostic that does not know its place yet. `kind` is a key of `model.diagnostics.CODES`."""

    def __init__(self, kind: str, cause: str, fix: str, *others: "Mistake") -> None:
        self.kind = kind
        self.cause = cause
        self.fix = fix
        self.others = others  # found in the same record
        self.origin: tuple[Definition, str] | None = None  # set if it lies in another definition than the one read

    def inside(self, place: str) -> "Mistake":
        if self.origin is not None:
            return self
        cause = f"{place}: {self.cause.removeprefix(place + ': ')}"  # a recursive type passes one place many times
        return Mistake(self.kind, cause, self.fix, *(each.inside(place) for each in self.others))

    def at(self, definition: "Definition", subject: str) -> "Diagnostic":
        from opfold.compiler.model.diagnostics import Diagnostic

        definition, subject = self.origin or (definition, subject)
        return Diagnostic(self.kind, definition.file, definition.line, subject, self.cause, self.fix)


def name_of(thing: object) -> str:
    if hasattr(thing, "__origin__") or not hasattr(thing, "__name__"):
        return repr(thing).replace("typing.", "")
    return str(thing.__name__)


def is_word(text: str) -> bool:
    return text.replace("_", "").replace("-", "").isalnum() and text[0] != "-"


def is_json_scalar(value: object) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and value - value == 0)


def is_json(value: "Any") -> bool:
    if type(value) is dict:
        return all(type(key) is str and is_json(item) for key, item in value.items())
    if type(value) is list:
        return all(map(is_json, value))
    return is_json_scalar(value)


def did_you_mean(word: str, known: "Iterable[str]") -> str:
    from opfold.text import nearest

    match = nearest(word, known)
    return f" (did you mean {match}?)" if match else ""


def loaded(module: str, name: str) -> "Any":
    """An object from a module, if that was imported. If it was not, no annotation can hold the object."""
    return getattr(sys.modules.get(module), name, ABSENT)


def is_instance(thing: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name, ()))


def is_subclass(cls: type, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(cls, getattr(sys.modules[module], name, ()))


def unsupported(annotation: object, why: str = "is not a supported type") -> Mistake:
    fix = "Use a supported type, register one with app.converter(...), or write Inject[...] if it is a service."
    return Mistake("unsupported-type", f"{name_of(annotation)} {why}", fix)


def unresolved(cause: str) -> Mistake:
    fix = "Import or define the name at the top level of that module, and not only under TYPE_CHECKING."
    return Mistake("unresolved-annotation", cause, fix)


def conflict(cause: str, fix: str) -> Mistake:
    return Mistake("conflicting-markers", cause, fix)


def refuse_foreign(thing: "Any") -> None:
    """Raises if a default, an annotation or its metadata is another framework's marker."""
    is_named = isinstance(thing, (type, type(refuse_foreign)))
    owner = thing if is_named else type(thing)
    for each in getattr(owner, "__mro__", (owner,)):
        package = str(each.__module__).partition(".")[0]
        if package in _FRAMEWORKS:
            from opfold.compiler.analysis.foreign import our_spelling

            if fix := our_spelling(package, each.__name__):
                cause = f"{owner.__module__}.{owner.__name__} belongs to another framework, and means nothing here"
                raise Mistake("foreign-marker", cause, fix)


def is_marker(thing: object, kind: str = "Marker") -> bool:
    return is_instance(thing, "opfold.definition.markers", kind)


def restriction(marker: "Any") -> object:
    """What a marker says about who may give a value, or None if any caller may, as with no marker."""
    if marker is None or (marker.source == "argument" and marker.mcp and marker.env is None):
        return None
    return marker.source, marker.mcp, marker.env

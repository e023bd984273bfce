"""Writing Python: lines, names and literals. Nothing here knows what an operation is."""

from __future__ import annotations

from keyword import iskeyword

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_WIDTH = 100


class Lines:
    """Indented lines. `with lines.block("if x"):` writes the header and indents what follows."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = ""

    def add(self, *lines: str) -> None:
        self.lines += [line and self._indent + line for line in lines]

    def block(self, header: str) -> Lines:
        self.add(header + ":")
        return self

    def __enter__(self) -> None:
        self._indent += "    "

    def __exit__(self, *_: object) -> None:
        self._indent = self._indent[:-4]


def is_plain_name(name: str) -> bool:
    """Whether a name means itself in source. Python normalises other identifiers, so `ﬁle` would become `file`."""
    return name.isascii() and name.isidentifier() and not iskeyword(name) and name != "__debug__"


class Names:
    """Hands out the identifiers of one scope, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def take(self, stem: str) -> str:
        if not (stem.isascii() and stem.isidentifier()):
            stem = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in stem)
        stem = stem.strip("_")[:60] or "unnamed"
        if stem[0].isdigit():
            stem = "n" + stem
        name, count = stem, 1
        while name in self._taken or iskeyword(name):
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name


def literal(value: object) -> str:
    """The only way that an author's text or number gets into source."""
    if isinstance(value, str):
        return str.__repr__(value)
    if value is None or type(value) in (int, bool):
        return repr(value)
    if type(value) is float:
        return repr(value) if value - value == 0 else f"float({repr(value)!r})"
    if type(value) is tuple:
        return sequence(map(literal, value))
    if type(value) is list:
        return "[" + ", ".join(map(literal, value)) + "]"
    if type(value) is dict:
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    raise TypeError(f"{type(value).__name__} has no literal form")


def sequence(expressions: Iterable[str]) -> str:
    items = list(expressions)
    return f"({items[0]},)" if len(items) == 1 else "(" + ", ".join(items) + ")"


def spread(value: object, indent: str = "", lead: int = 0) -> str:
    """A literal that is broken over lines where it is long."""
    text = literal(value)
    if len(indent) + lead + len(text) <= _WIDTH or not isinstance(value, (dict, list, tuple)):
        return text
    inner = indent + "    "
    entries = [(literal(key) + ": ", item) for key, item in value.items()] if isinstance(value, dict) else None
    lines = [
        inner + key + spread(item, inner, len(key)) + "," for key, item in entries or [("", each) for each in value]
    ]
    return "\n".join([text[0], *lines, indent + text[-1]])


def keyword(name: str, expression: str) -> str:
    return f"{name}={expression}" if is_plain_name(name) else f"**{{{literal(name)}: {expression}}}"


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_plain_name(name) else f"getattr({owner}, {literal(name)})"

"""Docstrings: the summary, the description, and the help for parameters in Google, NumPy, Sphinx or Epydoc style.

Every line that is no parameter's help stays as it was written. A parser that rebuilds the text from the sections it
knows would lose the rest, and that is often where the warnings are. Compiling patterns for this would take longer
than all the rest of a command's analysis.
"""

from opfold.compiler.analysis import loaded
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from typing import Any

    Described = tuple[list[str], str]  # the names that a line starts with, and the help after them

_SECTIONS = {"Args", "Arguments", "Parameters", "Params", "Attributes", "Returns", "Raises", "Yields"}
_HEADINGS = {
    *("args", "arguments", "parameters", "params", "attributes"),
    *("keyword args", "keyword arguments", "keyword parameters", "keyword params"),
    *("other args", "other arguments", "other parameters", "other params"),
}
_TYPE_FIELDS = ("type", "vartype")
_FIELDS = ("param", "parameter", "arg", "argument", "key", "keyword", "kwarg", "var", "ivar", "cvar", *_TYPE_FIELDS)


def docstring(target: "Any") -> str:
    while hasattr(target, "__wrapped__") and not hasattr(target, "func") and _is_about_partial(target.__doc__):
        target = target.__wrapped__  # `wraps` has copied the docstring of `partial` itself
    target = getattr(target, "func", target) if not hasattr(target, "__name__") else target
    text = getattr(target, "__doc__", None) or ""
    if isinstance(target, type):
        if text.startswith(target.__name__ + "(") and "\n" not in text:  # made by dataclass or NamedTuple
            text = ""
        text = text or getattr(getattr(target, "execute", None), "__doc__", None) or ""
    return _without_marks(text) if isinstance(text, str) else ""


def _is_about_partial(text: object) -> bool:
    partial = loaded("functools", "partial")
    return partial is not ABSENT and text == partial.__doc__


def _without_marks(text: str) -> str:
    """Click's marks are a backspace, which keeps it from wrapping a paragraph, and a form feed."""
    if "\b" not in text and "\f" not in text and r"\b" not in text:
        return text
    lines = [line for line in text.split("\n") if line.strip() not in ("\b", r"\b")]
    return "\n".join(lines).replace("\b", "").replace("\f", "")


def summary_of(text: str, options: "Mapping[str, Any]") -> str:
    """The summary that was given, or the first paragraph of the docstring or the description."""
    if summary := options.get("summary"):
        return str(summary)
    lines = []
    for line in (text or _without_marks(options.get("description") or "")).strip().splitlines():
        line = line.strip()
        if not line or line.startswith((":", "@param ")) or line.removesuffix(":") in _SECTIONS:
            break
        lines.append(line)
    return " ".join(lines)


def split(text: str, parameters: "Collection[str]") -> "tuple[str, dict[str, str]]":
    """The description, and the help for each name that the docstring lists."""
    reader = _Reader(text, parameters)
    reader.read()
    description = "\n".join(reader.kept).strip()
    while "\n\n\n" in description:
        description = description.replace("\n\n\n", "\n\n")
    return description, reader.helps


def _is_name(text: str) -> bool:
    return text.replace("_", "a").isalnum()


def _names(text: str) -> "list[str]":
    """As in "a, `b`, *rest". Empty unless the text is such a list."""
    if _is_name(text):
        return [text]
    names = [part.lstrip(" ").lstrip("\\*`").removesuffix("`") for part in text.rstrip(" ").split(",")]
    return names if all(map(_is_name, names)) and text[0] != " " else []


def _google_entry(text: str) -> "Described | None":
    """As in "name (type): help", perhaps as an item of a list, or with a dash for the colon."""
    if text[:2] in ("- ", "* "):
        text = text[2:]
    start = text.partition(":")[0].partition("(")[0].partition("-")[0]
    if not (names := _names(start)):
        return None
    rest = text[len(start) :]
    is_typed = rest[:1] == "("
    while rest:
        if is_typed:  # the type may hold brackets of its own
            rest = rest.partition(")")[2].lstrip(" ")
        if rest[:1] == ":" and rest[1:3] != "//":
            return names, rest[1:]
        if rest.startswith(("- ", "-- ")):
            return names, rest.lstrip("-")
        if not is_typed:
            break
    return None


def _numpy_entry(text: str) -> "Described | None":
    """As in "name : type". The help is on the next lines."""
    return (names, "") if (names := _names(text.partition(":")[0])) else None


def _field_entry(text: str) -> "Described | None":
    """As in ":param type name: help". A line that gives only a type has no names."""
    start, colon, help = text[1:].partition(":")
    kind, _, words = start.partition(" ")
    name = words.rstrip(" ").rpartition(" ")[2].lstrip("\\*")
    if not colon or kind not in _FIELDS or not _is_name(name):
        return None
    return [] if kind in _TYPE_FIELDS else [name], help


class _Reader:
    def __init__(self, text: str, parameters: "Collection[str]") -> None:
        first, *rest = map(str.rstrip, text.expandtabs().split("\n"))
        margin = min([len(line) - len(line.lstrip()) for line in rest if line] or [0])
        self._lines = [first.lstrip(), *[line[margin:] for line in rest], ""]  # so each line of text has a next
        self._texts = [*map(str.lstrip, self._lines)]
        self._indents = [*map(str.find, self._lines, self._texts)]
        self._parameters = parameters
        self.kept: list[str] = []
        self.helps: dict[str, str] = {}

    def read(self) -> None:
        texts, position = self._texts, 0
        while position < len(texts):
            text = texts[position]
            if not text:
                pass
            elif text[0] in ":@" and (found := _field_entry(text)):
                position = self._note(found, position)
                continue
            elif text[-1] == ":" and text[:-1].lower() in _HEADINGS:
                position = self._section(position, 1, _google_entry)
                continue
            elif text.lower() in _HEADINGS and set(texts[position + 1]) == {"-"}:
                position = self._section(position, 2, _numpy_entry)
                continue
            self.kept.append(self._lines[position])
            position += 1

    def _block_end(self, start: int) -> int:
        """The position after a line and those that are indented under it."""
        texts, indents = self._texts, self._indents
        end = position = start + 1
        while position < len(texts) and (indents[position] > indents[start] or not texts[position]):
            position += 1
            end = position if texts[position - 1] else end
        return end

    def _note(self, entry: "Described", position: int) -> int:
        (names, help), end = entry, self._block_end(position)
        for line in self._texts[position + 1 : end]:
            help += " " + line
        for name in names:
            self.helps[name] = " ".join(help.split())
        return end

    def _section(self, start: int, heading_lines: int, read_entry: "Callable[[str], Described | None]") -> int:
        """Read the entries under a heading. Prose that is indented among them goes to the description."""
        texts, margin, position = self._texts, self._indents[start], start + heading_lines
        listed: list[str] = []  # the names in the entry just read
        has_entries = False
        prose: list[str] = []
        while position < len(texts):
            if not texts[position]:
                prose.append("")
                listed, position = [], position + 1
                continue
            found, depth = read_entry(texts[position]), self._indents[position] - margin
            if found and depth >= 0 and self._is_entry(found[0][0], position, depth, read_entry is _numpy_entry):
                listed, position, has_entries = found[0], self._note(found, position), True
            elif depth <= 0:
                break
            elif listed and not found:  # an entry's next line that was not indented
                position = self._note((listed, f"{self.helps[listed[0]]} {texts[position]}"), position)
            else:
                end = self._block_end(position)
                prose += [line[depth:] for line in self._lines[position:end]]
                listed, position = [], end
        self.kept += ["", *prose, ""] if has_entries else [*self._lines[start : start + heading_lines], *prose]
        return position

    def _is_entry(self, name: str, position: int, depth: int, is_numpy: bool) -> bool:
        """`Warning: ...` has the form of an entry too. So an unknown name must look like a parameter's."""
        if name in self._parameters:
            return True
        if is_numpy:
            has_type = " :" in self._texts[position]
            return name.islower() and (has_type or self._indents[position + 1] > self._indents[position])
        return name.islower() and depth > 0 and name not in ("note", "warning", "caution", "returns", "example")

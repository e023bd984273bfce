"""What only people and models read: docstrings, and defaults as they are shown."""

from opfold.compiler.analysis import loaded
from opfold.compiler.model import ANY, Choice, Custom, Record, core, walk
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Field

_SECTIONS = ("Args", "Arguments", "Parameters", "Params", "Attributes", "Returns", "Raises", "Yields")
_UNWRAPPED = ("\b", r"\b")


def docstring(target: "Any") -> str:
    while hasattr(target, "__wrapped__") and not hasattr(target, "func") and _is_about_partial(target.__doc__):
        target = target.__wrapped__  # `wraps` has copied the docstring of `partial` itself
    target = getattr(target, "func", target) if not hasattr(target, "__name__") else target
    text = getattr(target, "__doc__", None) or ""
    if isinstance(target, type):
        if text.startswith(target.__name__ + "(") and "\n" not in text:  # made by dataclass or NamedTuple
            text = ""
        text = text or getattr(getattr(target, "execute", None), "__doc__", None) or ""
    return text if isinstance(text, str) else ""


def _is_about_partial(text: object) -> bool:
    partial = loaded("functools", "partial")
    return partial is not ABSENT and text == partial.__doc__


def _lines(text: str) -> list[str]:
    """Without Click's marks: a backspace, which keeps it from wrapping a paragraph, and a form feed."""
    if "\b" not in text and "\f" not in text and r"\b" not in text:
        return text.split("\n")
    return [line.replace("\b", "").replace("\f", "") for line in text.split("\n") if line.strip() not in _UNWRAPPED]


def first_paragraph(text: str) -> str:
    lines = []
    for line in map(str.strip, "\n".join(_lines(text)).strip().splitlines()):
        if not line or line.startswith((":", "@param ")) or line.removesuffix(":") in _SECTIONS:
            break
        lines.append(line)
    return " ".join(lines)


def summary_of(target: "Any", options: "Any") -> str:
    return _summary(docstring(target), options)


def _summary(text: str, options: "Any") -> str:
    return str(options.get("summary") or first_paragraph(text or options.get("description") or ""))


def parse(text: str, node: Record) -> tuple[str, dict[str, str]]:
    """A docstring's description, and the help for each parameter of `node` that it lists."""
    lines = _lines(text)
    whole = "\n".join(lines).strip()
    if "\n" not in whole and not text.lstrip().startswith((":", "@")):
        return whole, {}
    from opfold.compiler.analysis.docstrings import split

    return split(lines, {field.attribute for field in node.fields})


def document(types: "TypeReader", request: Record, target: "Any", options: "Any") -> tuple[Record, str, str]:
    """An operation's request with its help, its summary and its description."""
    text = docstring(target)
    description, helps = parse(text, request)
    # The defaults of a class's request were added when that record was read.
    request = _with_help(request, helps) if isinstance(target, type) else _documented(types, request, target, helps)
    summary = _summary(text, options)
    return request, summary, options.get("description") or description or summary


def document_fields(types: "TypeReader", node: Record, owner: "Any") -> Record:
    """Add help from the docstring of `owner`, and the defaults that can be published."""
    return _documented(types, node, owner, parse(docstring(owner), node)[1])


def _with_help(node: Record, helps: dict[str, str]) -> Record:
    if not helps:
        return node
    fields = [each if each.help else each.replace(help=helps.get(each.attribute, "")) for each in node.fields]
    return node.replace(fields=tuple(fields))


def _documented(types: "TypeReader", node: Record, owner: "Any", helps: dict[str, str]) -> Record:
    node = _with_help(node, helps)
    published = {}
    for field in () if types.is_result else node.fields:
        if field.default is None or (shown := _shown(field, has_converters=bool(types.converters))) is None:
            continue
        if types.detail == "write":
            from opfold.compiler.analysis.constants import is_constant_default

            if not is_constant_default(owner, field.attribute, field.default.value):
                continue
        published[field] = field.replace(shown=shown)
    return node.replace(fields=tuple(published.get(each, each) for each in node.fields)) if published else node


def _shown(field: "Field", has_converters: bool) -> "Any":
    # The default of an option with env= may be a secret. A setting is none, unless its type says so.
    is_public = field.source == "setting" or (field.source == "argument" and field.env is None)
    if field.default is None or not is_public:
        return None
    value = field.default.value
    if value is None or type(value).__name__ in ("_Nothing", "_HAS_DEFAULT_FACTORY_CLASS"):
        return None
    # Encoding those would take the author's converters, and could show a field that the result type leaves out.
    if any(isinstance(each, (Custom, Record)) for each in walk(field.type)):
        return None
    choice = core(field.type)
    if isinstance(choice, Choice) and choice.members is not None:
        return next(
            (json for json, each in zip(choice.values, choice.members.value, strict=True) if each is value), None
        )
    if type(value) in (str, int, bool):
        return value
    if has_converters and ANY in walk(field.type):  # it may hold a value that a converter would mask
        return None
    from opfold.convert.anything import from_any
    from opfold.convert.problems import Invalid

    try:
        return from_any(value)
    except Invalid:
        return None

"""What only people and models read: descriptions, each field's help and examples, and defaults as they are shown."""

from opfold.compiler.analysis import Mistake, is_instance, is_json_scalar
from opfold.compiler.analysis.docstrings import docstring, split, summary_of
from opfold.compiler.model import ANY, Choice, Custom, Record, core, scalar_kind, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from opfold.compiler.analysis.types import TypeReader
    from opfold.compiler.model import Field, Operation


def document(types: "TypeReader", operation: "Operation", target: "Any", options: "Mapping[str, Any]") -> None:
    text = docstring(target)
    description = _add_help(operation.request, text)
    if not isinstance(target, type):  # the defaults of a class's request were added when that record was read
        _add_defaults(types, operation.request, target)
    operation.summary = summary_of(text, options)
    operation.description = options.get("description") or description or operation.summary


def document_fields(types: "TypeReader", node: Record, owner: "Any") -> None:
    """Add help from the docstring of `owner`, and the defaults that can be published."""
    _add_help(node, docstring(owner))
    if not types.is_result:
        _add_defaults(types, node, owner)


def apply_metadata(field: "Field", metadata: "Sequence[Any]") -> None:
    field.examples, field.help = _examples(metadata), _help(metadata)


def _help(metadata: "Sequence[Any]") -> str:
    for each in reversed(metadata):
        texts = (each, *(getattr(each, name, None) for name in ("help", "description", "documentation")))
        for text in texts:
            if isinstance(text, str) and text:
                return text
    return ""


def _examples(metadata: "Sequence[Any]") -> "tuple[Any, ...]":
    given = next((each.examples for each in reversed(metadata) if type(getattr(each, "examples", 0)) is list), None)
    if not given:
        return ()
    from opfold.convert.anything import from_any
    from opfold.convert.problems import Invalid

    try:
        return tuple(from_any(given))
    except Invalid:
        raise Mistake("bad-option", "one of its examples has no JSON form", "Write each as it is sent.") from None


def _add_help(node: Record, text: str) -> str:
    """Gives what is left of the docstring."""
    whole = text.strip()
    if "\n" not in whole and not whole.startswith((":", "@")):
        return whole
    description, helps = split(text, [field.attribute for field in node.fields])
    for field in node.fields:
        field.help = field.help or helps.get(field.attribute, "")
    return description


def _add_defaults(types: "TypeReader", node: Record, owner: "Any") -> None:
    for field in node.fields:
        if field.default is None or (shown := _shown(field, field.default.value, bool(types.converters))) is None:
            continue
        if types.detail == "write":
            from opfold.compiler.analysis.constants import is_constant_default

            if not is_constant_default(owner, field.attribute, field.default.value):
                continue
        field.shown = shown


def _shown(field: "Field", value: object, has_converters: bool) -> "Any":
    # The default of an option with env= may be a secret. A setting is none, unless its type says so.
    is_public = field.source == "setting" or (field.source == "argument" and field.env is None)
    if value is None or not is_public or type(value).__name__ in ("_Nothing", "_HAS_DEFAULT_FACTORY_CLASS"):
        return None
    # Encoding those would take the author's converters, and could show a field that the result type leaves out.
    if not {Custom, Record}.isdisjoint(map(type, walk(field.type))):
        return None
    choice = core(field.type)
    if isinstance(choice, Choice) and choice.members is not None:
        return next(
            (json for json, each in zip(choice.values, choice.members.value, strict=True) if each is value), None
        )
    if is_json_scalar(value):
        return value
    if scalar_kind(choice) == "path" and is_instance(value, "pathlib", "PurePath"):
        from opfold.convert.values import from_path

        return from_path(value)
    if has_converters and ANY in walk(field.type):  # it may hold a value that a converter would mask
        return None
    from opfold.convert.anything import from_any
    from opfold.convert.problems import Invalid

    try:
        return from_any(value)
    except Invalid:
        return None

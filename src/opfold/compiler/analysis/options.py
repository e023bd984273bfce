"""The options of an operation, a prompt or a resource: whether they are valid, and what they add to it."""

from opfold.compiler.analysis import Mistake, did_you_mean, is_json
from opfold.compiler.analysis.signature import read_signature
from opfold.compiler.model import reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from opfold.compiler.analysis.operation import OperationReader
    from opfold.compiler.analysis.signature import Parameter, Signature
    from opfold.compiler.model import Operation, Ref

_HINTS = ("read_only", "idempotent", "destructive", "open_world")
_TEXT = ("text", lambda value: isinstance(value, str))
_SWITCH = ("True or False", lambda value: isinstance(value, bool))
_NAME = ("a name or False", lambda value: isinstance(value, (str, bool)))
_CALL = {
    "title": _TEXT,
    "description": _TEXT,
    "parallel": _SWITCH,
    "meta": ("a dict of JSON data", lambda value: isinstance(value, dict)),  # `serving` looks inside these two
    "icons": ("a list of icons", lambda value: isinstance(value, (list, tuple))),
    "scopes": ("a list of scope names", lambda value: not isinstance(value, str) and all(map(_is_scope, value))),
    "timeout": ("a number of seconds above 0", lambda value: type(value) in (int, float) and 0 < value < 1e9),
}
_PROMPT = _CALL | {"complete": ("a dict of functions", lambda value: all(map(callable, value.values())))}
_OPTIONS: "dict[str, dict[str, tuple[str, Any]]]" = {
    "operation": _CALL
    | dict.fromkeys((*_HINTS, "hidden"), _SWITCH)
    | {
        "cli": _NAME,
        "mcp": _NAME,
        "aliases": ("a list of commands", lambda value: all(isinstance(each, str) for each in value)),
        "summary": _TEXT,
        "background": ('True, False or "required"', lambda value: isinstance(value, bool) or value == "required"),
        "tags": (
            "a list of words, with no space, comma, *, ? or [",
            lambda value: isinstance(value, (list, tuple, set, frozenset)) and all(map(_is_tag, value)),
        ),
        "confirm": (
            "a question, or a function",
            lambda value: value.strip() if isinstance(value, str) else callable(value),
        ),
        "formatter": ('a function, or "json"', lambda value: callable(value) or value == "json"),
        "mcp_formatter": ("a function", callable),
        "paged": _SWITCH,
        "input_schema": (
            'JSON data with "type": "object"',
            lambda value: value["type"] == "object" and is_json(value),
        ),
    },
    "prompt": _PROMPT,
    "resource": _PROMPT | {"name": _TEXT, "mime_type": _TEXT},
}


def _is_tag(name: str) -> bool:
    return name.isprintable() and name != "" and not set(name) & set(" ,*?[")


def _is_scope(name: str) -> bool:
    return name.isascii() and name.isprintable() and name != "" and not set(name) & set(' "\\')


def check_options(kind: str, options: "Mapping[str, Any]") -> list[Mistake]:
    mistakes = []
    for name, value in options.items():
        known = _OPTIONS[kind]
        if name not in known:
            suggestion = did_you_mean(name, known)
            fix = "Correct its name." if suggestion else "Remove it."
            if name == "name":
                fix = f'Give the name as the first argument: @app.{kind}("...").'
            mistakes.append(Mistake("bad-option", f"{name}= is not an option{suggestion}", fix))
            continue
        what, test = known[name]
        try:
            passed = value is None or test(value)
        except (AttributeError, KeyError, TypeError):
            passed = False
        if not passed:
            mistakes.append(Mistake("bad-option", f"{name}={value!r} is not valid", f"Give {what}."))
    if options.get("background") and options.get("parallel") is False:
        cause = "a background operation runs on a thread of its own, so it cannot have parallel=False"
        mistakes.append(Mistake("bad-option", cause, "Remove one of the two."))
    return mistakes


def _confirmation(given: "Any") -> "str | Ref | None":
    if not callable(given):
        return given  # type: ignore[no-any-return]
    function = reference(given, "confirm")
    signature = read_signature(function, {})
    positional = [each for each in signature.parameters if each.kind in ("positional_only", "either", "star")]
    if not positional or any(each is not positional[0] for each in _needed(signature)) or signature.inner != "plain":
        fix = "Write `def ask(arguments) -> str | None`, with no async or yield."
        raise Mistake("bad-confirmation", "confirm= must be a plain function that takes the arguments' mapping", fix)
    return function


def _needed(signature: "Signature") -> "list[Parameter]":
    return [each for each in signature.parameters if each.default is None and not each.kind.endswith("star")]


def with_options(reader: "OperationReader", operation: "Operation", options: "Mapping[str, Any]") -> "Operation":
    """`options` have passed `check_options`."""
    operation = operation.replace(
        confirm=reader.attempt(lambda: _confirmation(options.get("confirm"))),
        mcp_formatter=reference(shown, "mcp_formatter") if (shown := options.get("mcp_formatter")) else None,
        paged=bool(options.get("paged")),
        timeout=options.get("timeout"),
        parallel=bool(options.get("background")) or options.get("parallel", operation.parallel),
        background=options.get("background") or False,
        scopes=tuple(options.get("scopes", ())),
        completers=tuple(options.get("complete") or ()),
        title=options.get("title"),
        hints=tuple((name, options[name]) for name in _HINTS if options.get(name) is not None),
        input_schema=options.get("input_schema"),
        resource_name=options.get("name") or operation.resource_name,
        mime_type=options.get("mime_type"),
    )
    if "tags" in options or "meta" in options or "icons" in options:
        from opfold.compiler.analysis import serving

        operation = operation.replace(
            tags=serving.tags_of(options.get("tags")),
            meta=reader.attempt(lambda: serving.read_meta(options.get("meta"))),
            icons=tuple(reader.attempt(lambda: serving.read_icons(options.get("icons"))) or ()),
        )
    return operation if options.get("formatter") is None else _formatted(operation, options["formatter"])


def _formatted(operation: "Operation", given: "Any") -> "Operation":
    if isinstance(given, str):
        from opfold.convert.jsonfile import format_json

        given = format_json
    formatter = reference(given, "formatter")
    try:
        signature = read_signature(formatter, {})
    except Mistake:
        return operation.replace(formatter=formatter)  # such as `str`
    needed = _needed(signature)
    if signature.outer in ("coroutine", "async_generator"):
        raise Mistake("bad-option", "formatter cannot be async", "Use a plain function or generator.")
    if len(needed) > 2 or not signature.parameters:
        raise Mistake("bad-option", "formatter must take (result) or (result, context)", "Change its parameters.")
    return operation.replace(
        formatter=formatter,
        formatter_takes_context=len(needed) == 2,
        formatter_is_generator="generator" in (signature.outer, signature.inner),
    )

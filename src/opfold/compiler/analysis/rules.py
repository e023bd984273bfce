"""The rules that an operation must meet as a whole: its signature, and the names on each surface."""

from opfold.compiler.analysis import Mistake
from opfold.compiler.model import ANY, Scalar, is_input, json_classes, non_null_classes, walk
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from types import CellType

    from opfold.compiler.analysis.registry import OperationRegistry
    from opfold.compiler.analysis.signature import Parameter, Signature
    from opfold.compiler.model import Field, Operation


def check_operation(registry: "OperationRegistry", operation: "Operation", complete: bool) -> list[Mistake]:
    """`complete` is false when some parameters could not be read."""
    names = operation.names
    fields = operation.request.arguments
    mistakes = []
    has_header = False
    if names.kind == "tool" and not names.commands and names.mcp is None:
        mistakes.append(
            Mistake("no-surface", "is neither a command nor a tool", "Remove cli=False, mcp=False or hidden.")
        )
    tool = names.mcp if names.kind == "tool" else None
    if tool is not None and not (tool.isascii() and tool.replace("_", "a").isalnum() and len(tool) <= 64):
        cause = f"the tool name {tool!r} is not 1 to 64 ASCII letters, digits and _"
        mistakes.append(Mistake("bad-name", cause, "Name it with mcp=."))
    for name in ("job_wait", "job_cancel") if tool is not None and operation.background else ():
        if name in registry.mcp["tool"]:
            cause = f"background= adds the tool {name}, and {registry.mcp['tool'][name]} has that name"
            mistakes.append(Mistake("duplicate-tool", cause, "Rename that one with mcp=."))
    for key in repeated_keys(fields):
        mistakes.append(Mistake("duplicate-parameter", f"two arguments are named {key!r}", "Change one's mcp_name."))
    for field in fields:
        has_header = has_header or bool(field.header)
        if field.other_keys and field.header:
            cause = f"parameter {field.name}: under another of its aliases, it would not be compared with its header"
            mistakes.append(Mistake("conflicting-markers", cause, "Give it one name."))
    if _has_inputs(operation):
        from opfold.compiler.analysis.inputs import check_inputs

        mistakes += check_inputs(operation)
    if operation.paged or operation.mcp_formatter is not None:
        from opfold.compiler.analysis.replies import check_replies

        mistakes += check_replies(operation, complete)
    for field in fields:
        if not field.over_mcp and (field.header or (field.required and names.mcp is not None)):
            cause = f"parameter {field.name}: with mcp=False, an MCP call cannot give it"
            fix = "Remove header=." if field.header else "Give it a default."
            mistakes.append(Mistake("conflicting-markers", cause, fix))
    if names.commands:
        mistakes += _command_line(registry, names.commands, fields)
    for field in operation.request.fields:
        if field.source == "call" or (field.source == "job" and names.kind != "builtin"):
            mistakes.append(Mistake("unsupported-type", "Call is for middleware", "Take a Context."))
    if (
        operation.confirm is not None
        or operation.input_schema is not None
        or names.kind in ("resource", "template", "prompt")
        or has_header
    ):
        from opfold.compiler.analysis.templates import check_templates

        mistakes += check_templates(registry, operation) if complete else []
    return mistakes


def repeated_keys(fields: "Sequence[Field]") -> list[str]:
    keys = [field.key for field in fields]
    return [] if len(set(keys)) == len(keys) else sorted({key for key in keys if keys.count(key) > 1})


def _has_inputs(operation: "Operation") -> bool:
    for record in operation.all_records():
        for field in record.fields:
            if is_input(field.type) if type(field.type) is Scalar else any(map(is_input, walk(field.type))):
                return True
    return False


def name_warnings(operation: "Operation") -> "Iterator[Mistake]":
    """The protocol allows any name for a tool's parameter, but some clients do not."""
    keys = [field.key for field in operation.request.mcp_arguments]
    for key in keys if operation.input_schema is None else operation.input_schema.get("properties", ()):
        if not (0 < len(key) <= 64 and key.isascii() and all(each.isalnum() or each in "_.-" for each in key)):
            cause = f"Claude Code drops this tool, as {key!r} is not 1 to 64 ASCII letters, digits, _, . and -"
            yield Mistake("parameter-name", cause, "Name it with mcp_name= in Argument(...) or Option(...).")


def context_warnings(operation: "Operation") -> "Iterator[Mistake]":
    """Only its annotation makes a parameter the call's context. Without one it is an argument like any other."""
    for field in operation.request.arguments:
        if field.name in ("context", "ctx") and field.type is ANY:
            cause = f"parameter {field.name} has no type, so callers are asked for it"
            yield Mistake("untyped-context", cause, f"Write {field.name}: Context, or give it its value's type.")


def is_flag(flag: str) -> bool:
    if len(flag) == 2 and flag[0] == "-" and flag[1].isalnum():
        return True
    word = flag.removeprefix("--")
    return word != flag and word[:1] not in "-" and word.isprintable() and not set(word) & set(" =.")


def _command_line(
    registry: "OperationRegistry", commands: "Sequence[str]", fields: "Sequence[Field]"
) -> "Iterator[Mistake]":
    owners: dict[str, str] = {}
    positionals = []
    optional = None
    for field in fields:
        if field.positional:
            positionals.append(field)
            if field.required and optional is not None:
                cause = f"the required positional {field.name} follows the optional {optional}"
                yield Mistake("conflicting-markers", cause, "Reorder them, or make one an option.")
            optional = optional if field.required else field.name
            continue
        for flag in field.spellings:
            if not is_flag(flag):
                if field.source != "tag":
                    cause = f"parameter {field.name}: {flag!r} is not an option name"
                    yield Mistake("bad-name", cause, 'Write "-x" or "--name", and give help as help="...".')
            elif owners.setdefault(flag, field.name) != field.name:
                cause = f"{flag} belongs to both {owners[flag]} and {field.name}"
                yield Mistake("duplicate-parameter", cause, "Rename one with Option(cli_name=...).")
    for field in fields if owners else ():
        other = owners.get(f"--no-{field.cli_name}")
        if other is not None and not field.positional and non_null_classes(field.type) == {bool}:
            cause = f"--no-{field.cli_name} belongs to both {field.name} and {other}"
            yield Mistake("duplicate-parameter", cause, "Keep one: every switch has a --no- form.")
    for field in positionals:
        if field.takes_remainder and field is not positionals[-1]:
            cause = f"{field.name} takes all remaining words, so {positionals[-1].name} would get none"
            yield Mistake("conflicting-markers", cause, f"Make {field.name} the last positional.")
        elif (
            positionals[-1].takes_remainder and field is not positionals[-1] and json_classes(field.type) & {list, dict}
        ):
            cause = f"{field.name} may take several words, so it is unclear where {positionals[-1].name} starts"
            yield Mistake("conflicting-markers", cause, f"Make {field.name} an option.")
    if positionals:
        for command in commands:
            if (longer := registry.below.get(command)) is not None:
                cause = f"{longer!r} could be a command or an argument of {command!r}"
                yield Mistake("duplicate-command", cause, "Rename one with cli=, or take options only.")


def check_function(signature: "Signature") -> None:
    """Raises for a function whose parameters are not those that its author means callers to give."""
    function = signature.function
    if function is None:
        return
    if hasattr(function, "__click_params__"):
        fix = "Remove Click's decorators, and write name: Annotated[T, Option(...)] = default, with Option from opfold."
        raise Mistake("foreign-marker", "has parameters that Click's decorators declare", fix)
    if signature.parameters and _is_receiver(signature.parameters[0], function.__qualname__):
        cause = f"is an unbound method, so nothing gives it {signature.parameters[0].name}"
        fix = "Register the bound method, as in app.operation(instance.method), or make it a function."
        raise Mistake("unsupported-signature", cause, fix)
    if function.__closure__ and any(map(_forwards, signature.parameters)) and any(map(_calls, function.__closure__)):
        cause = f"{function.__qualname__} is a wrapper without functools.wraps, which hides the parameters"
        raise Mistake("unsupported-signature", cause, "Put @functools.wraps(function) on the wrapper.")


def _is_receiver(first: "Parameter", qualified_name: str) -> bool:
    if first.default is not None or first.kind not in ("either", "positional_only"):
        return False
    owner = qualified_name.rpartition(".")[0]
    in_class = owner != "" and not owner.endswith("<locals>")
    if first.annotation is ABSENT:
        return first.name == "self" or (first.name == "cls" and in_class)
    return first.name == "self" and in_class


def _forwards(parameter: "Parameter") -> bool:
    """Whether it is the `*args` or `**kwargs` of a wrapper, which says nothing of what it takes."""
    if parameter.kind != "double_star" and (parameter.kind, parameter.name) != ("star", "args"):
        return False
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else repr(annotation)
    return annotation in (ABSENT, object) or text.rpartition(".")[2] in ("Any", "object", "args", "kwargs")


def _calls(cell: "CellType") -> bool:
    try:
        return callable(cell.cell_contents)
    except ValueError:  # not assigned yet
        return False

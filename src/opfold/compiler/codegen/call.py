"""Source for an operation's `call`: the one function through which every surface checks, runs and encodes it."""

from opfold.compiler.codegen import Lines, Unit, literal, options
from opfold.compiler.codegen.converters import Converters, local_names
from opfold.compiler.model import ANY, alternatives, scalar_kind, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from opfold.compiler.model import Field, Operation


def drains(operation: "Operation") -> bool:
    parts = alternatives(operation.result) if operation.result else []
    return any(getattr(each, "container", "") == "iterator" for each in parts)


def _is_bare(operation: "Operation") -> bool:
    """Whether nothing lies between checking the arguments and calling the function."""
    extras = (operation.handler, operation.middleware, operation.formatter, operation.confirm)
    needs = any(field.source in ("service", "context") for field in operation.request.fields)
    return not (any(extras) or needs or operation.awaits == "maybe" or drains(operation))


def _choices(operation: "Operation") -> tuple[tuple[str, tuple[str, ...]], ...]:
    if operation.names.kind not in ("prompt", "template"):
        return ()
    from opfold.compiler.tables.manual import choices_of

    return tuple(
        (field.key, tuple(choices)) for field in operation.request.mcp_arguments if (choices := choices_of(field.type))
    )


def _run(
    out: Lines, arguments: Converters, results: Converters, operation: "Operation", names: "Mapping[Field, str]"
) -> None:
    """What follows the check of the arguments."""
    request, is_async, result = operation.request, operation.awaits == "always", operation.result or ANY
    if _is_bare(operation):
        values: Mapping[Field, str] = {each: "job" if each.source == "job" else names[each] for each in request.fields}
        out.add(f"result: Any = {'await ' if is_async else ''}{arguments.call_of(request, values)}")
        test = results.needs_converting(result, "result")
        out.add(f"return result, encode(result) if {test} else result" if test else "return result, encode(result)")
    else:
        from opfold.compiler.codegen.plan import planned_call

        planned_call(out, arguments, results, operation, names, drains(operation))


def _refuse_shell_options(out: Lines, unit: Unit, operation: "Operation") -> None:
    """To an MCP client, an option with `mcp=False` is as unknown as any other name."""
    request = operation.request
    if all(field.over_mcp for field in request.arguments):
        return
    own = {key for field in request.arguments for key in (field.key, *field.other_keys)}
    closed = {key for field in request.arguments if not field.over_mcp for key in (field.key, *field.other_keys)}
    keys = tuple(field.key for field in request.mcp_arguments)
    others = sorted((own | set(operation.ignored)) - closed - set(keys))
    with out.block("if job.channel.is_model"):
        out.add(f"{unit.use('refuse_unknown')}(arguments, {literal(keys)}, {literal(tuple(others))})")


def operation_unit(operation: "Operation") -> Unit:
    unit = Unit(operation.names.id)
    arguments, results = Converters(unit, "to", for_caller=True), Converters(unit, "from", operation.converted)
    request, is_async = operation.request, operation.awaits == "always"
    result = operation.result or ANY
    if operation.is_hook:  # only the server sees the result, so it needs no JSON form
        unit.body.add("", "def encode(result: Any) -> None:", "    return None", "")
    else:
        unit.body.add(f"encode = {unit.use('checked')}({results.of(result)})")

    out = Lines()
    names = local_names([*request.fields, *(operation.handler.fields if operation.handler else ())])
    with out.block(f"{'async def' if is_async else 'def'} call(arguments: Any, job: Any) -> Any"):
        _refuse_shell_options(out, unit, operation)
        arguments.read_fields(out, request, names, operation.ignored)
        for record in filter(None, (request, operation.handler)):
            for field in (each for each in record.fields if each.source == "env"):
                out.add(f"{names[field]} = {arguments.variable(record, field)}")
            for field in (each for each in record.fields if each.is_supplied):
                from opfold.compiler.codegen.settings import reader

                out.add(f"{names[field]} = {reader(arguments, field, record)}.read(job)")
        if inputs := [names[field] for field in request.arguments if field.is_input]:
            with out.block(f"with {unit.use('Reading')}({', '.join(inputs)})"):
                _run(out, arguments, results, operation, names)
        else:
            _run(out, arguments, results, operation, names)
    unit.add(out)

    given = options(**settings(operation))
    if any(field.service for field in operation.all_fields()):
        given += ", services=plan.services()"
    if operation.mcp_formatter is not None:
        given += f", mcp_formatter={unit.refer(operation.mcp_formatter)}"
    unit.body.add(f"return {unit.use('Compiled')}({literal(operation.names.id)}, call, encode{given})")
    return unit


def settings(operation: "Operation") -> dict[str, object]:
    """The keyword arguments of `program.Compiled`, without those that are empty."""
    request = operation.request
    found = {
        "shape": operation.shape,
        "is_async": operation.awaits == "always",
        "parallel": operation.parallel,
        "background": operation.background,
        "timeout": operation.timeout,
        "is_tool": operation.names.kind == "tool" and operation.names.mcp is not None,
        "exact": any(scalar_kind(each) == "decimal" for each in walk(request)),
        "scopes": operation.scopes,
        "headers": tuple((field.key, field.header) for field in request.arguments if field.header),
        "ignored": tuple(name for name in operation.ignored if all(name != field.key for field in request.arguments)),
        "paged": operation.paged,
        "path_inputs": operation.path_inputs,
        "mime_type": operation.mime_type,
        "meta": operation.names.kind in ("resource", "template") and operation.meta,
        "choices": _choices(operation),
        "completers": operation.completers,
    }
    return {name: value for name, value in found.items() if value}

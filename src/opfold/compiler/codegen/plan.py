"""Source for a call that runs through `calls.execution`, and for the services behind it."""

from __future__ import annotations

from opfold.compiler.codegen import Lines, Unit, literal, options, sequence
from opfold.compiler.codegen.converters import Converters, local_names
from opfold.compiler.model import ANY, Items, json_classes, not_null

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from opfold.compiler.model import Field, Operation, Service, Type


def provider(types: Converters, service: Service, made: dict[Service, str]) -> str:
    """Define the `Provider` of a service after those that it needs, and give its name."""
    if service not in made:
        unit, signature = types.unit, service.signature
        assert signature.make is not None
        source = unit.refer(signature.make)
        provides = unit.refer(service.provides) if service.provides else "None"
        if service.form == "resolver":
            arguments = f"{provides}, ({source}, {provides}), lambda: {source}({provides})"
            arguments += options(is_async=service.is_async)
        else:
            names = local_names(signature.fields)
            supplied = [field for field in signature.fields if field.is_supplied]
            others = [field for field in signature.fields if field.source != "env" and not field.is_supplied]
            taken = [names[field] for field in (*supplied, *others)]
            values = {each: types.variable(signature, each) if each.source == "env" else names[each] for each in names}
            needs = sequence([provider(types, field.service, made) for field in signature.fields if field.service])
            make = f"lambda {', '.join(taken)}".rstrip() + f": {types.call_of(signature, values)}"
            form = service.form != "plain" and service.form
            arguments = f"{provides}, {source}, {make}, {needs}"
            arguments += options(form=form, is_async=service.is_async, per_app=service.per_app)
            if supplied:
                from opfold.compiler.codegen.settings import reader

                arguments += f", readers={sequence([reader(types, field, signature) for field in supplied])}"
        made[service] = unit.define(f"{signature.name}_provider", f"{unit.use('Provider')}({arguments})")
    return made[service]


def service_unit(service: Service) -> Unit:
    """A module whose `link` gives one service's `Provider`."""
    unit = Unit(service.signature.name)
    name = provider(Converters(unit, "to"), service, {})
    unit.body.add(f"return {name}")
    return unit


def _streamed_item(operation: Operation) -> Type | None:
    """The type of each item, if nothing needs them all at once: no limit on their number, and no middleware."""
    result = operation.result and not_null(operation.result)
    if not isinstance(result, Items) or result.container != "iterator":
        return None
    return result.item if all(each.streams for each in operation.middleware) else None


def _plan(types: Converters, results: Converters, operation: Operation, needs: list[Service], drains: bool) -> None:
    unit, result = types.unit, operation.result or ANY
    made: dict[Service, str] = {}
    only_reads = operation.names.kind in ("resource", "template", "prompt", "completer")
    is_read_only = only_reads or dict(operation.hints).get("read_only")
    settings = options(
        may_await=operation.awaits == "maybe",
        drains=drains,
        read_only=is_read_only and (drains or bool(operation.middleware)),
        formatter_streams=drains and operation.formatter_is_generator and json_classes(not_null(result)) == {list},
    )
    if (item := _streamed_item(operation)) is not None:
        settings += f", convert_item={results.of(item)}"
    if (confirm := operation.confirm) is not None:
        settings += f", confirm={literal(confirm) if isinstance(confirm, str) else unit.refer(confirm)}"
    for name, services in (("needs", needs), ("middleware", operation.middleware)):
        if services:
            settings += f", {name}={sequence([provider(types, service, made) for service in services])}"
    if operation.formatter is not None:
        formatter = unit.refer(operation.formatter)
        takes_both = operation.formatter_takes_context
        settings += f", formatter={formatter if takes_both else f'lambda result, context: {formatter}(result)'}"
    unit.body.add(f"plan = {unit.use('Plan')}(program, {literal(operation.names.id)}, encode{settings})")


def planned_call(
    out: Lines, types: Converters, results: Converters, operation: Operation, names: Mapping[Field, str], drains: bool
) -> None:
    unit, request = types.unit, operation.request
    called = operation.handler or request
    values = {field: field.source if field.source in ("context", "job") else names[field] for field in called.fields}
    body = types.call_of(called, values)
    shown = {field.attribute: names[field] for field in request.fields if field.source == "argument"}
    if operation.handler is not None:
        from opfold.compiler.codegen.records import construct

        secrets = ", ".join(f"{literal(field.name)}: {names[field]}" for field in request.fields if field.env)
        refusal = f"{unit.use('validation_problems')}(error{f', {{{secrets}}}' if secrets else ''})"
        failure = f"{unit.use('BadArguments')}({refusal}.problems)"
        construct(out, types, request, names, "request: Any =", failure)
        body += ".execute(request, context)" if operation.passes_context else ".execute(request)"
        # As the request holds them, with its own defaults and validation applied.
        read = "request.get({0})" if request.cls is None else "getattr(request, {0}, {1})"
        shown = {name: read.format(literal(name), local) for name, local in shown.items()}
    _plan(types, results, operation, [field.service for field in called.fields if field.service], drains)

    has_context = operation.passes_context or any(field.source == "context" for field in called.fields)
    is_seen = operation.middleware or operation.confirm or operation.formatter_takes_context or has_context
    absent = {field.attribute for field in called.fields if field.may_be_absent}
    entries = [
        types.if_given(name, value) if name in absent else f"{literal(name)}: {value}" for name, value in shown.items()
    ]
    arguments = "{" + ", ".join(entries if is_seen else ()) + "}"
    services = "".join(f", {names[field]}" for field in called.fields if field.service)
    steps = f"{unit.use('execute')}(plan, job, {arguments}, lambda context{services}: {body})"
    out.add(f"return await {steps}" if operation.awaits == "always" else f"return {unit.use('drive')}({steps})")

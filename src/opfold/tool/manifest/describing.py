"""From an app's model to its manifest."""

from datetime import timedelta
from typing import Any

from opfold.compiler import InMemory, model
from opfold.compiler.codegen import Identifiers
from opfold.compiler.tables import as_options, field_action, record_fields
from opfold.compiler.tables.catalog import mime_type_of
from opfold.compiler.tables.manual import SECRETS, variables
from opfold.compiler.tables.phrases import limit_phrase
from opfold.program import BUILTIN
from opfold.tool import manifest
from opfold.tool.manifest import Field, Limit, Limited, Manifest, Operation, Type
from opfold.tool.manifest.click_commands import describe_click_commands

_KINDS: dict[str, manifest.Kind] = {
    "tool": "operation",
    "prompt": "prompt",
    "resource": "resource",
    "template": "resource",
}
_BACKGROUND: dict[object, manifest.Background] = {True: "optional", "required": "required"}
_COMPUTED_QUESTION = "(depending on the arguments)"
_UNIQUE = Limit("unique", True, "no repeats")


def describe(program: InMemory) -> Manifest:
    """The program's detail must be "write", which leaves out the defaults that came from this machine."""
    program.registry.load()
    about, entries = program.about, program.registry.entries
    builtins = {each.commands[0]: id.removeprefix(BUILTIN) for id, each in entries.items() if each.kind == "builtin"}
    declared, table = program.declarations().read_all().settings, _Types()
    settings = as_options(field for fields in declared.values() for field in fields).arguments
    return Manifest(
        opfold_manifest=manifest.VERSION,
        name=about["name"],
        version=about["version"],
        description=about["description"],
        builtins={**about["flags"], **builtins},
        ignored_arguments=sorted(program.app.ignored_arguments),
        operations=[_operation(program.operation(id)) for id, each in entries.items() if each.kind in _KINDS]
        + list(describe_click_commands(program)),
        defaults=dict(about["defaults"]),
        config=about["config"],
        settings=[table.parameter(each, is_command=True) for each in settings],
        setting_types=table.named,
        instructions=about.get("instructions"),
        meta=about.get("meta", {}),
        icons=about.get("icons", []),
        hooks={kind: [id.partition(":")[2] for id in ids] for kind, ids in about.get("hooks", {}).items()},
    )


def _operation(source: model.Operation) -> Operation:
    names, table = source.names, _Types()
    is_prompt = names.kind == "prompt"  # its result is always messages
    secrets = {each.env: each for each in source.all_fields() if each.source in SECRETS}
    return Operation(
        id=names.id,
        kind=_KINDS[names.kind],
        commands=list(names.commands),
        mcp=names.mcp,
        hidden=names.hidden,
        summary=source.summary,
        description="" if source.description == source.summary else source.description,
        parameters=[table.parameter(each, bool(names.commands)) for each in source.request.arguments],
        result="any" if is_prompt else table.of(source.result or model.ANY, is_result=True),
        shape="content" if is_prompt else source.shape,
        types=table.named,
        variables=[
            Field(name, table.of(secrets[name].type, is_result=False), required, help=text, header=secrets[name].header)
            for name, required, text in variables(source, sources=SECRETS)
        ],
        settings=sorted({each.attribute for each in source.all_fields() if each.source == "setting"}),
        confirm=_COMPUTED_QUESTION if isinstance(source.confirm, model.Ref) else source.confirm,
        timeout=source.timeout and float(source.timeout),
        background=_BACKGROUND.get(source.background),
        scopes=sorted(source.scopes),
        tags=list(source.tags),
        meta=dict(source.meta or {}),
        icons=list(source.icons),
        hints=dict(source.hints),
        formatted=source.formatter is not None,
        paged=source.paged,
        mcp_formatted=source.mcp_formatter is not None,
        input_schema=dict(source.input_schema) if source.input_schema else None,
        mime_type=mime_type_of(source) if _KINDS[names.kind] == "resource" else None,
    )


def _limit(node: model.Limited, rule: str, given: Any) -> Limit:
    bound = model.value_of(given)
    if rule == "predicate":
        bound = getattr(bound, "__name__", type(bound).__name__)
    elif isinstance(bound, timedelta):
        bound = bound.total_seconds()
    elif isinstance(given, model.Ref):
        bound = given = bound.isoformat() if hasattr(bound, "isoformat") else str(bound).partition(" at 0x")[0]
    return Limit(rule, bound, limit_phrase(node, rule, given))


class _Types:
    """One operation's types. Records, and all else that mentions itself, are written once under a name."""

    def __init__(self) -> None:
        self.named: dict[str, Type] = {}
        self._names = Identifiers()
        self._known: dict[model.Type, str] = {}

    def parameter(self, source: model.Field, is_command: bool) -> Field:
        field = self._field(source, is_result=False)
        field.cli_name, field.env, field.header = source.cli_name, source.env, source.header
        field.mcp = source.over_mcp
        if is_command:
            field.positional, field.flags = source.positional, [] if source.positional else source.spellings
        return field

    def _field(self, source: model.Field, is_result: bool) -> Field:
        field = Field(source.key, self.of(source.type, is_result), source.required, help=source.help)
        if not is_result:
            field.default, field.action = source.shown, field_action(source)
            field.hidden, field.remainder = source.hidden, source.takes_remainder
        return field

    def of(self, node: model.Type, is_result: bool) -> Type:
        if not isinstance(node, model.Record | model.RecursiveRef):
            return self._unnamed(node, is_result)
        target = node.holder[0] if isinstance(node, model.RecursiveRef) else node
        if target not in self._known:
            self._known[target] = name = self._names.take(node.name)
            self.named[name] = self._unnamed(target, is_result)
        return manifest.Named(self._known[target])

    def _unnamed(self, node: model.Type, is_result: bool) -> Type:
        def inner(part: model.Type) -> Type:
            return self.of(part, is_result)

        match node:
            case model.Scalar():
                return node.kind
            case model.Choice():
                names = {} if is_result else {name: node.values[index] for name, index in node.names}
                return manifest.Choice(list(node.values), names)
            case model.Items():
                items = manifest.Items(inner(node.item))
                return Limited(items, [_UNIQUE]) if node.container.endswith("set") else items
            case model.Tuple():
                return manifest.Tuple(list(map(inner, node.items)))
            case model.Mapping():
                return manifest.Mapping(inner(node.key), inner(node.value))
            case model.Union():
                return manifest.Union(list(map(inner, node.members)))
            case model.Limited():
                return Limited(inner(node.base), [_limit(node, *each) for each in node.limits])
            case model.Custom():
                wire, checks = inner(node.published or node.wire), _checks(node, is_result)
                return Limited(wire, checks) if checks else wire
            case model.Record():
                fields = {each: self._field(each, is_result) for each in node.arguments}
                for each in [] if is_result else record_fields(node):
                    fields[each].cli_name = each.cli_name
                return manifest.Record(list(fields.values()))
        return inner(node)


def _checks(node: model.Custom, is_result: bool) -> list[Limit]:
    """What a converter asks of a value beyond its wire type. We can only tell whether that is still the same."""
    if node.schema is not None:
        schema = {key: value for key, value in node.schema.items() if key not in ("title", "description", "default")}
        return [Limit("schema", schema, f"a valid {schema.get('format', 'value')}")]
    if is_result or node.convert is None:
        return []
    name = node.cls.name if node.cls else "value"
    return [Limit("converter", name, f"a valid {name}")]

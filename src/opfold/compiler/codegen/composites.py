"""Source for the converters of tuples, mappings, limits, recursive types and the author's own types."""

from opfold.compiler.codegen import Lines, literal, sequence
from opfold.compiler.model import ANY, STR, Custom, Limited, Mapping, RecursiveRef, Ref, Tuple, Type, Union

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler.codegen.converters import Converters


def define_any(types: "Converters") -> None:
    """A registered class may travel as `Any` itself, so the table is filled once this converter exists."""
    table = types.unit.name("registered")
    types.unit.body.add(f"{table}: Any = {{}}")
    given = [table]
    if not all(node.cls for node in types.converted):  # only a record's annotations can tell where that one applies
        given.append(f"lambda cls: program.record_encoder({literal(types.unit.title)}, cls)")
    types.named[ANY] = types.unit.define("from_value", types.call("any_result", *given))
    types.awaited += [(f"{table}[{types.unit.refer(node.cls)}]", node) for node in types.converted if node.cls]


def define_link(types: "Converters", link: RecursiveRef) -> None:
    """A recursive type's converter does not exist yet where it is first needed, so go through a function."""
    types.named[link] = types.unit.name(f"{types.prefix}_{link.name}_again")
    target = types.named.get(link.holder[0])
    if target is None:
        target = types.unit.name(f"{types.prefix}_{link.name}")
        types.awaited.append((f"{target}: Any", link.holder[0]))
    out = Lines()
    with out.block(f"def {types.named[link]}(value: Any) -> Any"):
        out.add(f"return {target}(value)")
    types.unit.add(out)


def composed(types: "Converters", node: Type) -> str:
    if isinstance(node, Tuple):
        items = sequence(map(types.of, node.items))
        return types.call("tuple_of", types.shape("list"), items, "list" if types.is_result else "tuple")
    if isinstance(node, Mapping):
        key = types.of(node.key)
        if types.is_result and node.key is not STR:
            key = types.call("key_text", key)
        return types.call("dict_of", types.shape("object"), key, types.of(node.value))
    if isinstance(node, Union):
        from opfold.compiler.codegen.unions import one_of

        return one_of(types, node)
    if isinstance(node, Limited):
        return _limited(types, node)
    assert isinstance(node, Custom)
    from opfold.compiler.codegen.paths import leaves_parsing, may_make_paths, path_places

    wire = types.of(node.wire)
    if types.for_caller and (places := path_places(node)):
        wire = types.call("paths_as_sent", wire, literal(places))
    if node.convert is None:
        return wire
    convert, cls = types.unit.refer(node.convert), types.unit.refer(node.cls) if node.cls else "None"
    if types.is_result:
        return types.call("custom_result", convert, wire, cls)
    if types.for_caller and (may_make_paths(node) or leaves_parsing(node)):
        convert = f"lambda value: {types.call('paths_as_made', f'{convert}(value)')}"
    return types.call("custom", wire, convert, cls)


def _limited(types: "Converters", node: Limited) -> str:
    from opfold.compiler.tables.phrases import limit_phrase

    entries = []
    for rule, bound in node.limits:
        value = types.unit.refer(bound) if isinstance(bound, Ref) else literal(bound)
        entries.append(sequence([literal(rule), value, literal(limit_phrase(node, rule, bound))]))
    return types.call("limited", types.of(node.base), sequence(entries), literal(types.is_result))

"""Source for the functions that read and write records."""

from itertools import takewhile

from opfold.compiler.codegen import Lines, attribute, literal
from opfold.compiler.codegen.fields import call_of, convert_field, local_names, read_fields
from opfold.compiler.model import Choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from opfold.compiler.codegen.converters import Converters
    from opfold.compiler.model import Field, Record, RecursiveRef


def link_function(types: "Converters", link: "RecursiveRef") -> None:
    """A recursive type's converter does not exist yet where it is first needed, so go through a function."""
    target = types.named.get(link.holder[0])
    if target is None:
        target = types.unit.name(f"{types.prefix}_{link.name}")
        types.awaited.append((f"{target}: Any", link.holder[0]))
    out = Lines()
    with out.block(f"def {types.named[link]}(value: Any) -> Any"):
        out.add(f"return {target}(value)")
    types.unit.add(out)


def record_function(types: "Converters", record: "Record") -> None:
    out = Lines()
    names = local_names(record.fields)
    with out.block(f"def {types.named[record]}(value: Any) -> Any"):
        if types.is_result:
            _write(out, types, record, names)
        else:
            _read(out, types, record, names)
    types.unit.add(out)


def _read(out: Lines, types: "Converters", record: "Record", names: "Mapping[Field, str]") -> None:
    unit = types.unit
    with out.block("if type(value) is not dict"):
        if record.cls is None:
            out.add(f"value = {unit.use('to_object')}(value)")
        else:
            cls = unit.refer(record.cls)
            if record.style == "mapping":
                with out.block(f"if isinstance(value, {cls})"):
                    out.add("return value  # validated when it was made")
            attributes = literal({field.key: field.attribute for field in record.fields if field.source == "argument"})
            out.add(f"value = {unit.use('to_fields')}(value, {cls}, {attributes})")
    read_fields(out, types, record, names)
    construct(out, types, record, names, "return", f"{unit.use('validation_problems')}(error)")


def _collect(out: Lines, types: "Converters", entries: list[tuple[str, str, bool]]) -> str:
    """The expression for a dict of (key, local, required) entries, without those that are ABSENT."""
    leading = list(takewhile(lambda entry: entry[2], entries))
    start = "{" + ", ".join(f"{literal(key)}: {local}" for key, local, _ in leading) + "}"
    if len(leading) == len(entries):
        return start
    out.add(f"given: Any = {start}")
    for key, local, required in entries[len(leading) :]:
        if required:
            out.add(f"given[{literal(key)}] = {local}")
        else:
            with out.block(f"if {local} is not {types.unit.use('ABSENT')}"):
                out.add(f"given[{literal(key)}] = {local}")
    return "given"


def construct(
    out: Lines, types: "Converters", record: "Record", names: "Mapping[Field, str]", to: str, failure: str
) -> None:
    """Write `<to> <a new record>`. A ValueError from the author's validation raises `failure`."""
    from opfold.compiler.codegen.paths import leaves_parsing

    fields = [field for field in record.fields if field.source != "tag"]
    if record.style == "call":
        expression = call_of(types, record, {field: names[field] for field in fields})
    else:
        expression = _collect(out, types, [(field.name, names[field], field.required) for field in fields])
        if record.make is None:
            out.add(f"{to} {expression}")
            return
        if record.style == "keywords" and expression != "given":
            out.add(f"given: Any = {expression}")
        expression = f"{types.unit.refer(record.make)}({'**given' if record.style == 'keywords' else expression})"
    if types.for_caller and (parsed := tuple(each.attribute for each in record.arguments if leaves_parsing(each.type))):
        expression = f"{types.unit.use('paths_as_made')}({expression}, {literal(parsed)})"
    with out.block("try"):
        out.add(f"{to} {expression}")
    with out.block("except ValueError as error"):
        out.add(f"raise {failure} from None")


def _write(out: Lines, types: "Converters", record: "Record", names: "Mapping[Field, str]") -> None:
    unit = types.unit
    if record.cls is None:
        with out.block("if type(value) is not dict"):
            out.add(f"value = {unit.use('from_object')}(value)")
    else:
        with out.block(f"if not isinstance(value, {unit.refer(record.cls)})"):
            out.add(f"raise {unit.use('expected')}({literal(record.name)}, value)")
    out.add("bad: Any = None")
    for field in record.fields:
        local = names[field]
        if field.source == "tag":
            assert isinstance(field.type, Choice)
            out.add(f"{local}: Any = {literal(field.type.values[0])}")
            continue
        out.add(f"{local}: Any = {_held(types, record, field)}")
        if field.unset is not None:
            with out.block(f"if {local} is {unit.refer(field.unset)}"):
                out.add(f"{local} = {unit.use('ABSENT')}")
        if field.required:
            convert_field(out, types, field, local, False)
        else:
            with out.block(f"if {local} is not {unit.use('ABSENT')}"):
                convert_field(out, types, field, local, False)
    with out.block("if bad"):
        out.add(f"raise {unit.use('Invalid')}(*bad)")
    out.add(f"return {_collect(out, types, [(field.key, names[field], field.required) for field in record.fields])}")


def _held(types: "Converters", record: "Record", field: "Field") -> str:
    if field.getter is not None:
        return f"{types.unit.refer(field.getter)}(value)"
    if record.cls is not None:
        return attribute("value", field.attribute)
    return f"value.get({literal(field.name)}, {types.unit.use('ABSENT')})"

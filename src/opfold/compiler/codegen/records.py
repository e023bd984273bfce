"""Source for making a record from a caller's data."""

from opfold.compiler.codegen import Lines, literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from opfold.compiler.codegen.converters import Converters
    from opfold.compiler.model import Field, Record


def read_record(out: Lines, types: "Converters", record: "Record", names: "Mapping[Field, str]") -> None:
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
    types.read_fields(out, record, names)
    construct(out, types, record, names, "return", f"{unit.use('validation_problems')}(error)")


def construct(
    out: Lines, types: "Converters", record: "Record", names: "Mapping[Field, str]", to: str, failure: str
) -> None:
    """Write `<to> <a new record>`. A ValueError from the author's validation raises `failure`."""
    from opfold.compiler.codegen.paths import leaves_parsing

    fields = [field for field in record.fields if field.source != "tag"]
    if record.style == "call":
        expression = types.call_of(record, {field: names[field] for field in fields})
    else:
        expression = types.collect(out, [(field.name, names[field], field.required) for field in fields])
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

"""Source that checks the fields of a record, or the arguments of a call, and then passes them on."""

from opfold.compiler.codegen import LOCAL, Identifiers, Lines, keyword, literal
from opfold.compiler.model import ANY, RecursiveRef, json_classes, non_null_classes, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from opfold.compiler.codegen.converters import Converters
    from opfold.compiler.model import Field, Record


def local_names(fields: "Iterable[Field]") -> "dict[Field, str]":
    names = Identifiers()
    return {field: names.take(LOCAL + field.name) for field in fields}


def convert_field(
    out: Lines, types: "Converters", field: "Field", local: str, is_top: bool, after: bool = False
) -> None:
    """Convert `local` in place, noting a failure in `bad`. With `after`, continue the `if` that was just written."""
    test = types.needs_converting(field.type, local)
    if test is None and not after:
        _attempt(out, types, field, local, is_top)
        return
    opening = "elif" if after else "if"
    with out.block("else" if test is None else f"{opening} {test}"):
        _attempt(out, types, field, local, is_top)


def is_secret(field: "Field") -> bool:
    is_from_environment = field.env is not None and field.source != "setting"
    return is_from_environment or has_secret_type(field)


def has_secret_type(field: "Field") -> bool:
    return any(getattr(each, "secret", False) for each in walk(field.type, fields=False))


def _attempt(out: Lines, types: "Converters", field: "Field", local: str, is_top: bool) -> None:
    unit, key = types.unit, literal(field.key)
    with out.block("try"):
        out.add(f"{local} = {types.of(field.type)}({local})")
    with out.block(f"except {unit.use('Invalid')} as error"):
        secret = ", secret=True" if is_secret(field) and not types.is_result else ""
        out.add(f"bad = error.at({key}, bad{secret})")
    if is_top and any(each is ANY or isinstance(each, RecursiveRef) for each in walk(field.type)):
        with out.block("except RecursionError"):
            out.add(f"bad = {unit.use('too_deep')}().at({key}, bad)")


def default_of(types: "Converters", record: "Record", field: "Field") -> str:
    """What an optional field is when not given. ABSENT leaves it to the record's own constructor."""
    unit = types.unit
    if record.style != "call" or field.may_be_absent:
        return unit.use("ABSENT")
    if field.factory is not None:
        return "()" if field.passing == "star" else f"{unit.refer(field.factory)}()"
    assert field.default is not None
    default = unit.refer(field.default)
    return f"{unit.use('fresh')}({default})" if field.copies else default


def variable_converter(types: "Converters", field: "Field") -> str:
    is_switch = non_null_classes(field.type) == {bool}
    convert = types.trusting().of(field.type)
    return f"{types.unit.use('switch')}({convert})" if is_switch else convert


def variable(types: "Converters", record: "Record", field: "Field") -> str:
    """The expression that reads an `Env` field."""
    arguments = f"{literal(field.env)}, {variable_converter(types, field)}"
    if field.required:
        return f"{types.unit.use('required_variable')}({arguments})"
    return f"{types.unit.use('optional_variable')}({arguments}, {default_of(types, record, field)})"


def read_fields(
    out: Lines,
    types: "Converters",
    record: "Record",
    names: "Mapping[Field, str]",
    ignored: tuple[str, ...] | None = None,
) -> None:
    """Read each argument from a dict, and raise with all that are bad. `ignored` is given for a call's arguments."""
    unit, is_top = types.unit, ignored is not None
    given = "arguments" if is_top else "value"
    fields = record.arguments
    if any(field.other_keys for field in fields):
        choices = literal({field.key: field.other_keys for field in fields})
        out.add(f"{given} = {unit.use('renamed')}({given}, {unit.define(f'{record.name}_names', choices)})")
    out.add("bad: Any = None")
    for field in fields:
        local, key = names[field], literal(field.key)
        if field.required and field.env is None:
            out.add(f"{local} = {given}.get({key}, {unit.use('ABSENT')})")
            convert_field(out, types, field, local, is_top)
            continue
        # null means "not given", unless it is a value of the type.
        missing = unit.use("ABSENT") if type(None) in json_classes(field.type) else "None"
        out.add(f"{local} = {given}.get({key}{'' if missing == 'None' else ', ' + missing})")
        with out.block(f"if {local} is {missing}"):
            if field.env is None:
                out.add(f"{local} = {default_of(types, record, field)}")
            else:
                _fall_back(out, types, record, field, local)
        convert_field(out, types, field, local, is_top, after=True)
    keys = literal(tuple(field.key for field in fields))
    if all(field.required and field.env is None for field in fields):
        test = f"len({given}) != {len(fields)}"
    else:
        test = f"not {unit.define(f'{record.name}_keys', f'frozenset({keys})')}.issuperset({given})"
    with out.block(f"if bad or {test}"):
        dropped = f", {literal(ignored)}" if ignored else ""
        out.add(f"bad = {unit.use('unknown')}({given}, {keys}, bad{dropped})")
        with out.block("if bad"):
            failure = f"{unit.use('BadArguments')}(bad)" if is_top else f"{unit.use('Invalid')}(*bad)"
            out.add(f"raise {failure}")


def _fall_back(out: Lines, types: "Converters", record: "Record", field: "Field", local: str) -> None:
    from opfold.compiler.codegen.phrases import expectation

    unit, absent = types.unit, types.unit.use("ABSENT")
    read = unit.use("fallback_variable")
    out.add(f"{local} = {read}({literal(field.env)}, {variable_converter(types, field)})")
    with out.block(f"if {local} is {absent}"):
        if field.required:
            what = literal(f"{expectation(field.type)}, here or in the environment variable {field.env}")
            out.add(f"bad = {unit.use('expected')}({what}, {absent}).at({literal(field.key)}, bad)")
        else:
            out.add(f"{local} = {default_of(types, record, field)}")


def if_given(types: "Converters", name: str, value: str) -> str:
    """A keyword argument, or an entry of a dict, that is left out when its value is ABSENT."""
    return f"**({{}} if {value} is {types.unit.use('ABSENT')} else {{{literal(name)}: {value}}})"


def call_of(types: "Converters", record: "Record", values: "Mapping[Field, str]") -> str:
    """The expression that passes every field to `record.make`."""
    assert record.make is not None
    passed = [field for field in record.fields if field in values]
    positional = [
        ("*" if field.passing == "star" else "") + values[field] for field in passed if field.passing != "keyword"
    ]
    keywords = [
        if_given(types, field.name, values[field]) if field.may_be_absent else keyword(field.name, values[field])
        for field in passed
        if field.passing == "keyword"
    ]
    return f"{types.unit.refer(record.make)}({', '.join(positional + keywords)})"

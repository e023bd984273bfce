"""Source for the converter of any type, in either direction, and for checking and passing on a call's arguments.

A record gets a function of its own, with the checks of plain scalars inline. Every other type is a runtime converter,
or is composed from them.
"""

from opfold.compiler.codegen import LOCAL, Identifiers, Lines, attribute, keyword, literal
from opfold.compiler.model import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Choice,
    Custom,
    Items,
    Mapping,
    Record,
    RecursiveRef,
    Scalar,
    Type,
    Union,
    json_classes,
    non_null_classes,
    not_null,
    walk,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import abc
    from typing import Literal

    from opfold.compiler.codegen import Unit
    from opfold.compiler.model import Field


def local_names(fields: "abc.Iterable[Field]") -> "dict[Field, str]":
    names = Identifiers()
    return {field: names.take(LOCAL + field.name) for field in fields}


class Converters:
    """`mode` is "to" for arguments, or "from" for results.

    With `for_caller`, the values are a caller's, whose paths a server may confine to its roots.
    """

    def __init__(
        self,
        unit: "Unit",
        mode: "Literal['to', 'from']",
        converted: tuple[Custom, ...] = (),
        for_caller: bool = False,
    ) -> None:
        self.unit = unit
        self.for_caller = for_caller
        self._trusting: Converters | None = None
        self.is_result = mode == "from"
        self.prefix = "from" if self.is_result else "to"
        self.named: dict[Type, str] = {}
        # Assignments to write once the outermost converter is defined: the left side, and whose converter it gets.
        self.awaited: list[tuple[str, Type]] = []
        self._depth = 0
        self.converted = converted  # what a result of type `Any` is searched for

    def trusting(self) -> "Converters":
        """For the values of whoever runs the program, such as environment variables."""
        if self.for_caller and self._trusting is None:
            self._trusting = Converters(self.unit, "to")
        return self._trusting or self

    def needs_converting(self, node: Type, local: str) -> str | None:
        """A test that is false when the converter would return the value as it is."""
        inner = not_null(node)
        if inner is FLOAT:
            test = f"type({local}) is not float or {local} - {local} != 0.0"  # true of NaN and infinity
        elif inner in (STR, INT, BOOL):
            test = f"type({local}) is not {inner.kind}"
        else:
            return f"{local} is not None" if node is NONE else None
        if inner is node:
            return test
        return f"{local} is not None and ({test})" if inner is FLOAT else f"{local} is not None and {test}"

    def of(self, node: Type) -> str:
        """The name of this type's converter."""
        if isinstance(node, Scalar) and node.kind == "path" and self.for_caller:
            return self.unit.use("to_caller_path")
        if isinstance(node, Scalar) and not (node is ANY and self.converted):
            name = self.unit.use(f"{self.prefix}_{node.kind}")
            if node.kind == "content":  # a whole tool result holds structured content too
                return self.unit.define("from_blocks", self.call("custom_result", name, self.of(ANY)))
            return name
        if node not in self.named:
            self._depth += 1
            self._define(node)
            # Without its links a type has no cycle, so each converter is defined before another is composed from it.
            while self._depth == 1 and self.awaited:
                left, target = self.awaited.pop(0)
                self.unit.body.add(f"{left} = {self.of(target)}")
            self._depth -= 1
        return self.named[node]

    def _define(self, node: Type) -> None:
        if isinstance(node, Record):
            self.named[node] = self.unit.name(f"{self.prefix}_{node.name}")
            self._record(node)
            return
        if isinstance(node, Choice):
            expression = self._choice(node)
        elif isinstance(node, Items):
            expression = self._items(node)
        elif isinstance(node, Union) and (inner := not_null(node)) is not node:
            null_text = not self.is_result and str not in json_classes(inner)
            expression = self.call("optional", self.of(inner), literal(null_text))
        else:
            import opfold.compiler.codegen.composites as composites

            if node is ANY:
                composites.define_any(self)
                return
            if isinstance(node, RecursiveRef):
                composites.define_link(self, node)
                return
            expression = composites.composed(self, node)
        if isinstance(node, (Items, Mapping)) and node.make is not None:
            expression = self.call("custom", expression, self.unit.refer(node.make))
        stem = f"{self.prefix}_{type(node).__name__.lower()}"
        self.named[node] = expression if expression.isidentifier() else self.unit.define(stem, expression)

    def call(self, function: str, *arguments: str) -> str:
        return f"{self.unit.use(function)}({', '.join(arguments)})"

    def shape(self, kind: str) -> str:
        return self.unit.use(f"{self.prefix}_{kind}")

    def _items(self, node: Items) -> str:
        finish = []
        if node.container.endswith("set"):
            finish = [self.unit.use("in_order" if self.is_result else f"as_{node.container}")]
        elif node.container == "tuple" and not self.is_result:
            finish = ["tuple"]
        shape = self.shape("list")
        return self.call("list_of", shape, self.of(node.item), *finish)

    def _choice(self, node: Choice) -> str:
        members = "None" if node.members is None else self.unit.refer(node.members)
        names = [] if self.is_result else [literal(dict(node.names))]
        what = literal(node.in_words)
        return self.call(f"{self.prefix}_choice", literal(node.values), what, members, *names)

    def _record(self, record: Record) -> None:
        out, names = Lines(), local_names(record.fields)
        with out.block(f"def {self.named[record]}(value: Any) -> Any"):
            if self.is_result:
                self._write(out, record, names)
            else:
                from opfold.compiler.codegen.records import read_record

                read_record(out, self, record, names)
        self.unit.add(out)

    def _write(self, out: Lines, record: Record, names: "abc.Mapping[Field, str]") -> None:
        unit = self.unit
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
            out.add(f"{local}: Any = {self._held(record, field)}")
            if field.unset is not None:
                with out.block(f"if {local} is {unit.refer(field.unset)}"):
                    out.add(f"{local} = {unit.use('ABSENT')}")
            if field.required:
                self.convert_field(out, field, local, False)
            else:
                with out.block(f"if {local} is not {unit.use('ABSENT')}"):
                    self.convert_field(out, field, local, False)
        with out.block("if bad"):
            out.add(f"raise {unit.use('Invalid')}(*bad)")
        out.add(f"return {self.collect(out, [(field.key, names[field], field.required) for field in record.fields])}")

    def _held(self, record: Record, field: "Field") -> str:
        if field.getter is not None:
            return f"{self.unit.refer(field.getter)}(value)"
        if record.cls is not None:
            return attribute("value", field.attribute)
        return f"value.get({literal(field.name)}, {self.unit.use('ABSENT')})"

    def collect(self, out: Lines, entries: list[tuple[str, str, bool]]) -> str:
        """The expression for a dict of (key, local, required) entries, without those that are ABSENT."""
        first_optional = next((place for place, entry in enumerate(entries) if not entry[2]), len(entries))
        leading = entries[:first_optional]
        start = "{" + ", ".join(f"{literal(key)}: {local}" for key, local, _ in leading) + "}"
        if first_optional == len(entries):
            return start
        out.add(f"given: Any = {start}")
        for key, local, required in entries[first_optional:]:
            if required:
                out.add(f"given[{literal(key)}] = {local}")
            else:
                with out.block(f"if {local} is not {self.unit.use('ABSENT')}"):
                    out.add(f"given[{literal(key)}] = {local}")
        return "given"

    def convert_field(self, out: Lines, field: "Field", local: str, is_top: bool, after: bool = False) -> None:
        """Convert `local` in place, noting a failure in `bad`. With `after`, continue the `if` just written."""
        test = self.needs_converting(field.type, local)
        if test is None and not after:
            self._attempt(out, field, local, is_top)
            return
        opening = "elif" if after else "if"
        with out.block("else" if test is None else f"{opening} {test}"):
            self._attempt(out, field, local, is_top)

    def _attempt(self, out: Lines, field: "Field", local: str, is_top: bool) -> None:
        unit, key = self.unit, literal(field.key)
        with out.block("try"):
            out.add(f"{local} = {self.of(field.type)}({local})")
        with out.block(f"except {unit.use('Invalid')} as error"):
            secret = ", secret=True" if field.is_secret and not self.is_result else ""
            out.add(f"bad = error.at({key}, bad{secret})")
        if is_top and any(each is ANY or isinstance(each, RecursiveRef) for each in walk(field.type)):
            with out.block("except RecursionError"):
                out.add(f"bad = {unit.use('too_deep')}().at({key}, bad)")

    def default_of(self, record: Record, field: "Field") -> str:
        """What an optional field is when not given. ABSENT leaves it to the record's own constructor."""
        unit = self.unit
        if record.style != "call" or field.may_be_absent:
            return unit.use("ABSENT")
        if field.factory is not None:
            return "()" if field.passing == "star" else f"{unit.refer(field.factory)}()"
        assert field.default is not None
        default = unit.refer(field.default)
        return f"{unit.use('fresh')}({default})" if field.copies else default

    def variable_converter(self, field: "Field") -> str:
        is_switch = non_null_classes(field.type) == {bool}
        convert = self.trusting().of(field.type)
        return f"{self.unit.use('switch')}({convert})" if is_switch else convert

    def variable(self, record: Record, field: "Field") -> str:
        """The expression that reads an `Env` field."""
        arguments = f"{literal(field.env)}, {self.variable_converter(field)}"
        if field.required:
            return f"{self.unit.use('required_variable')}({arguments})"
        return f"{self.unit.use('optional_variable')}({arguments}, {self.default_of(record, field)})"

    def read_fields(
        self,
        out: Lines,
        record: Record,
        names: "abc.Mapping[Field, str]",
        ignored: tuple[str, ...] | None = None,
    ) -> None:
        """Read each argument from a dict, and raise with all that are bad. Only a call's have `ignored`."""
        unit, is_top = self.unit, ignored is not None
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
                self.convert_field(out, field, local, is_top)
                continue
            # null means "not given", unless it is a value of the type.
            missing = unit.use("ABSENT") if type(None) in json_classes(field.type) else "None"
            out.add(f"{local} = {given}.get({key}{'' if missing == 'None' else ', ' + missing})")
            with out.block(f"if {local} is {missing}"):
                if field.env is None:
                    out.add(f"{local} = {self.default_of(record, field)}")
                else:
                    self._fall_back(out, record, field, local)
            self.convert_field(out, field, local, is_top, after=True)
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

    def _fall_back(self, out: Lines, record: Record, field: "Field", local: str) -> None:
        from opfold.compiler.tables.phrases import expectation

        unit, absent = self.unit, self.unit.use("ABSENT")
        read = unit.use("fallback_variable")
        out.add(f"{local} = {read}({literal(field.env)}, {self.variable_converter(field)})")
        with out.block(f"if {local} is {absent}"):
            if field.required:
                what = literal(f"{expectation(field.type)}, here or in the environment variable {field.env}")
                out.add(f"bad = {unit.use('expected')}({what}, {absent}).at({literal(field.key)}, bad)")
            else:
                out.add(f"{local} = {self.default_of(record, field)}")

    def if_given(self, name: str, value: str) -> str:
        """A keyword argument, or an entry of a dict, that is left out when its value is ABSENT."""
        return f"**({{}} if {value} is {self.unit.use('ABSENT')} else {{{literal(name)}: {value}}})"

    def call_of(self, record: Record, values: "abc.Mapping[Field, str]") -> str:
        """The expression that passes every field to `record.make`."""
        assert record.make is not None
        passed = [field for field in record.fields if field in values]
        positional = [
            ("*" if field.passing == "star" else "") + values[field] for field in passed if field.passing != "keyword"
        ]
        keywords = [
            self.if_given(field.name, values[field]) if field.may_be_absent else keyword(field.name, values[field])
            for field in passed
            if field.passing == "keyword"
        ]
        return f"{self.unit.refer(record.make)}({', '.join(positional + keywords)})"

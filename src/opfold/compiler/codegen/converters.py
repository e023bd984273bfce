"""Source for the converter of any type, in either direction.

A record gets a function of its own, with the checks of plain scalars inline. Every other type is a runtime converter,
or is composed from them.
"""

from opfold.compiler.codegen import literal, sequence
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
    Limited,
    Mapping,
    Record,
    RecursiveRef,
    Ref,
    Scalar,
    Tuple,
    Type,
    Union,
    json_classes,
    not_null,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from opfold.compiler.codegen import Unit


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
        self._converted = converted  # what a result of type `Any` is searched for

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
        if isinstance(node, Scalar) and not (node is ANY and self._converted):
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

    def _define_any(self) -> None:
        """A registered class may travel as `Any` itself, so the table is filled once this converter exists."""
        table = self.unit.name("registered")
        self.unit.body.add(f"{table}: Any = {{}}")
        self.named[ANY] = self.unit.define("from_value", self.call("any_result", table))
        self.awaited += [(f"{table}[{self.unit.refer(node.cls)}]", node) for node in self._converted if node.cls]

    def _define(self, node: Type) -> None:
        if node is ANY:
            self._define_any()
            return
        if isinstance(node, (Record, RecursiveRef)):
            from opfold.compiler.codegen.records import link_function, record_function

            if isinstance(node, Record):
                self.named[node] = self.unit.name(f"{self.prefix}_{node.name}")
                record_function(self, node)
            else:
                self.named[node] = self.unit.name(f"{self.prefix}_{node.name}_again")
                link_function(self, node)
            return
        expression = self._composed(node)
        if isinstance(node, (Items, Mapping)) and node.make is not None:
            expression = self.call("custom", expression, self.unit.refer(node.make))
        stem = f"{self.prefix}_{type(node).__name__.lower()}"
        self.named[node] = expression if expression.isidentifier() else self.unit.define(stem, expression)

    def call(self, function: str, *arguments: str) -> str:
        return f"{self.unit.use(function)}({', '.join(arguments)})"

    def _shape(self, kind: str) -> str:
        return self.unit.use(f"{self.prefix}_{kind}")

    def _composed(self, node: Type) -> str:
        if isinstance(node, Items):
            return self._items(node)
        if isinstance(node, Tuple):
            items = sequence(map(self.of, node.items))
            return self.call("tuple_of", self._shape("list"), items, "list" if self.is_result else "tuple")
        if isinstance(node, Mapping):
            key = self.of(node.key)
            if self.is_result and node.key is not STR:
                key = self.call("key_text", key)
            return self.call("dict_of", self._shape("object"), key, self.of(node.value))
        if isinstance(node, Union):
            return self._union(node)
        if isinstance(node, Choice):
            return self._choice(node)
        if isinstance(node, Limited):
            return self._limited(node)
        assert isinstance(node, Custom)
        from opfold.compiler.codegen.paths import leaves_parsing, may_make_paths, path_places

        wire = self.of(node.wire)
        if self.for_caller and (places := path_places(node)):
            wire = self.call("paths_as_sent", wire, literal(places))
        if node.convert is None:
            return wire
        convert, cls = self.unit.refer(node.convert), self.unit.refer(node.cls) if node.cls else "None"
        if self.is_result:
            return self.call("custom_result", convert, wire, cls)
        if self.for_caller and (may_make_paths(node) or leaves_parsing(node)):
            convert = f"lambda value: {self.call('paths_as_made', f'{convert}(value)')}"
        return self.call("custom", wire, convert, cls)

    def _items(self, node: Items) -> str:
        finish = []
        if node.container.endswith("set"):
            finish = [self.unit.use("in_order" if self.is_result else f"as_{node.container}")]
        elif node.container == "tuple" and not self.is_result:
            finish = ["tuple"]
        shape = self._shape("list")
        return self.call("list_of", shape, self.of(node.item), *finish)

    def _choice(self, node: Choice) -> str:
        from opfold.compiler.codegen.phrases import expectation

        members = "None" if node.members is None else self.unit.refer(node.members)
        names = [] if self.is_result else [literal(dict(node.names))]
        what = literal(expectation(node))
        return self.call(f"{self.prefix}_choice", literal(node.values), what, members, *names)

    def _limited(self, node: Limited) -> str:
        from opfold.compiler.codegen.phrases import limit_phrase

        entries = []
        for rule, bound in node.limits:
            value = self.unit.refer(bound) if isinstance(bound, Ref) else literal(bound)
            entries.append(sequence([literal(rule), value, literal(limit_phrase(node, rule, bound))]))
        return self.call("limited", self.of(node.base), sequence(entries), literal(self.is_result))

    def _union(self, node: Union) -> str:
        inner = not_null(node)
        if inner is not node:
            null_text = not self.is_result and str not in json_classes(inner)
            return self.call("optional", self.of(inner), literal(null_text))
        from opfold.compiler.codegen.unions import one_of

        return one_of(self, node)

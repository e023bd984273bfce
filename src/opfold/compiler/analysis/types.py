"""Annotations to the type tree."""

from opfold.compiler.analysis import Mistake, loaded, unsupported
from opfold.compiler.analysis.signature import SELF, peel, special_form, unset_value
from opfold.compiler.model import ANY, BOOL, FLOAT, INT, NONE, STR, RecursiveRef, Scalar, Type, Union, union_of
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from opfold.compiler.analysis.signature import AnnotationScope
    from opfold.compiler.model import Detail
    from opfold.definition import Definition

_PLAIN = {str: STR, int: INT, float: FLOAT, bool: BOOL, type(None): NONE, object: ANY, bytes: Scalar("bytes")}
_STANDARD = (
    ("pathlib", "Path", Scalar("path")),
    ("typing", "Any", ANY),
    ("typing", "NoReturn", NONE),
    ("typing", "Never", NONE),
    ("typing", "LiteralString", STR),
    ("datetime", "date", Scalar("date")),
    ("datetime", "datetime", Scalar("datetime")),
    ("datetime", "time", Scalar("time")),
    ("datetime", "timedelta", Scalar("timedelta")),
    ("decimal", "Decimal", Scalar("decimal")),
    ("uuid", "UUID", Scalar("uuid")),
)
_DEPTH = 40  # of the types under way at once


class TypeReader:
    """Reads the types of one operation, in one direction."""

    def __init__(
        self, converters: "Mapping[Any, Definition]", *, is_result: bool = False, detail: "Detail" = "run"
    ) -> None:
        self.converters = converters
        self.is_result = is_result
        self.detail = detail
        self.in_pydantic = False  # inside a model, which runs its own validators
        self.strips_text = False  # inside a model that strips its strings
        self.restriction: object = None  # that of the marker on the field being read
        self.arguments: dict[object, Type] = {}  # one node for each distinct argument of a generic type
        self._done: dict[object, Type] = {}
        self._failed: dict[object, Mistake] = {}
        self._open: dict[tuple[Any, ...], list[RecursiveRef]] = {}  # the types under way, and the links to each
        self._later: dict[tuple[Any, ...], tuple[RecursiveRef, Callable[[], Type]]] = {}
        self._alive: list[object] = []  # keeps the ids in those keys from being reused

    def without(self, converter: "Definition") -> "TypeReader":
        """A reader for a converter's wire type, which may be the converted class itself, read in the usual way."""
        others = {cls: each for cls, each in self.converters.items() if each is not converter}
        return TypeReader(others, is_result=self.is_result, detail=self.detail)

    def read(self, annotation: "Any", scope: "AnnotationScope", extra: "Sequence[Any]" = ()) -> Type:
        """`extra` is metadata from outside the annotation."""
        bare, metadata, inner = peel(annotation, scope, aliases=False)
        if not isinstance(bare, type) and not self._is_converted(bare):
            bare, more, inner = peel(bare, inner)
            metadata[:0] = more
        return self._constrained(bare, inner, [*metadata, *extra]) if metadata or extra else self._bare(bare, inner)

    def _constrained(self, bare: "Any", scope: "AnnotationScope", metadata: "list[Any]") -> Type:
        import opfold.compiler.analysis.constraints as constraints

        return constraints.constrained(self, lambda: self._bare(bare, scope), bare, metadata)

    def _is_converted(self, annotation: "Any") -> bool:
        return any(annotation is cls for cls in self.converters)

    def _bare(self, annotation: "Any", scope: "AnnotationScope") -> Type:
        if self.converters and self._is_converted(annotation):
            from opfold.compiler.analysis.composites import converted

            return converted(self, self.converters[annotation], scope)
        if type(annotation) is type and annotation in _PLAIN:
            return _PLAIN[annotation]
        for module, name, scalar in _STANDARD:
            if annotation is loaded(module, name):
                return scalar
        if type(annotation).__name__ == "TypeVar":
            return scope.variables.get(annotation) or self._unfilled(annotation, scope)
        if annotation is loaded("typing", "Self") and SELF in scope.locals:
            cls = scope.locals[SELF]
            return self.read(cls[cls.__parameters__] if getattr(cls, "__parameters__", ()) else cls, scope)
        if special_form(annotation) == "Union":
            members = [each for each in annotation.__args__ if unset_value(each) is ABSENT]
            return self.structure(annotation, scope, lambda: union_of([self.read(each, scope) for each in members]))
        from opfold.compiler.analysis.composites import composite

        return composite(self, annotation, scope)

    def _unfilled(self, variable: "Any", scope: "AnnotationScope") -> Type:
        if hasattr(variable, "has_default") and variable.has_default():
            options = (variable.__default__,)
        else:
            options = variable.__constraints__ or (variable.__bound__ or object,)
        return self.structure(variable, scope, lambda: union_of([self.read(each, scope) for each in options]))

    def structure(self, annotation: "Any", scope: "AnnotationScope", build: "Callable[[], Type]") -> Type:
        """Build a union or a container, which an alias can make recursive."""
        # Counting open records makes a cycle that passes through a record close at that record.
        records = sum(key[0] == "record" for key in self._open)
        variables = tuple(map(id, scope.variables.values()))
        return self.once(("alias", id(annotation), id(scope.globals), variables, records), annotation, "Value", build)

    def once(self, key: "tuple[Any, ...]", annotation: "Any", name: str, build: "Callable[[], Type]") -> Type:
        """Build a type unless that is done or under way, in which case link to it."""
        key = (*key, self.in_pydantic)
        if key in self._done:
            return self._done[key]
        if key in self._failed:
            raise self._failed[key]
        if key in self._open:
            if not self._open[key]:
                self._open[key].append(RecursiveRef(name, []))
            return self._open[key][0]
        if len(self._open) > 2 * _DEPTH or len(self._alive) > 10_000:
            raise Mistake("unsupported-type", f"{name} is nested too deeply, or expands without end", "Simplify it.")
        self._alive.append(annotation)
        if key[0] == "record" and len(self._open) > _DEPTH:
            # Many records that mention each other, as in a syntax tree, would otherwise outgrow Python's stack.
            return self._later.setdefault(key, (RecursiveRef(name, []), build))[0]
        self._open[key] = []
        try:
            node = build()
        except Mistake as mistake:
            self._done.clear()  # some of these link to what has just failed
            self._failed[key] = Mistake(mistake.kind, mistake.cause, mistake.fix)
            raise
        finally:
            links = self._open.pop(key)
        for link in links:
            if link is node or (isinstance(node, Union) and link in node.members):
                raise unsupported(annotation, "is one of its own alternatives")
            link.holder.append(node)
        if key[0] == "record":
            self._done[key] = node
        if self._later and not self._open:
            self._catch_up()
        return node

    def _catch_up(self) -> None:
        """Build the records that `once` put off for lying too deep."""
        outer = self.in_pydantic
        self._open["catching up",] = []  # while anything is open, `once` does not call this again
        try:
            while self._later:
                (*key, self.in_pydantic), (link, build) = self._later.popitem()
                link.holder.append(self.once(tuple(key), None, link.name, build))
        finally:
            self.in_pydantic = outer
            del self._open["catching up",]

"""The differences between two types. Callers can cope when arguments widen, and when results narrow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from opfold.compiler.model import TEXT_KINDS
from opfold.tool.manifest import Alternative, Choice, Field, Items, Mapping, Operation, Record, Tuple, Type
from opfold.tool.manifest.limits import names_a_file, same, unmet
from opfold.tool.manifest.phrases import either, quoted

_RECURSIVE = "has a recursive type that changed"
_KINDS: dict[type, Type] = {str: "str", int: "int", float: "float"}
_CONTAINED = {("int", "float"), *((kind, "str") for kind in TEXT_KINDS if kind != "decimal")}
# A decimal is read from a number or from text, and is written as text.
_AS_ARGUMENTS = _CONTAINED | {("int", "decimal"), ("float", "decimal")}
_AS_RESULTS = _CONTAINED | {("decimal", "str")}


@dataclass(frozen=True)
class Difference:
    breaking: bool
    text: str
    path: str = ""
    surface: str | None = None  # the only one that it concerns
    origin: object = field(default_factory=object)  # the same by whichever path it is reached


def under(step: str, differences: list[Difference]) -> list[Difference]:
    return [replace(each, path=step + each.path) for each in differences]


def _breaks(differences: list[Difference]) -> bool:
    return any(each.breaking for each in differences)


def _values(operation: Operation, node: Type) -> list[Alternative]:
    """Its alternatives, with each single value as a choice of its own."""
    found: list[Alternative] = []
    for each, limits in operation.alternatives(node):
        if each in ("bool", "none"):
            each = Choice([True, False] if each == "bool" else [None])
        if isinstance(each, Choice):
            for value in each.values:
                names = {name: own for name, own in each.names.items() if same(own, value)}
                found.append((Choice([value], names), limits))
        else:
            found.append((each, limits))
    return found


def _merged(alternatives: list[Alternative]) -> list[Alternative]:
    values = [node.values[0] for node, _ in alternatives if isinstance(node, Choice)]
    others = [each for each in alternatives if not isinstance(each[0], Choice)]
    return [*others, (Choice(values), ())] if values else others


class Comparison:
    """Compares the arguments, or the results, of two versions of an operation."""

    def __init__(self, old: Operation, new: Operation, is_result: bool) -> None:
        self._old, self._new, self._is_result = old, new, is_result
        self._broken: set[tuple[int, int]] = set()
        self._compared: dict[tuple[int, int], list[Difference]] = {}

    def types(self, old: Type, new: Type) -> list[Difference]:
        return self._settled(lambda: self._types(old, new))

    def fields(self, old: list[Field], new: list[Field]) -> list[Difference]:
        return self._settled(lambda: list(self._fields(old, new)))

    def _settled(self, compare: Callable[[], list[Difference]]) -> list[Difference]:
        """A pair that recurs is taken to be compatible until it proves not to be, so go on until no more do."""
        while True:
            known, self._compared = len(self._broken), {}
            found = compare()
            if len(self._broken) == known:
                causes = [each for each in found if each.text != _RECURSIVE]
                return causes if _breaks(causes) else found

    def _types(self, old: Type, new: Type) -> list[Difference]:
        """Whatever is sent, by the old caller or by the new operation, must suit one of the receiver's alternatives."""
        olds, news = _values(self._old, old), _values(self._new, new)
        sent, taken = (news, olds) if self._is_result else (olds, news)
        found, homeless, used = [], [], set()
        for each in sent:
            options = []
            for index, other in enumerate(taken):
                if self._fits(each[0], other[0]):
                    differences = self._pair(*((other, each) if self._is_result else (each, other)))
                    options.append((_breaks(differences), len(differences), index, differences))
            if not options:
                homeless.append(each)
                continue
            *_, index, differences = min(options)
            found += differences
            if type(each[0]) is type(taken[index][0]) and (not isinstance(each[0], str) or each[0] == taken[index][0]):
                used.add(index)
        spare = [each for index, each in enumerate(taken) if index not in used]
        gained, lost = (homeless, spare) if self._is_result else (spare, homeless)
        was, now = either(self._old, _merged(lost)), either(self._new, _merged(gained))
        if was and now:
            found.append(Difference(bool(homeless), f"was {was}, and is now {now}"))
        elif was:
            found.append(Difference(bool(homeless), f"can no longer be {was}"))
        elif now:
            found.append(Difference(bool(homeless), f"can now be {now}"))
        return found

    def _fits(self, sent: Type, taken: Type) -> bool:
        """Whether it is the right kind of value, whatever lies inside it."""
        if taken == "any":
            return True
        if isinstance(sent, Choice):
            if isinstance(taken, Choice):
                return same(sent.values, taken.values)
            sent = _KINDS.get(type(sent.values[0]), sent)
        if isinstance(sent, str) and isinstance(taken, str):
            return sent == taken or (sent, taken) in (_AS_RESULTS if self._is_result else _AS_ARGUMENTS)
        if isinstance(sent, Tuple):
            return isinstance(taken, Items) or (isinstance(taken, Tuple) and len(sent.items) == len(taken.items))
        return type(sent) is type(taken)

    def _pair(self, old: Alternative, new: Alternative) -> list[Difference]:
        tighter, looser = unmet(old, new), unmet(new, old)
        found = [Difference(not self._is_result, f"is now limited to {each.text}") for each in tighter]
        moved = {each.rule for each in tighter} if not self._is_result else set()
        found += [
            Difference(self._is_result, f"is no longer limited to {each.text}")
            for each in looser
            if each.rule not in moved
        ]
        if not self._is_result and names_a_file(new) and not names_a_file(old):
            found.append(Difference(True, "now names a file, which must lie inside a server's --root", surface="mcp"))
        if isinstance(old[0], Choice):
            return found + self._names(old[0], new[0])
        return found + self._inside(old[0], new[0])

    def _names(self, old: Choice, new: Type) -> list[Difference]:
        """An enum's value may be sent by name."""
        if new == "any" or (new == "str" and isinstance(old.values[0], str)):
            return []
        kept = {name.casefold() for name in new.names} if isinstance(new, Choice) else set()
        if kept:
            kept.add(str(old.values[0]).casefold())
        return [
            Difference(True, f"no longer takes the name {name} for {quoted(value)}")
            for name, value in old.names.items()
            if name.casefold() not in kept and name != value
        ]

    def _inside(self, old: Type, new: Type) -> list[Difference]:
        if isinstance(old, str) or isinstance(new, str | Choice):
            return []
        key = (id(old), id(new))
        if key not in self._compared:
            self._compared[key] = [Difference(True, _RECURSIVE)] if key in self._broken else []
            # One path to each difference is enough, and types that mention each other have very many.
            unique: dict[object, Difference] = {}
            for each in self._parts(old, new):
                unique.setdefault(each.origin, each)
            self._compared[key] = list(unique.values())
            if _breaks(self._compared[key]):
                self._broken.add(key)
        return self._compared[key]

    def _parts(self, old: Type, new: Type) -> Iterator[Difference]:
        match old, new:
            case Record(), Record():
                yield from self._fields(old.fields, new.fields)
            case Mapping(), Mapping():
                yield from under("{key}", self._types(old.key, new.key))
                yield from under("{}", self._types(old.value, new.value))
            case Items(), Items():
                yield from under("[]", self._types(old.item, new.item))
            case Items() | Tuple(), Items() | Tuple():
                size = next(len(each.items) for each in (old, new) if isinstance(each, Tuple))
                olds, news = ([each.item] * size if isinstance(each, Items) else each.items for each in (old, new))
                for index, pair in enumerate(zip(olds, news, strict=True)):
                    yield from under(f"[{index}]", self._types(*pair))

    def _fields(self, old: list[Field], new: list[Field]) -> Iterator[Difference]:
        olds, news = ({each.name: each for each in fields} for fields in (old, new))
        for name, before in olds.items():
            if name not in news:
                yield Difference(True, "was removed", f".{name}")
            else:
                yield from under(f".{name}", self._field(before, news[name]))
        for name, after in news.items():
            if name not in olds:
                needed = after.required and not self._is_result
                yield Difference(needed, "was added, and is required" if needed else "was added", f".{name}")

    def _field(self, old: Field, new: Field) -> list[Difference]:
        found = self._types(old.type, new.type)
        if old.required != new.required:
            texts = (
                ("may now be absent", "is now always there")
                if self._is_result
                else ("is now optional", "is now required")
            )
            found.append(Difference(new.required != self._is_result, texts[new.required]))
        if old.help != new.help:
            found.append(Difference(False, "has a new description"))
        if self._is_result:
            return found
        if not old.required and not new.required:
            found += self._default(old, new)
        # One token means the same to "several" as to "value".
        if old.action != new.action and (old.action, new.action) != ("value", "several") and not _breaks(found):
            found.append(Difference(True, "is written differently on the command line", surface="cli"))
        # Flags are compared elsewhere, and a positional's name is typed only before a dot.
        is_typed = old.cli_name and not old.flags and (old.action == "record" or not old.positional)
        if is_typed and old.cli_name != new.cli_name:
            found.append(Difference(True, f"was spelled {old.cli_name}, and is now {new.cli_name}", surface="cli"))
        return found

    def _default(self, old: Field, new: Field) -> list[Difference]:
        if not same(old.default, new.default):
            was, now = ("no published value" if each.default is None else quoted(each.default) for each in (old, new))
            return [Difference(True, f"defaulted to {was}, and now defaults to {now}")]
        before, after = (
            any(node in ("none", "any") for node, _ in operation.alternatives(each.type))
            for operation, each in ((self._old, old), (self._new, new))
        )
        if after and not before and new.default is not None:
            return [Difference(True, "no longer reads null as its default")]
        return []

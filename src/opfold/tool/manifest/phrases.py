"""A manifest's types and values in words."""

from typing import Any

from opfold.compiler.model import Scalar
from opfold.compiler.tables.phrases import expectation
from opfold.convert.jsontext import dumps
from opfold.tool.manifest import Alternative, Choice, Items, Mapping, Operation, Tuple, Type


def quoted(value: Any) -> str:
    return dumps(value).decode()


def type_phrase(operation: Operation, node: Type, depth: int = 0) -> str:
    return either(operation, operation.alternatives(node), depth)


def either(operation: Operation, alternatives: list[Alternative], depth: int = 0) -> str:
    phrases = []
    for node, limits in alternatives:
        said = f" ({', '.join(limit.text for limit in limits)})" if limits else ""
        phrases.append(_phrase(operation, node, depth) + said)
    return " or ".join(dict.fromkeys(phrases))


def _phrase(operation: Operation, node: Type, depth: int) -> str:
    def inner(part: Type) -> str:
        return type_phrase(operation, part, depth + 1) if depth < 2 else "..."

    match node:
        case str():
            return expectation(Scalar(node))
        case Choice():
            values = ", ".join(map(quoted, node.values))
            return f"one of {values}" if len(node.values) > 1 else values
        case Items():
            return f"a list of [{inner(node.item)}]"
        case Tuple():
            return f"[{', '.join(map(inner, node.items))}]"
        case Mapping():
            return f"an object of {{{inner(node.key)}: {inner(node.value)}}}"
    return "an object"

"""Which records a schema writes once, under `$defs`."""

from opfold.compiler.model import (
    Choice,
    Custom,
    Items,
    Limited,
    Mapping,
    Record,
    RecursiveRef,
    Scalar,
    Tuple,
    Type,
    Union,
    core,
)

INLINE_BYTES = 5000  # a schema up to about this size has no `$ref` but for recursion, since some clients follow none
_NODE_BYTES = 20  # about the size of {"type":"string"}


class Reuse:
    """A survey of one schema's records. It visits each once, however often the schema would repeat it."""

    def __init__(self) -> None:
        self.recursive: set[Type] = set()
        self._sizes: dict[Record, int] = {}
        self._repeated: set[Record] = set()
        self._is_large = False

    def is_shared(self, record: Record) -> bool:
        """Whether it appears several times in a large schema. Ask about the outermost record first."""
        if record not in self._sizes:
            self._is_large |= self._size(record) > INLINE_BYTES
        return self._is_large and record in self._repeated

    def _size(self, node: Type) -> int:
        """Roughly the bytes of its schema, with every record written out."""
        if isinstance(node, Scalar):
            return _NODE_BYTES
        if isinstance(node, Record):
            if node in self._sizes:
                self._repeated.add(node)
            else:
                size = 3 * _NODE_BYTES
                for field in node.arguments:
                    size += 2 * len(field.key) + len(field.help) + self._size(field.type)
                self._sizes[node] = size
            return self._sizes[node]
        if isinstance(node, RecursiveRef):
            self.recursive.add(node.holder[0])
        values = len(repr(node.values)) if isinstance(node, Choice) else 0
        return _NODE_BYTES + values + sum(map(self._size, _parts(node)))


def _parts(node: Type) -> tuple[Type, ...]:
    if isinstance(node, Items):
        return (node.item,)
    if isinstance(node, Tuple):
        return node.items * 2  # as `prefixItems`, and as `items`
    if isinstance(node, Mapping):
        return node.key, node.value
    if isinstance(node, Union):
        lists = [each for each in node.members if isinstance(core(each), (Items, Tuple))]
        return (*node.members, *lists) if len(lists) > 1 else node.members  # again as the `items` of the whole
    if isinstance(node, Limited):
        return (node.base,)
    return (node.published or node.wire,) if isinstance(node, Custom) and node.schema is None else ()

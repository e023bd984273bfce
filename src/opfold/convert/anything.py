"""Converters for `Any` and for a result with no annotation."""

from __future__ import annotations

import sys

from opfold.convert import ABSENT, values
from opfold.convert.containers import decoded, dict_of, from_list, from_object, in_order, keeping, key_text, list_of
from opfold.convert.problems import expected
from opfold.convert.scalars import Undecodable, from_float, from_int, from_str, to_str

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from opfold.convert import Converter

    Declared = Callable[[type], Converter | None]  # for a record that must be encoded by its annotations

_PLAIN = frozenset((str, int, bool, type(None)))
_MAX_CLASSES = 512  # remembered at once; some database drivers make a class for each query
_STANDARD: tuple[tuple[str, str, Converter], ...] = (
    ("builtins", "str", from_str),
    ("builtins", "float", from_float),
    ("builtins", "bytes", values.from_bytes),
    ("builtins", "bytearray", values.from_bytes),
    ("datetime", "datetime", values.from_datetime),
    ("datetime", "date", values.from_date),
    ("datetime", "time", values.from_time),
    ("datetime", "timedelta", values.from_timedelta),
    ("decimal", "Decimal", values.from_decimal),
    *(("ipaddress", name, str) for name in ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network")),
    ("pathlib", "PurePath", values.from_path),
    ("uuid", "UUID", values.from_uuid),
)


def to_any(value: Any) -> Any:
    if type(value) is list:
        return _to_items(value)
    if type(value) is dict:
        return _to_entries(value)
    if value is ABSENT:
        raise expected("any value", value)
    if isinstance(value, float):
        return from_float(value)
    return to_str(value) if type(value) is Undecodable else value


def as_sent(value: Any) -> Any:
    """For a validator of a whole record: the value as it was sent, except that JSON text is read."""
    return to_any(decoded(value, "an object"))


def any_result(registered: Mapping[type, Converter], declared: Declared | None = None) -> Converter:
    """The converter of a result that goes by each value's class. `registered` is first read at the first value."""
    return _Encoder(registered, declared).convert


class _Encoder:
    def __init__(self, registered: Mapping[type, Converter], declared: Declared | None) -> None:
        self._registered = registered
        self._declared = declared
        self._records: dict[type, Converter | None] = {}
        by_class: dict[type, Converter] = {}
        plain: set[type] = set()  # the classes whose values are JSON data as they are
        kept: set[type] = set()  # those, and float

        def convert(value: Any) -> Any:
            cls = type(value)
            if cls in plain:
                return value
            found = by_class.get(cls)
            if found is None:
                if cls in _PLAIN and self._authors(cls) is None:
                    plain.add(cls)
                    kept.add(cls)
                    return value
                if len(by_class) >= _MAX_CLASSES:
                    by_class.clear()
                    self._records.clear()
                found = by_class[cls] = self._choose(cls)
                if cls is float and found is from_float:
                    kept.add(cls)
            return found(value)

        self.convert = keeping(convert, kept)
        self._items = list_of(from_list, convert)
        self._entries = dict_of(from_object, key_text(convert), convert)

    def _authors(self, cls: type) -> Converter | None:
        """The converter of the nearest base that has one, or else that of a record whose annotations name one."""
        unlike = _false_base(cls)
        bases = [base for base in self._registered if base is not unlike and issubclass(cls, base)]
        ranks = {base: rank for rank, base in enumerate(cls.__mro__)}
        if bases:
            return self._registered[min(bases, key=lambda base: ranks.get(base, len(ranks)))]
        if self._declared is None or not (hasattr(cls, "__pydantic_fields__") or _fields(cls)):
            return None
        if cls not in self._records:
            self._records[cls] = self._declared(cls)
        return self._records[cls]

    def _choose(self, cls: Any) -> Converter:
        if values.is_missing_class(cls):
            return lambda value: None
        if (authors := self._authors(cls)) is not None:
            return authors
        if cls is list or cls is tuple:
            return self._items
        if cls is dict:
            return self._entries
        if issubclass(cls, (set, frozenset)):
            return lambda value: in_order(self._items(value))
        if _is_a(cls, "enum", "Enum"):
            return lambda value: self.convert(value.value) if type(value.value) in (*_PLAIN, float) else value.name
        for module, name, convert in _STANDARD:
            if _is_a(cls, module, name):
                return convert
        return self._choose_other(cls)

    def _choose_other(self, cls: Any) -> Converter:
        from opfold.convert import libraries
        from opfold.convert.content import Block, Content, Reply, from_content
        from opfold.convert.sdk import is_sdk_content

        if issubclass(cls, Content) or is_sdk_content(cls):
            return lambda value: self.convert(from_content(value))
        if cls is Block:
            return lambda block: block
        if cls is Reply:  # its structured content is any value of the author's
            return lambda reply: Reply(self._entries(reply) | {"content": reply["content"]})
        if hasattr(cls, "__pydantic_serializer__"):
            from opfold.convert.models import dumped, model_data

            if not hasattr(cls, "__pydantic_decorators__"):  # no model, but a value such as a URL or a secret
                return lambda value: dumped(cls.__pydantic_serializer__, value)
            return lambda value: self.convert(model_data(value, self._is_ours))
        if (fields := _fields(cls)) is not None:
            return self._record(cls, fields)
        if libraries.is_row(cls):
            return self._entries
        if libraries.is_numpy(cls):
            return lambda value: self.convert(libraries.numpy_value(value))
        if libraries.is_labelled(cls):
            return lambda value: self._entries(libraries.labelled_entries(value))
        if hasattr(cls, "keys") and hasattr(cls, "__getitem__"):
            return lambda value: self._entries({key: value[key] for key in value.keys()})  # noqa: SIM118 - not a dict
        if hasattr(cls, "__len__") and hasattr(cls, "__iter__"):
            return self._items
        return from_int if hasattr(cls, "__index__") else _refuse

    def _record(self, cls: type, fields: list[tuple[str, str]]) -> Converter:
        config = getattr(cls, "__struct_config__", None)
        tag = {} if config is None or config.tag is None else {config.tag_field: config.tag}
        unset = getattr(sys.modules.get("msgspec"), "UNSET", ABSENT)
        return lambda value: self._entries(
            tag | {key: item for key, name in fields if (item := getattr(value, name)) is not unset}
        )

    def _is_ours(self, value: Any) -> bool:
        """Whether a model's field holds, at any depth, what pydantic would write wrongly."""
        cls = type(value)
        if (self._registered or self._declared) and self._authors(cls) is not None:
            return True
        if cls in _PLAIN or cls is float:
            return False
        return values.is_missing_class(cls) or any(map(self._is_ours, _parts(value)))


def _false_base(cls: type) -> object:
    """To a reader, a bool is no int and a datetime is no date."""
    if cls is bool:
        return int
    return sys.modules["datetime"].date if _is_a(cls, "datetime", "datetime") else None


def _parts(value: Any) -> Iterable[Any]:
    if hasattr(type(value), "__pydantic_fields__"):
        from opfold.convert.models import model_fields

        return [held for _, held in model_fields(value).values()]
    if (fields := _fields(type(value))) is not None:
        return [getattr(value, name) for _, name in fields]
    if _is_a(type(value), "collections.abc", "Mapping"):
        return [*value, *value.values()]
    is_container = isinstance(value, (list, tuple, set, frozenset)) or _is_a(type(value), "collections", "deque")
    return list(value) if is_container else ()


def _refuse(value: Any) -> Any:
    raise expected("a value that JSON can hold", value)


def _is_a(cls: type, module: str, name: str) -> bool:
    # A module that nobody imported has no subclasses.
    return issubclass(cls, getattr(sys.modules.get(module), name, ()))


def _fields(cls: Any) -> list[tuple[str, str]] | None:
    if hasattr(cls, "__dataclass_fields__"):
        import dataclasses

        return [(field.name, field.name) for field in dataclasses.fields(cls)]
    if hasattr(cls, "__attrs_attrs__"):
        return [(field.alias, field.name) for field in cls.__attrs_attrs__]
    if hasattr(cls, "__struct_fields__"):
        return list(zip(cls.__struct_encode_fields__, cls.__struct_fields__, strict=True))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return [(name, name) for name in cls._fields]
    return None


_to_items = list_of(from_list, to_any)
_to_entries = dict_of(from_object, to_any, to_any)
from_any = any_result({})

"""The same records for the peers that take a TypedDict but no dataclass."""

from typing import TypedDict


class Item(TypedDict):
    id: int
    name: str
    price: float
    active: bool


class Batch(TypedDict):
    items: list[Item]

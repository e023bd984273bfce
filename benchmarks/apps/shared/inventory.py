"""The record of four fields that the table and record rows carry."""

from dataclasses import dataclass


@dataclass
class Item:
    id: int
    name: str
    price: float
    active: bool


@dataclass
class Batch:
    items: list[Item]


def stock(count: int) -> list[Item]:
    return [Item(n, f"item-{n}", n + 0.25, n % 2 == 0) for n in range(count)]

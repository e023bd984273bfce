"""The app whose generated code is kept beside it."""

import enum
from dataclasses import dataclass, field
from typing import Annotated

from annotated_types import Gt

from opfold import App, Env

app = App("shop")


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Item:
    name: str
    count: Annotated[int, Gt(0)] = 1
    sizes: set[Size] = field(default_factory=set)


@app.operation("math.add")
def add(x: int, y: float = 0.5) -> float:
    return x + y


@app.operation("order.place")
def place(items: list[Item], *, note: int | str | None = None, key: Annotated[str, Env("SHOP_KEY")]) -> Item:
    return items[0]

"""Has something of everything that a manifest holds. manifest-1.json was saved from it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

from annotated_types import Ge, Le, Predicate

from opfold import App, Env, Image, Option

app = App("sample", version="1.2", description="Keeps notes: 覚え書き.")
print("a banner")


class Level(Enum):
    LOW = 1
    HIGH = 2


@dataclass
class Note:
    text: Annotated[str, Predicate(str.isprintable)]
    replies: list[Note]


class Saved(TypedDict):
    at: tuple[int, str]
    cost: NotRequired[Decimal | None]


@app.operation("note.add", aliases=["add"], confirm="Save?", timeout=5, scopes=["write"], destructive=False)
def add(
    note: Note,
    token: Annotated[str, Env("SAMPLE_TOKEN", "The token.")],
    level: Annotated[Level, Option("-l")] = Level.LOW,
    region: Annotated[str, Option(env="SAMPLE_REGION", header="Region")] = "eu",
    owner: str = os.environ.get("SAMPLE_OWNER", "nobody"),
    folder: Path = Path.cwd(),  # noqa: B008
    tags: frozenset[str] = frozenset({"b", "a", "é"}),
    weights: dict[str, Annotated[float, Ge(0.1)]] | None = None,
    ratio: float = 0.3,
    due: Annotated[date, Ge(date(2020, 1, 1))] | None = None,
    keep: Annotated[timedelta, Le(timedelta(days=1))] | None = None,
) -> Saved:
    """Save a note.

    It is kept for a while.

    Args:
        note: What to save.
    """


@app.operation(hidden=True, formatter=str)
def debug(): ...


@app.operation(cli=False, input_schema={"type": "object", "properties": {"scale": {"type": "number", "maximum": 1.5}}})
def draw(scale: float = 1) -> Image: ...


@app.resource("notes://{id}", mime_type="text/markdown")
def note(id: int) -> str: ...


@app.prompt
def review(topic: str) -> str: ...

"""An app with something of everything that a person sees."""

import enum
import sys
import time
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from opfold import App, Context, Env, Image, OperationError, Option

app = App("shop", version="2.1.0", description="Keep a small shop's stock and orders, from a shell or an MCP client.")

AWKWARD = (
    "two words",
    "it's",
    "'quoted'",
    'say "hi"',
    "$(touch pwned)",
    "`touch pwned`",
    "a:b",
    "g*",
    "日本語",
    "b\\s!x",
)


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"
    GREY = "grey"


@dataclass
class Address:
    city: Annotated[str, "Where the parcel goes."]
    zone: Literal["near", "far"] = "near"


@dataclass
class Owner:
    name: str
    address: Address
    vip: bool = False


@dataclass
class Item:
    id: int
    name: str
    price: float
    tags: list[str] = field(default_factory=list)
    note: str | None = None


@app.operation("item.add", aliases=["new"])
def add(
    name: str,
    colour: Colour,
    *,
    count: Annotated[int, Ge(1), Le(99), Option("-n")] = 1,
    trim: Annotated[Colour, Option("-t")] = Colour.GREY,
    tags: list[Literal["sale", "fragile"]] | None = None,
    labels: dict[str, int] | None = None,
    owner: Owner | None = None,
    photo: Path | None = None,
    due: date | None = None,
    notify: bool = True,
    dry_run: Annotated[bool, Option("-d")] = False,
    region: Annotated[str, Option(env="SHOP_REGION")] = "eu",
    token: Annotated[str, Env("SHOP_TOKEN")] = "",
) -> str:
    """Add an item to the stock.

    The item is on sale at once, unless this is a dry run, and whoever
    follows the shop hears of it.

    Examples:
        shop item add teapot red --count 3

    Args:
        name: What the label says.
        colour: Its main colour.
        count: How many arrived.
        trim: The colour of its rim — if it has one.
        notify: Tell the followers.
        dry_run: 在庫を変更せずに、何が起こるかだけを表示します。確認のために使ってください。
        region: Which warehouse.
        token: The shop's API token.
    """
    return name


@app.operation("item.list")
def items() -> list[Item]:
    """List the stock."""
    return [
        Item(1, "teapot", 24.5, ["sale"], "Holds six cups and pours without a drip, whatever the angle."),
        Item(20, "急須と湯呑み", 120.0, ["fragile", "sale"], "常滑焼の急須です。お茶の香りを引き立てます。"),
        Item(300, "🍵 matcha", 8.25),
    ]


@app.operation("item.import")
def import_items(kind: Literal["csv", "json"], files: list[Path]) -> int:
    """Read items from files: $(touch pwned) `touch pwned` 100%d [a\\b] 'it' "is"."""
    return len(files)


@app.operation("item.delete", confirm="Delete {name}?")
def delete(name: str) -> str:
    """Delete an item for good."""
    return f"deleted {name}"


@app.operation("item.purge", confirm="Purge?")
async def purge() -> str:
    """Delete every item."""
    return "purged"


@app.operation
def pick(choice: Literal[AWKWARD], *, also: Literal[AWKWARD] = "a:b", offset: Literal[-1, 1] = 1) -> str:
    """Print a choice."""
    return choice


@app.operation("debug.dump", hidden=True)
def dump(*, depth: Literal["all"] = "all") -> str:
    return "dumped"


@app.operation
def echo(value: dict[str, Any]) -> Any:
    """Print the value under the key v."""
    return value["v"]


@app.operation
def fail(message: str) -> None:
    """Fail."""
    raise OperationError(message, hint=message)


@app.operation
def logo() -> Image:
    """Print the logo."""
    return Image(b"\x89PNG\x1b[2J", "image/png")


@app.operation
def restock(context: Context, *, message: str = "counting", total: float | None = 4, then: str = "") -> str:
    """Count the shelves."""
    context.progress(2, total or None, message)
    print("[/shelf] :smile: " + "wide " * 30)
    print("[/half]", end="", flush=True)
    print()
    context.log("a note")
    if then == "wait":
        sys.stdin.readline()
    if then == "sleep":
        time.sleep(60)
    if then == "ask":
        return context.ask("Who counted?")
    if then == "fail":
        raise OperationError("A shelf fell.")
    if then == "nan":
        context.progress(float("nan"), float("inf"))
    return "counted"


@dataclass
class Order:
    count: Annotated[int, Ge(1)]
    due: date
    colour: Colour = Colour.RED
    wrap: Annotated[bool, "Gift wrap"] = True


@app.operation
def ask(
    kind: Literal["text", "number", "flag", "colours", "order"], context: Context, *, message: str = "Well?"
) -> str:
    """Ask a question."""
    types = {"text": str, "number": int, "flag": bool, "colours": list[Colour], "order": Order}
    return f"got {context.ask(message, types[kind])!r}"

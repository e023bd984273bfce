from inventory_dicts import Batch, Item
from tools import app

main = app.stdio


@app.tool
async def async_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y


@app.tool
def reverse(items: list[Item]) -> Batch:
    """Reverse the items."""
    return Batch(items=items[::-1])


@app.tool
def reverse_list(items: list[Item]) -> list[Item]:
    """Reverse the items."""
    return items[::-1]


@app.tool
def echo(text: str) -> str:
    """Return the text."""
    return text

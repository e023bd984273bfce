from typing import Annotated

from inventory import Batch, Item
from mcp.server.mcpserver import Resolve
from orders import Order, Receipt, receipt
from services import Adder
from tools import app

main = app.run


@app.tool()
async def async_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y


async def make_adder() -> Adder:
    return Adder()


@app.tool()
def service_add(x: int, y: int, adder: Annotated[Adder, Resolve(make_adder)]) -> int:
    """Add two integers."""
    return adder.add(x, y)


@app.tool()
def place(order: Order) -> Receipt:
    """Place an order."""
    return receipt(order)


@app.tool()
def reverse(items: list[Item]) -> Batch:
    """Reverse the items."""
    return Batch(items=items[::-1])


@app.tool()
def reverse_list(items: list[Item]) -> list[Item]:
    """Reverse the items."""
    return items[::-1]


@app.tool(structured_output=False)  # send the text once, as the others do
def echo(text: str) -> str:
    """Return the text."""
    return text


async def invoke(arguments):
    return (await app.call_tool("math_add", arguments)).structured_content["result"]

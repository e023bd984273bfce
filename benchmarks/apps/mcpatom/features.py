from inventory_dicts import Batch, Item
from tools import app

main = app.serve_stdio


@app.tool
def reverse(items: list[Item]) -> Batch:
    """Reverse the items."""
    return Batch(items=items[::-1])


@app.tool
def echo(text: str) -> str:
    """Return the text."""
    return text


def invoke(arguments):
    request = {"id": 1, "method": "tools/call", "params": {"name": "math_add", "arguments": arguments}}
    return int(app.handle_message(request)["result"]["content"][0]["text"])

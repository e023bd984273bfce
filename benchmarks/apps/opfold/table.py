from inventory import Item, stock

from opfold import App

app = App("table", version="1.0.0")
main = app.run


@app.operation
def items(count: int) -> list[Item]:
    """List the stock."""
    return stock(count)

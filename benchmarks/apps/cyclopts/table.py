from cyclopts import App
from inventory import stock
from output import print_json, print_rich_table

main = App(name="table")


@main.command
def items(count: int, /, *, json: bool = False):
    """List the stock."""
    (print_json if json else print_rich_table)(stock(count))

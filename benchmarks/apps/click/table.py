import click
from inventory import stock
from output import print_columns, print_json


@click.group()
def main():
    pass


@main.command()
@click.argument("count", type=int)
@click.option("--json", is_flag=True)
def items(count, json):
    """List the stock."""
    (print_json if json else print_columns)(stock(count))

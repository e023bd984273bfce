from functools import cache
from typing import Annotated

import typer

main, math, weather = typer.Typer(), typer.Typer(), typer.Typer()
main.add_typer(math, name="math", help="Arithmetic.")
main.add_typer(weather, name="weather", help="Forecasts.")


@math.command()
def add(x: int, y: int):
    """Add two integers."""
    print(x + y)


@weather.command()
def preview(city: Annotated[str, typer.Option()], days: int = 3):
    """Return a pretend forecast."""
    print(f"{city}: mild for {days} days")


@cache
def command():
    """Calling the app itself would build its command tree again on each call."""
    return typer.main.get_command(main)


def call(argv):
    return command()(argv, "calc", standalone_mode=False)

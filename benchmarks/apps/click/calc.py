import click


@click.group()
def main():
    pass


@main.group()
def math():
    """Arithmetic."""


@math.command()
@click.argument("x", type=int)
@click.argument("y", type=int)
def add(x, y):
    """Add two integers."""
    print(x + y)


@main.group()
def weather():
    """Forecasts."""


@weather.command()
@click.option("--city", required=True)
@click.option("--days", default=3)
def preview(city, days):
    """Return a pretend forecast."""
    print(f"{city}: mild for {days} days")


def call(argv):
    return main(argv, "calc", standalone_mode=False)

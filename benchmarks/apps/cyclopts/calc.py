from cyclopts import App

main = App(name="calc")
math = main.command(App(name="math", help="Arithmetic."))
weather = main.command(App(name="weather", help="Forecasts."))


@math.command
def add(x: int, y: int, /):
    """Add two integers."""
    print(x + y)


@weather.command
def preview(*, city: str, days: int = 3):
    """Return a pretend forecast."""
    print(f"{city}: mild for {days} days")


def call(argv):
    return main(argv, result_action="return_value")

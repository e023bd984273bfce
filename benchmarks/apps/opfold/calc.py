from opfold import App

app = App("calc", version="1.0.0")
main, call = app.run, app.main


@app.operation("math.add")
def add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y


@app.operation("weather.preview")
def preview(*, city: str, days: int = 3) -> str:
    """Return a pretend forecast."""
    return f"{city}: mild for {days} days"

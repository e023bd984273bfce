from opfold import App

app = App("tools", version="1.0.0")
main = app.run


@app.operation
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

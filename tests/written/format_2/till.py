from opfold import App

app = App("till", version="1.0")


@app.operation
def add(x: int, y: int = 2) -> int:
    """Add two numbers."""
    return x + y

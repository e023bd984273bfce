from mcpatom import Server

app = Server("tools")
main = app.serve_stdio


@app.tool
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

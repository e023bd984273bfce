from zeromcp import McpServer

app = McpServer("tools")
main = app.stdio


@app.tool
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

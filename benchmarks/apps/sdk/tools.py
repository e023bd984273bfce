from mcp.server import MCPServer

app = MCPServer("tools", log_level="WARNING")  # no log line for each request
main = app.run


@app.tool()
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

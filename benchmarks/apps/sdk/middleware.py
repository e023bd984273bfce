from mcp.server import MCPServer

seen = []


async def record(context, call_next):
    if context.method == "tools/call":
        seen.append(context.params["arguments"])
    return await call_next(context)


app = MCPServer("middleware", log_level="WARNING", middleware=[record])
main = app.run


@app.tool()
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    seen.pop()  # fails unless the middleware ran
    return x + y

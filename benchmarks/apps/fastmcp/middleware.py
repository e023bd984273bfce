from fastmcp import FastMCP
from fastmcp.server.middleware import Middleware

seen = []


class Record(Middleware):
    async def on_call_tool(self, context, call_next):
        seen.append(context.message.arguments)
        return await call_next(context)


app = FastMCP("middleware", middleware=[Record()])


def main():
    app.run(show_banner=False, log_level="WARNING")


@app.tool
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    seen.pop()  # fails unless the middleware ran
    return x + y

from fastmcp import FastMCP

app = FastMCP("tools")


def main():
    app.run(show_banner=False, log_level="WARNING")


@app.tool
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

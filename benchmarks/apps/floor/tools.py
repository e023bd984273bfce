import rpc

main = rpc.serve


@rpc.tool
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    return x + y

import rpc

main = rpc.serve
seen = []


def add(x, y):
    seen.pop()
    return x + y


@rpc.tool
def math_add(**arguments):
    seen.append(arguments)
    return add(**arguments)

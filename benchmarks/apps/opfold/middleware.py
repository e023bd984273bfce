from opfold import App, Call

app = App("middleware", version="1.0.0")
main = app.run
seen = []


@app.middleware
def record(call: Call):
    seen.append(call.arguments)
    yield


@app.operation
def math_add(x: int, y: int) -> int:
    """Add two integers."""
    seen.pop()  # fails unless the middleware ran
    return x + y

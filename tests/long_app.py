"""The app behind the tests of calls that outlive their request. Its effects go to a file that all processes share."""

import os
import time
from collections.abc import Iterator

from opfold import App, Context, Inject, OperationError, ProtocolError, Unavailable

app = App("long")


def note(effect):
    with open(os.environ["EFFECTS"], "a") as file:
        file.write(effect + "\n")


class Unit: ...


@app.service
def unit() -> Iterator[Unit]:
    try:
        yield Unit()
    except Exception:
        note("rolled back")
        raise
    note("committed")


@app.operation
def pid() -> int:
    return os.getpid()


@app.operation
def order(items: list[str], context: Context, unit: Inject[Unit]) -> str:
    note(f"ordered {items.pop()}")
    first = context.ask("Message?")
    context.progress(1, 2)
    return f"{first} {context.ask('Note?')}"


@app.operation
def stubborn(context: Context, unit: Inject[Unit]) -> str:
    try:
        return context.ask("Name?")
    except OperationError:
        return "nobody"


@app.operation
def late(context: Context, unit: Inject[Unit]) -> str:
    time.sleep(0.1)
    return context.ask("Name?")


@app.operation(parallel=True)
def greet(context: Context) -> str:
    return f"Hello, {context.ask('Name?', key='name')}"


@app.operation
async def both(context: Context) -> list[str]:
    import asyncio

    return list(await asyncio.gather(context.ask_async("One?"), context.ask_async("Two?")))


@app.operation(timeout=0.05)
def hurried(context: Context) -> str:
    return context.ask("Quick?")


@app.operation
def linger(context: Context) -> None:
    note("lingering")
    try:
        while True:
            context.progress(0)
            time.sleep(0.01)
    finally:
        note("left")


@app.operation(confirm="Pay?")
def pay() -> str:
    note("paid")
    return "paid"


@app.operation
def touch() -> None:
    app.notify_changed("tools")


@app.operation(background=True)
def work(context: Context, gate: str = "", *, asks: bool = False) -> dict[str, int | str]:
    """Run until the file `gate` exists."""
    note(f"began in {os.getpid()}")
    while gate and not os.path.exists(gate):
        context.progress(1, 4, "waiting")
        time.sleep(0.01)
    try:
        name = context.ask("Name?") if asks else ""
    except Unavailable:
        name = "nobody"
    note("worked")
    return {"pid": os.getpid(), "name": name}


@app.operation(background=True)
def sleep(seconds: float) -> str:
    time.sleep(seconds)
    return "rested"


@app.operation(background=True)
def bulky(size: int) -> str:
    time.sleep(0.3)
    return "x" * size


@app.operation(background=True, confirm="Launch?")
def launch() -> str:
    note("launched")
    return "launched"


@app.operation(background=True, scopes=["audit"])
def audit() -> str:
    return "figures"


@app.operation(background="required")
async def echo(text: str) -> str:
    return text


@app.operation(background=True)
def broken(times: int = 1) -> None:
    raise ProtocolError(-32099, "Out of order." * times, {"part": 7} if times == 1 else ["part"] * times)


if __name__ == "__main__":
    app.run()

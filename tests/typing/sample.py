"""User code that type checkers must accept in their strict modes. Each ignore marks a mistake they must find."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, assert_type

from opfold import App, Argument, Call, Context, Env, Image, Inject, OperationError, Option
from opfold.testing import Client, assert_surfaces_agree, run_command

app = App("sample", version="1.0.0", builtins={"--yes": False})


@app.service
class Database:
    def count(self) -> int:
        return 0


class Session:
    pass


@app.service(scope="app")
def session(token: Annotated[str, Env("API_TOKEN")]) -> Iterator[Session]:
    yield Session()


@app.middleware
def timing(call: Call) -> Iterator[None]:
    yield


@app.operation
def add(x: int, y: int = 1) -> int:
    return x + y


@app.operation("file.count", aliases=["n"], read_only=True, formatter=str)
async def count(
    path: Annotated[Path, Argument("The file.")],
    db: Inject[Database],
    context: Context,
    *,
    limit: Annotated[int, Option("-n", env="LIMIT")] = 10,
) -> int:
    assert_type(db, Database)
    assert_type(context.service(Session), Session)
    context.progress(1, limit, str(path))
    if context.cancelled:
        raise OperationError("Stopped.", hint="Try again.")
    return db.count()


@app.operation("weather.preview", confirm="Preview {city}?")
class Preview:
    @dataclass
    class Request:
        city: str

    def __init__(self, db: Database) -> None:
        self.db = db

    def execute(self, request: Request) -> Image:
        return Image(request.city.encode(), "image/png")


@app.resource("notes://{name}", mime_type="text/plain")
def note(name: str) -> str:
    return name


@app.prompt
def review(code: str) -> str:
    return code


@dataclass
class Money:
    cents: int


app.converter(Money, parse=Money, dump=lambda money: money.cents, wire=int)
app.include("package.module:app", prefix="more")


async def decorated_things_keep_their_types(context: Context) -> None:
    assert_type(add(1), int)
    assert_type(await count(Path(), Database(), context), int)
    assert_type(Preview(Database()).execute(Preview.Request("a")), Image)
    assert_type(session("a"), Iterator[Session])
    assert_type(note("a") + review("a"), str)
    assert_type(app.main(["add", "1"]), int)
    assert_type(app.invoke("add", {"x": 1}), Any)
    assert_type([each.id for each in app.operations], list[str])
    with app.override(Database, Database()):
        assert_type(run_command(app, "add", "1").code, int)
        assert_type(Client(app).call("add", {"x": 1}).text, str)
        assert_type(assert_surfaces_agree(app, "add", {"x": 1}).error, OperationError | None)


def mistakes() -> None:
    add("1")  # type: ignore[arg-type]
    note()  # type: ignore[call-arg]
    app.operation("a", readonly=True)  # type: ignore[call-overload]
    app.operation("a", hidden="yes")  # type: ignore[call-overload]
    app.service(scope="thread")  # type: ignore[call-overload]

"""The options of `@app.operation`, and the other things that an operation can be."""

import pytest

from opfold import Unconfirmed
from opfold.testing import ProtocolError

SOURCE = '''
    import functools
    from collections.abc import Iterator
    from typing import Annotated
    from opfold import App, Argument, Context, Image, Option

    app = App("tool")
    ran = []

    def logged(function):
        @functools.wraps(function)
        def wrapper(*arguments, **keywords):
            return function(*arguments, **keywords)
        return wrapper

    @app.operation(formatter=lambda total: f"{total} in all")
    def total(n: Annotated[int, Argument(cli_name="amount", mcp_name="size")]) -> int:
        return n

    @app.operation(formatter="json")
    def export() -> dict[str, set[str]]:
        return {"東": {"b", "a"}}

    def with_surface(result: int, context: Context) -> str:
        return f"{result} on {context.surface}"

    @app.operation(formatter=with_surface, read_only=True, destructive=False, title="One", summary="Short.")
    def one() -> int:
        """Long."""
        return 1

    @app.operation(hidden=True)
    def secret() -> None: ...

    @app.operation(mcp=False)
    def local() -> None: ...

    @app.operation(input_schema={"type": "object", "properties": {"n": {"title": "Mine"}}})
    def by_hand(n: int) -> int:
        return n

    @app.operation
    @logged
    async def wrapped(n: int = 2) -> int:
        return n

    @app.operation
    def countdown(n: int) -> Iterator[int]:
        yield from range(n, 0, -1)

    @app.operation
    def picture() -> Image:
        return Image(b"PNG", "image/png")

    @app.operation(confirm="Delete {names} ({size:.1f} MB)?")
    def delete(names: list[str], size: float = 1) -> None:
        ran.append(names)

    class Counter:
        def bump(self, by: int = 1) -> int:
            return by

    app.operation("bump")(Counter().bump)
    app.operation("power")(functools.partial(Counter().bump, by=8))
'''


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


def test_a_formatter_is_for_the_command_lines_text_only(tool):
    assert (tool.run("total", "3").stdout, tool.run("one").stdout) == ("3 in all\n", "1 on cli\n")
    assert tool.agree("total", {"size": 3}).value == 3


def test_the_json_formatter_prints_a_file(tool):
    assert tool.run("export").stdout == '{\n  "\\u6771": [\n    "a",\n    "b"\n  ]\n}\n'


def test_each_surface_uses_its_own_name(tool):
    assert "AMOUNT: expected" in tool.run("total", "x").stderr
    assert tool.call("total", {"size": "x"}).text.startswith("size: expected")


def test_hints_and_descriptions(tool):
    one = tool.client().tools()["one"]
    assert (one["annotations"], one["title"], one["description"]) == (
        {"readOnlyHint": True, "destructiveHint": False},
        "One",
        "Long.",
    )
    assert "Short." in tool.run("--help").stdout


@pytest.mark.parametrize("name", ["secret", "local"])
def test_what_is_no_tool_is_neither_listed_nor_callable(tool, name):
    assert name not in tool.client().tools()
    with pytest.raises(ProtocolError, match="Unknown tool"):
        tool.call(name)
    assert tool.run(name).code == 0
    assert (name in tool.run("--help").stdout) == (name == "local")


def test_a_hand_written_schema_is_published_and_the_signature_still_rules(tool):
    assert tool.client().tools()["by_hand"]["inputSchema"]["properties"] == {"n": {"title": "Mine"}}
    assert tool.call("by_hand", {"n": "x"}).is_error


@pytest.mark.parametrize(
    ("id", "arguments", "value"),
    [("wrapped", {}, 2), ("countdown", {"n": 2}, [2, 1]), ("bump", {"by": 3}, 3), ("power", {}, 8)],
)
def test_wrappers_generators_methods_and_partials(tool, id, arguments, value):
    assert tool.agree(id, arguments).value == value


def test_an_image(tool):
    assert tool.call("picture").content == [{"type": "image", "data": "UE5H", "mimeType": "image/png"}]
    assert tool.spawn("picture").stdout == "PNG"


def test_a_confirmed_operation_never_runs_unasked(tool):
    refused = tool.run("delete", "a", stdin="y\n")
    assert (refused.code, "Delete a (1.0 MB)?" in refused.stderr, "--yes" in refused.stderr) == (2, True, True)
    assert "--yes" in tool.call("delete", {"names": ["a"]}).text
    for confirmed in (False, "no"):
        with pytest.raises(Unconfirmed, match="confirmed=True") as caught:
            tool.app.invoke("delete", {"names": ["a"]}, confirmed=confirmed)
        assert caught.value.question == "Delete a (1.0 MB)?"
    assert tool.module.ran == []
    assert tool.run("delete", "a", "--yes").code == 0
    assert tool.run("delete", "b").code == 2  # an approval covers one call
    assert tool.module.ran == [["a"]]


def test_an_argument_cannot_rewrite_the_question(tool):
    asked = []
    tool.client(answer=lambda message, schema: asked.append(message)).call("delete", {"names": ["a\nb\x1b[2K{size}"]})
    assert asked == ["Delete a\\nb\\x1b[2K{size} (1.0 MB)?"]

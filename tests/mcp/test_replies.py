"""`mcp_formatter=`, and replies that cannot be sent: too large, or with a file name that is not UTF-8."""

import json

import pytest
from support import lines, modern, tool_call

from opfold import App, DefinitionError, Image
from opfold.testing import Client, ProtocolError

SOURCE = """
    import os, sys
    from collections.abc import Iterator
    from pathlib import Path
    from opfold import App, Call, Image, Inject, OperationError

    app = App("replies")
    events = []
    NAME = "caf\\udce9.txt"

    class Unit: ...

    @app.service
    def unit() -> Iterator[Unit]:
        try:
            yield Unit()
        except Exception:
            events.append("rolled back")
            raise
        events.append("committed")

    @app.operation
    def plain(size: int, unit: Inject[Unit]) -> str:
        return "x" * size

    @app.operation
    async def awaited(size: int, unit: Inject[Unit]) -> list[str]:
        return ["x" * (size // 2)]

    @app.operation
    def nested(size: int) -> str:
        return app.invoke("plain", {"size": 1}) * size

    @app.operation
    def image(size: int, unit: Inject[Unit]) -> Image:
        return Image(b"x" * size, "image/png")

    @app.operation(mcp_formatter=lambda size: "x" * size)
    def widened(size: int, unit: Inject[Unit]) -> int:
        return size

    part = App("part")

    @part.middleware
    def around(call: Call):
        yield

    @part.operation
    def wrapped(size: int, unit: Inject[Unit]) -> str:
        return "x" * size

    app.include(part)

    @app.operation
    def streamed(size: int, unit: Inject[Unit]) -> Iterator[str]:
        yield "x" * (size // 2)

    passing = App("passing")

    @passing.middleware(streams=True)
    def passes(call: Call):
        yield

    @passing.operation
    def passed(size: int, unit: Inject[Unit]) -> Iterator[str]:
        yield "x" * (size // 2)

    app.include(passing)

    @app.operation
    def endless(size: int, unit: Inject[Unit]) -> Iterator[str]:
        while len(events) < 100_000:
            events.append("item")
            yield "x" * size

    @app.operation
    def reused() -> Iterator[dict[str, int]]:
        row = {}
        for row["n"] in range(3):
            yield row

    @app.operation
    def complain(size: int) -> None:
        raise OperationError("\\0" * size)

    @app.resource("text://{size}")
    def resource(size: int) -> str:
        return "x" * size

    def show(result):
        events.append("formatted")
        return {"bad": 1, "fails": None}[result["kind"]] + 0 if result["kind"] != "good" else "All good."

    @app.operation(mcp_formatter=show)
    def status(kind: str, unit: Inject[Unit]) -> dict[str, str]:
        if kind == "exits":
            sys.exit(0)
        return {"kind": kind}

    @app.operation(mcp_formatter=lambda numbers: f"{len(numbers)} numbers")
    def counted(count: int) -> Iterator[int]:
        yield from range(count)

    @app.operation
    def paths(unit: Inject[Unit]) -> list[Path]:
        return [Path("fine"), Path(NAME)]

    @app.operation
    def named(place: str):
        block = [NAME, Image(b"", "image/png")]
        return {"text": f"a\\n{NAME}", "key": {NAME: 1}, "block": block, "real": "\\ufffd"}[place]

    @app.resource("names://all")
    def names() -> list[str]:
        return [NAME]
"""


@pytest.fixture(scope="module")
def made(project):
    return project(SOURCE)


@pytest.mark.parametrize("name", ["plain", "awaited", "nested", "image", "widened", "wrapped", "streamed", "passed"])
def test_a_reply_past_the_limit_rolls_back(tool, name):
    client = tool.client(max_result=2000)
    assert not client.call(name, {"size": 1000}).is_error
    result = client.call(name, {"size": 2000})
    assert result.is_error and "the limit is 2000" in result.text and "Ask for less" in result.text
    assert tool.module.events == ["committed", "rolled back"]
    assert tool.run(name, "2000", "--json").code == 0


@pytest.mark.parametrize(("size", "most_items"), [(0, 1000), (100, 40), (5000, 1)])
def test_an_iterator_is_stopped_soon_after_the_limit(tool, size, most_items):
    result = tool.client(max_result=2000).call("endless", {"size": size})
    assert result.is_error and "the limit is 2000" in result.text and "was stopped there" in result.text
    *items, outcome = tool.module.events
    assert len(items) <= most_items and outcome == "rolled back"


def test_an_item_is_sent_as_it_was_when_it_was_yielded(tool):
    rows = [{"n": 0}, {"n": 1}, {"n": 2}]
    assert tool.call("reused").structured["result"] == tool.run("reused", "--json").json == rows


def test_the_limit_counts_every_byte_of_the_reply(tool):
    def reply(size):
        asked = lines(modern(tool_call("plain", {"size": size})))
        return tool.spawn("mcp", "serve", "--max-result", "2000", stdin=asked).stdout.rstrip()

    most = 2000 - len(reply(0))
    assert len(reply(most)) == 2000 and json.loads(reply(most + 1))["result"]["isError"]


def test_the_default_limit_is_below_what_the_typescript_client_takes(tool):
    assert not tool.call("plain", {"size": 8_000_000}).is_error
    assert tool.call("awaited", {"size": 12_000_000}).is_error  # 6 MB, as text and as structured content


def test_resources_and_errors_keep_to_the_limit(tool):
    client = tool.client(max_result=2000)
    with pytest.raises(ProtocolError, match="the limit is 2000"):
        client.request("resources/read", {"uri": "text://2000"})
    assert len(json.dumps(client.request("tools/call", {"name": "complain", "arguments": {"size": 2000}}))) < 2000


def test_the_model_gets_a_formatters_text_alone_and_it_is_made_once(tool):
    result = tool.call("status", {"kind": "good"})
    assert (result.content, result.structured) == ([{"type": "text", "text": "All good."}], None)
    assert tool.module.events == ["formatted", "committed"]
    assert "outputSchema" not in tool.client().tools()["status"]
    assert tool.call("counted", {"count": 3}).text == "3 numbers"
    assert tool.agree("status", {"kind": "good"}).value == {"kind": "good"}
    assert "All good" not in tool.run("status", "good").stdout


@pytest.mark.parametrize(("kind", "told"), [("bad", "expected text from mcp_formatter"), ("fails", "TypeError")])
def test_a_formatter_that_fails_rolls_back(tool, kind, told):
    result = tool.call("status", {"kind": kind})
    assert result.is_error and told in result.text and tool.module.events == ["formatted", "rolled back"]


def test_a_formatter_is_not_run_after_an_exit(tool):
    result = tool.call("status", {"kind": "exits"})
    assert (result.is_error, result.text, tool.module.events) == (False, "", ["committed"])


def test_a_name_that_is_not_utf8_is_an_error_and_never_another_name(tool):
    result = tool.call("paths")
    assert result.is_error and 'result[1]: "caf\\xe9.txt" is not valid UTF-8' in result.text
    assert tool.module.events == ["rolled back"]
    for place in ("text", "key", "block"):
        result = tool.call("named", {"place": place})
        assert result.is_error and "caf\\xe9.txt" in result.text
    with pytest.raises(ProtocolError, match="not valid UTF-8"):
        tool.client().request("resources/read", {"uri": "names://all"})
    assert tool.call("named", {"place": "real"}).text == "\ufffd"


async def _waits(result): ...


@pytest.mark.parametrize(
    ("options", "result", "cause"),
    [
        ({"paged": True}, list[int], "OP018.*must be read-only"),
        *(
            ({"paged": True, "read_only": True}, result, "OP018.*always a list")
            for result in (dict[str, int], list[int] | None, list[Image], bytes, object)
        ),
        ({"paged": True, "read_only": True, "mcp": False}, str, "OP018.*not a tool"),
        ({"paged": "yes", "read_only": True}, str, "OP018.*not valid"),
        ({"mcp_formatter": "json"}, str, "OP018.*not valid"),
        ({"mcp_formatter": lambda result, context: ""}, str, "OP018.*plain function"),
        ({"mcp_formatter": _waits}, str, "OP018.*plain function"),
    ],
)
def test_mistakes(options, result, cause):
    app = App("wrong")

    @app.operation(**options)
    def search() -> result: ...

    with pytest.raises(DefinitionError, match=cause):
        app.invoke("search")


def test_only_a_paged_tool_owns_the_name_cursor():
    def search(cursor: str) -> str:
        return cursor

    app = App("cursors")
    app.operation("paged", paged=True, read_only=True)(search)
    app.operation("own", mcp_formatter=str.upper)(search)
    with pytest.raises(DefinitionError, match=r"OP004.*'cursor'"):
        app.invoke("paged")
    assert Client(app).call("own", {"cursor": "a"}).text == "A"

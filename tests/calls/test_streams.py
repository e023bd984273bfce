"""Iterator results: what a command prints as they come, and what commits."""

import json
import subprocess

import pytest
from support import PATIENCE, environment

SOURCE = """
    import itertools, sys
    from collections.abc import AsyncIterator, Iterable, Iterator
    from opfold import App, Call, Context, Inject, OperationError

    app = App("feed")

    class Store: ...

    @app.service
    def store() -> Iterator[Store]:
        try:
            yield Store()
        except Exception:
            print("rollback", file=sys.stderr)
            raise
        print("commit", file=sys.stderr)

    @app.middleware(streams=True)
    def forgive(call: Call):
        try:
            yield
        except OperationError:
            if call.arguments.get("end") != "forgiven":
                raise
            call.result = [-1]

    def numbers(count, end):
        yield from range(count) if count >= 0 else itertools.count()
        if end in ("fail", "forgiven"):
            raise OperationError("It broke.")
        if end == "exit":
            sys.exit(0)
        if end == "wait":
            sys.stdin.readline()
        if end == "bad":
            yield "text"

    async def numbers_async(count, end):
        for number in numbers(count, end):
            yield number

    def joined(items, context):
        yield b"<"
        try:
            for item in itertools.islice(items, context.arguments["most"]):
                yield f"{item};"
        except OperationError:
            yield "!"
        yield ">"

    def define(name, **options):
        @app.operation(f"sync.{name}", **options)
        def plain(count: int, store: Inject[Store], end: str = "", most: int | None = None) -> Iterator[int]:
            yield from numbers(count, end)

        @app.operation(f"async.{name}", **options)
        async def later(count: int, store: Inject[Store], end: str = "", most: int | None = None) -> AsyncIterator[int]:
            async for number in numbers_async(count, end):
                yield number

    define("read", read_only=True)
    define("write")
    define("slow", timeout=0.05)
    define("joined", formatter=joined)
    define("peek", formatter=joined, read_only=True)
    define("sum", formatter=lambda items: f"{type(items).__name__} {sum(items)}")

    @app.operation
    def passed_on() -> AsyncIterator[int]:
        return numbers_async(2, "")

    @app.operation
    async def awaited() -> AsyncIterator[int]:
        import asyncio
        await asyncio.sleep(0)
        return numbers_async(2, "")

    @app.operation
    async def untyped():
        yield 0
        yield 1

    @app.operation
    def listed() -> Iterable[int]:
        return [0, 1]

    @app.operation
    def nested() -> list[int]:
        return app.invoke("untyped")

    @app.operation
    def rows() -> Iterator[dict[str, int]]:
        return ({"n": 10**power} for power in range(3))

    @app.operation
    def chatty(count: int) -> Iterator[int]:
        for number in range(0, count, 2):
            yield number
            print(number + 1)

    @app.operation
    def lint(code: int, context: Context, store: Inject[Store]) -> list[str]:
        context.exit_code = code
        return ["finding"]

    def as_table(result):
        from rich.table import Table
        table = Table("name", box=None)
        table.add_row(result)
        return table

    @app.operation(formatter=as_table)
    def table() -> str:
        return "teapot"

    def raw(result):
        yield result
        yield b"\\x00"

    @app.operation(formatter=raw)
    def pieces() -> str:
        return "\\x1b[1m"

    @app.operation(confirm=lambda arguments: None if arguments["dry_run"] else f"Wipe {arguments['name']}?")
    def wipe(name: str, dry_run: bool = False) -> str:
        return "done"

    @app.operation(confirm=lambda arguments: False)
    def unclear() -> str:
        return "done"
"""
both = pytest.mark.parametrize("kind", ["sync", "async"])


@pytest.fixture(scope="module")
def feed(project):
    return project(SOURCE)


def outcome(ran):
    return ran.code, ran.stdout, ran.stderr.partition("\n")[0]


def start(feed, *argv):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*feed.command, *argv], env=environment(), **pipes)


@both
@pytest.mark.parametrize(
    ("argv", "wanted"),
    [
        ("write 2", (0, "0\n1\n", "commit")),
        ("write 2 --json", (0, "[0,1]\n", "commit")),
        ("write 0 --json", (0, "[]\n", "commit")),
        ("write 2 --jsonl", (0, "0\n1\n", "commit")),
        ("write 0 --jsonl", (0, "", "commit")),
        ("write 2 --end fail", (1, "0\n1\n", "rollback")),
        ("write 2 --end fail --json", (1, "[0,1", "rollback")),
        ("write 2 --end bad --jsonl", (1, "0\n1\n", "rollback")),
        ("write 2 --end exit --json", (0, "[0,1]\n", "commit")),
        ("write 2 --end forgiven --json", (1, "[0,1", "rollback")),
        ("joined 2", (0, "<0;1;>", "commit")),
        ("joined 2 --json", (0, "[0,1]\n", "commit")),
        ("joined 2 --end exit", (0, "<0;1;>", "commit")),
        ("joined 2 --end fail", (1, "<0;1;!>", "rollback")),
        ("joined 2 --end bad", (1, "<0;1;!>", "rollback")),
        ("joined 3 --most 1 --end fail", (1, "<0;>", "rollback")),
        ("peek -1 --most 2", (0, "<0;1;>", "commit")),
        ("sum 3", (0, "list 3\n", "commit")),
    ],
)
def test_what_is_printed_and_committed(feed, kind, argv, wanted):
    assert outcome(feed.run(kind, *argv.split())) == wanted


@both
def test_other_surfaces_collect(feed, kind):
    assert feed.agree(f"{kind}.write", {"count": 2}).value == [0, 1]
    assert feed.agree(f"{kind}.write", {"count": 2, "end": "exit"}).value == [0, 1]
    assert feed.agree(f"{kind}.write", {"count": 0, "end": "forgiven"}).value == [-1]


@pytest.mark.parametrize("id", ["passed_on", "awaited", "untyped", "listed", "nested"])
def test_ways_to_give_items(feed, id):
    assert feed.agree(id).value == [0, 1]
    assert feed.run("--jsonl", id).stdout == "0\n1\n"


@both
def test_a_bad_item_is_named_as_in_a_list(feed, kind):
    ran = feed.run(kind, "write", "2", "--end", "bad", "--jsonl")
    assert ran.json["error"]["message"] in feed.call(f"{kind}_write", {"count": 2, "end": "bad"}).text
    assert "[2]" in ran.stderr


@both
def test_a_timeout_ends_an_endless_iterator(feed, kind):
    ran = feed.run(kind, "slow", "-1", "--jsonl")
    assert (ran.code, ran.json["error"]["type"]) == (1, "TimedOut")


def test_records_make_a_table(feed):
    assert feed.run("rows").stdout == "  n\n  1\n 10\n100\n"
    assert feed.run("rows", "--jsonl").stdout == '{"n":1}\n{"n":10}\n{"n":100}\n'


def test_one_json_format_at_a_time(feed):
    assert feed.run("rows", "--json", "--jsonl").code == 2
    assert feed.run("table", "--jsonl").stdout == '"teapot"\n'
    assert "--jsonl" in feed.run("rows", "--help").stdout
    assert "--jsonl" not in feed.run("table", "--help").stdout


def test_prints_keep_their_place_or_leave_the_json(feed):
    assert feed.spawn("chatty", "2000").stdout.split() == list(map(str, range(2000)))
    assert json.loads(feed.spawn("chatty", "2000", "--json").stdout) == list(range(0, 2000, 2))


@pytest.mark.parametrize(("kind", "count"), [("sync", 1), ("async", 1), ("sync", 1000)])
def test_items_arrive_while_the_operation_waits(feed, kind, count):
    with start(feed, kind, "read", str(count), "--end", "wait", "--jsonl") as process:
        assert [int(process.stdout.readline()) for _ in range(count)] == list(range(count))
        assert process.communicate(b"\n", PATIENCE) == (b"", b"commit\n")


@pytest.mark.parametrize(
    ("argv", "code", "logged"),
    [
        ("sync read -1", 0, b"commit\n"),
        ("async read -1 --json", 0, b"commit\n"),
        ("async peek -1", 0, b"commit\n"),
        ("sync write -1 --jsonl", 141, b"rollback\n"),
        ("async write -1", 141, b"rollback\n"),
        ("sync joined -1", 141, b"rollback\n"),
    ],
)
def test_a_reader_that_leaves(feed, argv, code, logged):
    with start(feed, *argv.split()) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert (process.stderr.read(), process.wait(PATIENCE)) == (logged, code)


def test_middleware_that_may_filter_gets_the_whole_list(project):
    filtered = project("""
        from collections.abc import Iterator
        from opfold import App, Call

        app = App("filtered")

        @app.middleware
        def hide(call: Call):
            yield
            call.result = [each for each in call.result if each != "secret"]

        def shout(items):
            yield next(items).upper()

        @app.operation(formatter=shout)
        def words() -> Iterator[str]:
            yield from ("secret", "plain")
    """)
    assert filtered.run("words", "--jsonl").stdout == '"plain"\n'
    assert filtered.run("words").stdout == "PLAIN"


def test_an_exit_code_keeps_the_result_and_the_commit(feed):
    assert outcome(feed.spawn("lint", "3")) == (3, "finding\n", "commit")
    assert feed.run("lint", "3", "--json").json == ["finding"]
    assert feed.run("lint", "0").code == 0
    assert feed.agree("lint", {"code": 3}).value == ["finding"]
    assert outcome(feed.run("lint", "256")) == (1, "", "rollback")


def test_a_formatter_may_give_a_renderable_or_pieces(feed):
    assert feed.run("table").stdout.split() == ["name", "teapot"]
    assert feed.run("pieces").stdout == "\x1b[1m\x00"


def test_a_function_decides_whether_to_ask(feed):
    assert feed.run("wipe", "disk", "--dry-run").stdout == "done\n"
    assert feed.call("wipe", {"name": "disk", "dry_run": True}).text == "done"
    assert feed.run("wipe", "disk", "--yes").stdout == "done\n"
    refused = feed.run("wipe", "a\x1bb", "--json")
    assert (refused.code, "Wipe a\\x1bb?" in refused.json["error"]["message"]) == (2, True)
    assert outcome(feed.run("unclear"))[:2] == (1, "")

"""Middleware may give a result in place of a failure, or the reverse, but it cannot hide what was committed."""

import pytest

from opfold import OperationError
from opfold.calls.channel import FALLBACK, KEPT

SOURCE = """
    from collections.abc import Iterator
    from opfold import App, Call, Context, Inject, Unavailable

    app = App("tool")
    saved = []

    class Changes(list): ...
    class Outbox(list): ...

    @app.service
    def changes() -> Iterator[Changes]:
        pending = Changes()
        yield pending
        if "bad commit" in pending:
            raise Unavailable("The commit failed.")
        saved.extend(pending)

    @app.service
    def outbox() -> Iterator[Outbox]:
        pending = Outbox()
        yield pending
        saved.extend(pending)

    @app.service
    class Repository:
        def __init__(self, changes: Changes):
            self.changes = changes

    @app.middleware
    def leave(call: Call):
        yield
        if "then exit" in call.arguments["how"]:
            raise SystemExit(0)

    @app.middleware
    def recover(call: Call, outbox: Outbox):
        how, context = call.arguments["how"], call.context
        if "shared" in how:
            context.service(Changes)
        try:
            yield
        except Unavailable:
            if "retry" in how and context.state is None:
                again = {"state": "again", "separate": "separate" in how}
                call.result = app.invoke(context.operation_id, call.arguments, **again)
                return
            if "queue" in how:
                outbox.append("queued")
            call.result = "fallback"
        if "then refuse" in how:
            raise Unavailable("Refused.")
        if "then crash" in how:
            raise KeyError
        if "then spoil" in how:
            call.result = 5

    def work(how, changes, context):
        changes.append("bad commit" if how == "commit" else "half")
        if how != "commit" and (context.state is None or "hopeless" in how):
            raise Unavailable("Down.")
        changes.append("rest")
        return "done"

    @app.operation
    def write(how: str, changes: Inject[Changes], context: Context) -> str:
        return work(how, changes, context)

    @app.operation
    async def write_late(how: str, context: Context) -> str:
        return work(how, context.service(Repository).changes, context)

    @app.operation
    def save(how: str, changes: Inject[Changes]) -> str:
        changes.append("all")
        return "done"

    @app.operation(read_only=True)
    def read(how: str, changes: Inject[Changes]) -> str:
        raise Unavailable("Down.")

    @app.operation
    def plain(how: str) -> str:
        raise Unavailable("Down.")

    @app.resource("tool://{how}")
    def page(how: str, changes: Inject[Changes]) -> str:
        raise Unavailable("Down.")
"""


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


@pytest.mark.parametrize(
    ("id", "how", "result", "saved", "is_lost"),
    [
        ("write", "fall back", "fallback", [], True),
        ("write", "commit", "fallback", [], True),
        ("write", "queue", "fallback", ["queued"], True),
        ("write", "shared", "fallback", [], True),
        ("write", "retry", "done", ["half", "rest"], False),
        ("write", "separate retry", "done", ["half", "rest"], False),
        ("write", "shared separate retry", "done", ["half", "rest"], False),
        ("write", "shared retry", "done", [], True),
        ("write", "hopeless separate retry", "fallback", [], True),
        ("write_late", "fall back", "fallback", [], True),
        ("write_late", "shared", "fallback", [], True),
        ("read", "fall back", "fallback", [], False),
        ("plain", "queue", "fallback", ["queued"], False),
    ],
)
def test_the_caller_gets_the_result_and_learns_of_lost_changes(tool, capsys, id, how, result, saved, is_lost):
    tool.module.saved.clear()
    ran = tool.run(id.replace("_", "-"), how)
    assert (ran.stdout, ran.code, FALLBACK in ran.stderr) == (f"{result}\n", int(is_lost), is_lost)

    called = tool.call(id, {"how": how})
    assert [block["text"] for block in called.content] == [result, *[FALLBACK] * is_lost]

    assert tool.app.invoke(id, {"how": how}) == result
    assert (FALLBACK in capsys.readouterr().err) == is_lost
    assert tool.module.saved == saved * 3


def test_nor_does_an_exit_in_outer_middleware_hide_the_loss(tool):
    tool.module.saved.clear()
    assert (tool.run("write", "shared then exit").code, tool.module.saved) == (1, [])


def test_a_resource_changes_nothing_so_its_fallback_is_a_success(tool):
    assert tool.client().request("resources/read", {"uri": "tool://x"})["contents"][0]["text"] == "fallback"


def test_so_is_that_of_a_completer(project):
    source = """
        from collections.abc import Iterator
        from opfold import App, Call, Inject, Unavailable

        app = App("tool")

        class Index: ...

        @app.service
        def index() -> Iterator[Index]:
            yield Index()

        @app.middleware
        def recover(call: Call):
            try:
                yield
            except Unavailable:
                call.result = ["fallback"]

        def names(text, index: Inject[Index]):
            raise Unavailable("Down.")

        @app.prompt(complete={"name": names})
        def greet(name: str) -> str:
            return name
    """
    asked = {"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "name", "value": ""}}
    assert project(source).client().request("completion/complete", asked)["completion"]["values"] == ["fallback"]


@pytest.mark.parametrize(
    ("how", "is_kept"),
    [("then refuse", True), ("then crash", True), ("then spoil", True), ("shared then refuse", False)],
)
def test_a_failure_after_the_commit_says_that_the_changes_were_kept(tool, capsys, how, is_kept):
    tool.module.saved.clear()
    ran = tool.run("save", how)
    assert (ran.code != 0, KEPT in ran.stderr) == (True, is_kept)

    called = tool.call("save", {"how": how})
    assert (called.is_error, KEPT in called.text) == (True, is_kept)

    with pytest.raises((OperationError, KeyError)):
        tool.app.invoke("save", {"how": how})
    assert (KEPT in capsys.readouterr().err) == is_kept
    assert tool.module.saved == ["all"] * 3 * is_kept

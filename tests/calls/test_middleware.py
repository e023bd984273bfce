import pytest

SOURCE = """
    from collections.abc import Iterator
    from dataclasses import dataclass
    from typing import Annotated
    from opfold import App, Call, Env, Inject, OperationError

    app = App("tool")
    events = []

    class Database: ...

    @app.service
    def database() -> Iterator[Database]:
        db = Database()
        yield db
        if db.mode == "commit":
            raise OperationError("The commit failed.")
        events.append("commit")

    @app.middleware
    async def audit(call: Call):
        events.append(f"{call.context.operation_id} {dict(call.arguments)}")
        try:
            yield
        except Exception as error:
            events.append(f"failed: {error}")
            raise
        events.append(f"gave {call.result}")

    @app.middleware
    def meddle(call: Call):
        mode = call.arguments["mode"]
        if mode == "refuse":
            raise OperationError("Refused.")
        if mode == "cached":
            call.result = ["cached"]
            return
        try:
            yield
        except KeyError:
            if mode == "recover":
                call.result = ["recovered"]
        if mode == "redact":
            call.result.remove("secret")
        if mode == "spoil":
            call.result = 5

    @app.operation
    def work(mode: str, db: Inject[Database], key: Annotated[str, Env("TOOL_KEY")] = "k") -> list[str]:
        db.mode = mode
        events.append("run")
        if mode in ("recover", "swallow"):
            raise KeyError
        return ["secret"]

    @app.operation
    class Job:
        @dataclass
        class Request:
            mode: str = "fine"

        async def execute(self, request: Request) -> int:
            return 1
"""


@pytest.fixture(scope="module")
def made(project):
    return project(SOURCE)


@pytest.fixture
def tool(made):
    made.module.events.clear()
    return made


@pytest.mark.parametrize(
    ("mode", "events", "value"),
    [
        ("fine", ["run", "commit", "gave ['secret']"], ["secret"]),
        ("commit", ["run", "failed: The commit failed."], None),
        ("refuse", ["failed: Refused."], None),
        ("cached", ["gave ['cached']"], ["cached"]),
        ("recover", ["run", "gave ['recovered']"], ["recovered"]),
        ("redact", ["run", "commit", "gave []"], []),
        ("spoil", ["run", "commit", "gave 5"], None),
    ],
)
def test_middleware_wraps_the_call_on_every_surface(tool, mode, events, value):
    assert tool.agree("work", {"mode": mode}).value == value
    assert tool.module.events == [f"work {{'mode': '{mode}'}}", *events] * 5


def test_a_failure_stands_unless_middleware_gives_a_result(tool):
    with pytest.raises(KeyError):
        tool.app.invoke("work", {"mode": "swallow"})


def test_a_class_operations_arguments_are_its_requests_fields(tool):
    assert tool.run("job").stdout == "1\n"
    assert tool.module.events == ["job {'mode': 'fine'}", "gave 1"]


def test_built_in_commands_are_not_wrapped(tool):
    assert tool.run("mcp", "tools").code == 0
    assert tool.module.events == []

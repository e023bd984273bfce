"""A command as a real process: exit codes, streams and signals."""

import os
import signal
import subprocess

import pytest
from support import PATIENCE, environment

SOURCE = """
    import sys, time
    from collections.abc import Iterator
    from opfold import App, Inject, OperationError, Unavailable, UsageError

    app = App("tool")

    class Lock: ...

    @app.service(scope="app")
    def lock() -> Iterator[Lock]:
        yield Lock()
        print("released", file=sys.stderr)

    @app.operation
    def echo(text: str) -> str:
        return text

    @app.operation
    def seven() -> int:
        return 7

    @app.operation
    def nothing(lock: Inject[Lock]) -> None: ...

    @app.operation
    def huge() -> int:
        return 10**5000

    @app.operation
    def many() -> list[int]:
        return list(range(300_000))

    @app.operation
    def fail(kind: str) -> None:
        password = "hunter2"
        errors = {"declared": OperationError, "usage": UsageError, "down": Unavailable}
        if kind == "exit":
            sys.exit(9)
        raise errors[kind]("It broke.", hint="Mend it.") if kind in errors else ValueError("a bug")

    @app.operation
    def wait(lock: Inject[Lock]) -> None:
        print("waiting", flush=True)
        time.sleep(100)

    @app.operation
    async def wait_async(lock: Inject[Lock]) -> None:
        import asyncio
        try:
            print("waiting", flush=True)
            await asyncio.sleep(100)
        finally:
            print("unwound", file=sys.stderr)
"""
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals or devices")


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


def test_a_result_is_printed_and_is_no_exit_code(tool):
    result = tool.spawn("seven")
    assert (result.code, result.stdout, result.stderr) == (0, "7\n", "")


def test_none_prints_nothing_and_app_services_are_closed(tool):
    result = tool.spawn("nothing")
    assert (result.code, result.stdout, result.stderr) == (0, "", "released\n")
    assert tool.run("nothing", "--json").stdout == "null\n"


def test_an_integer_past_pythons_digit_limit_prints_whole(tool):
    assert tool.run("huge").stdout == tool.run("huge", "--json").stdout == "1" + "0" * 5000 + "\n"


@pytest.mark.parametrize(("kind", "code"), [("declared", 1), ("usage", 2), ("down", 3)])
def test_declared_failures(tool, kind, code):
    result = tool.spawn("fail", kind)
    assert (result.code, result.stdout, result.stderr) == (code, "", "error: It broke.\nhint: Mend it.\n")
    error = tool.run("fail", kind, "--json").json["error"]
    assert (error["message"], error["hint"]) == ("It broke.", "Mend it.")


def test_a_bug_prints_its_traceback_without_locals(tool):
    result = tool.spawn("fail", "bug")
    assert result.code == 1
    assert result.stderr.startswith("Traceback")
    assert "ValueError: a bug" in result.stderr
    assert "hunter2" not in result.stderr


def test_main_returns_the_code_of_sys_exit(tool):
    assert tool.run("fail", "exit").code == 9


@pytest.mark.parametrize(
    "env", [{"PYTHONIOENCODING": "cp1252"}, {"PYTHONIOENCODING": "cp932"}, {"LC_ALL": "C"}], ids=str
)
def test_output_is_utf8_whatever_the_locale(tool, env):
    assert tool.spawn("echo", "東京 →", env=env).stdout == "東京 →\n"
    assert '"東京"' in tool.spawn("seven", "東京", env=env).stderr


def test_a_reader_that_leaves_early_ends_it_quietly(tool):
    with subprocess.Popen([*tool.command, "many"], env=environment(), **PIPES) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(PATIENCE)) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full") or os.name == "nt", reason="needs /dev/full")
def test_a_full_disk_is_a_failure(tool):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([*tool.command, "seven"], env=environment(), **PIPES | {"stdout": full})
    assert (done.returncode, done.stderr) == (1, b"error: Cannot write the result: No space left on device.\n")


@posix
@pytest.mark.parametrize(("command", "logged"), [("wait", b"released\n"), ("wait-async", b"unwound\nreleased\n")])
def test_ctrl_c(tool, command, logged):
    with subprocess.Popen([*tool.command, command], env=environment(), **PIPES) as process:
        assert process.stdout.readline() == b"waiting\n"
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait(PATIENCE)) == (logged, 130)

"""A command in odd surroundings: closed streams, words that are not text, and signals."""

import os
import signal
import subprocess

import pytest
from support import PATIENCE, environment, opfold, run

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell, signals and names")

SOURCE = """
    import os, time
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Any
    from opfold import App, Inject, Unavailable

    app = App("tool")

    class Lock: ...

    @app.service
    def lock() -> Iterator[Lock]:
        try:
            yield Lock()
        finally:
            print("released")

    @app.operation
    def take(text: str = "", texts: list[str] = [], pairs: dict[str, Any] = {}, either: int | str | None = 0) -> str:
        return text

    @app.operation
    def name(path: Path) -> str:
        return os.fsencode(path).hex()

    @app.operation
    def down() -> None:
        raise Unavailable("Down.")

    @app.operation
    def wait(lock: Inject[Lock]) -> None:
        print("waiting", flush=True)
        time.sleep(100)

    @app.operation
    async def wait_async(lock: Inject[Lock]) -> None:
        import asyncio
        print("waiting", flush=True)
        await asyncio.sleep(100)

    @app.operation
    def fork(lock: Inject[Lock]) -> int:
        import multiprocessing
        context = multiprocessing.get_context("fork")
        ready = context.Event()
        child = context.Process(target=lambda: (ready.set(), time.sleep(100)))
        child.start()
        ready.wait()
        child.terminate()
        child.join()
        return child.exitcode
"""
BAD = "a\udcff"


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


@pytest.mark.parametrize(
    ("line", "code", "said"),
    [
        ("take --text a >&-", 0, ""),
        ("--help >&-", 0, ""),
        ("down 2>&-", 3, ""),
        ("down 2</dev/null", 3, ""),
        ("take --json-args - <&-", 2, "error: standard input is empty"),
        ("mcp serve <&- >&- 2>&-", 0, ""),
    ],
)
def test_a_closed_stream(tool, line, code, said):
    done = run("sh", "-c", f'"$@" {line}', "sh", *tool.command)
    assert (done.code, done.stdout, done.stderr[: len(said) or None]) == (code, "", said)


@pytest.mark.parametrize(
    "word", [f"--text={BAD}", f"--texts={BAD}", f"--pairs=k={BAD}", f"--pairs={BAD}=v", f"--either={BAD}"]
)
def test_bytes_that_are_not_utf8_are_no_text(tool, word):
    done = tool.spawn("take", word)
    assert (done.code, done.stderr.startswith(f"error: {word.partition('=')[0]}")) == (2, True)


def test_they_can_name_a_file(tool):
    assert tool.spawn("name", BAD).stdout == "61ff\n"
    assert opfold("run", f"{tool.name}:app", "name", BAD, cwd=tool.folder).stdout == "61ff\n"
    assert tool.spawn("take", "--text", "東\n京").stdout == "東\n京\n"


@pytest.mark.parametrize("command", ["wait", "wait-async"])
def test_sigterm_cleans_up(tool, command):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*tool.command, command], env=environment(), **pipes) as process:
        assert process.stdout.readline() == b"waiting\n"
        process.terminate()
        assert (*process.communicate(timeout=PATIENCE), process.returncode) == (b"released\n", b"", 143)


def test_a_forked_child_still_dies_of_it(tool):
    done = tool.spawn("fork")
    assert (done.stdout, done.stderr) == (f"released\n{-signal.SIGTERM}\n", "")

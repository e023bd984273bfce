"""Standard output holds the result, byte for byte, and under --json nothing else."""

import asyncio
import json
import os
import subprocess
import sys
import textwrap

import pytest
from support import PATIENCE, environment, run

SOURCE = """
    import atexit, os, sys
    from collections.abc import Iterator
    from pathlib import Path
    from opfold import App, Inject, OperationError

    app = App("tool")
    NAME = os.fsdecode(b"caf\\xe9") if os.name == "posix" else "caf\\udce9"

    class Lock: ...

    @app.service(scope="app")
    def lock() -> Iterator[Lock]:
        yield Lock()
        print("clean-up")

    @app.operation
    def noisy(lock: Inject[Lock], fail: bool = False) -> int:
        import ctypes, subprocess, threading
        print("python")
        print("original", file=sys.__stdout__)
        os.write(1, b"descriptor\\n")
        subprocess.run([sys.executable, "-c", "print('child')"])
        (ctypes.CDLL(None) if os.name == "posix" else ctypes.cdll.ucrtbase).puts(b"c")
        thread = threading.Thread(target=print, args=["thread"])
        thread.start()
        thread.join()
        atexit.register(print, "exit")
        if fail:
            raise OperationError("It failed.")
        return 7

    @app.operation
    async def chat(word: str) -> str:
        import asyncio
        for _ in range(2):
            print("stray", word)
            await asyncio.sleep(0.01)
        return word

    @app.operation
    def name(shape: str):
        return {"text": NAME, "paths": [Path(NAME)], "table": [{"name": NAME}], "empty": "", "blank": [""]}[shape]

    @app.operation
    def leave(code: int) -> None:
        sys.exit(code)

    @app.operation
    def fail(code: int) -> None:
        error = OperationError("It failed.")
        error.exit_code = code
        raise error
"""
STRAY = {"python", "original", "descriptor", "child", "c", "thread", "clean-up", "exit"}


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


def test_json_is_alone(tool):
    done = tool.spawn("noisy", "--json")
    assert (done.code, done.stdout, set(done.stderr.split())) == (0, "7\n", STRAY)
    done = tool.spawn("noisy", "--json", "--fail")
    assert (done.code, done.stdout) == (1, "")


def test_a_script_gets_its_output_back(in_memory):
    tool = in_memory(SOURCE)
    script = f"""
        import contextlib, io, sys, {tool.name} as tool
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer, "utf-8")
        for word in "ab":
            with contextlib.suppress(SystemExit):
                tool.app.run(["chat", word, "--json"])
        print("after")
    """
    assert run(sys.executable, "-c", textwrap.dedent(script), cwd=tool.folder).stdout.split() == ['"a"', '"b"', "after"]


def test_without_json_prints_stay(tool):
    done = tool.spawn("noisy")
    assert (done.code, set(done.stdout.split()), done.stderr) == (0, STRAY | {"7"}, "")


def test_nor_does_an_import_spoil_it(in_memory):
    inner = in_memory("""
        from opfold import App
        print("lazy", flush=True)
        app = App("inner")
        app.operation("seven")(lambda: 7)
    """)
    outer = in_memory(f"""
        from opfold import App
        print("banner")
        app = App("outer")
        app.include("{inner.name}:app", "far")
    """)
    done = outer.spawn("far", "seven", "--json")
    assert (done.stdout, sorted(done.stderr.split())) == ("7\n", ["banner", "lazy"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_json_that_cannot_be_written_is_a_failure(tool):
    done = run("sh", "-c", '"$@" chat a --json >/dev/full', "sh", *tool.command)
    assert done.code == 1 and "Cannot write the result" in done.json["error"]["message"]


def test_inside_a_host_only_the_command_is_diverted(in_memory, capsys):
    app, before = in_memory(SOURCE).app, sys.stdout

    async def host():
        return await asyncio.gather(app.main_async(["chat", "a", "--json"]), app.main_async(["chat", "b"]))

    assert asyncio.run(host()) == [0, 0] and sys.stdout is before
    out, err = capsys.readouterr()
    assert (sorted(out.splitlines()), err) == (['"a"', "b", "stray b", "stray b"], "stray a\n" * 2)


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("text", b"caf\xe9\n"),
        ("paths", b"caf\xe9\n"),
        ("table", b"name\ncaf\\xe9\n"),
        ("paths --json", b'["caf\\udce9"]\n'),
        ("empty", b""),
        ("blank", b"\n"),
    ],
)
def test_the_bytes_of_a_result(tool, line, printed):
    command = [*tool.command, "name", *line.split()]
    done = subprocess.run(command, env=environment(), capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, printed)
    if "--json" in line and os.name == "posix":
        assert os.fsencode(json.loads(done.stdout)[0]) == b"caf\xe9"


@pytest.mark.parametrize("line", ["leave 256", "fail 0", "fail 512"])
def test_a_failure_never_exits_0(tool, line):
    assert tool.spawn(*line.split()).code == 1

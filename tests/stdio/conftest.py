import pytest

SOURCE = '''
    import atexit, os, sqlite3, sys, threading, time
    from collections.abc import Iterator
    from pathlib import Path
    from opfold import App, Context, Inject

    app = App("tool", version="1.0")
    database = sqlite3.connect(":memory:")
    atexit.register(database.close)
    if os.environ.get("BANNER"):
        print("a banner")

    def note(text):
        print(text, file=sys.stderr, flush=True)

    class Unit: ...
    class Pool: ...

    @app.service(scope="app")
    def pool() -> Iterator[Pool]:
        yield Pool()
        note("pool closed")

    @app.service
    def unit(pool: Pool) -> Iterator[Unit]:
        try:
            yield Unit()
        except BaseException:
            note("rolled back")
            raise
        note("committed")

    @app.operation
    def add(a: float, b: float) -> float:
        """二つの数を足します。"""
        return a + b

    @app.operation
    def length(text: str) -> int:
        return len(text)

    @app.operation
    def mark(text: str) -> str:
        note("ran " + text)
        return text

    @app.operation
    def noisy() -> str:
        import subprocess
        print("from print")
        os.write(1, b"from C\\n")
        code = "import sys; print('from a child', len(sys.stdin.read()))"
        subprocess.run([sys.executable, "-c", code], check=True)
        atexit.register(print, "at exit")
        return repr(sys.stdin.read())

    @app.operation
    def fork_and_end() -> int:
        ready, say = os.pipe()
        if (child := os.fork()) == 0:
            os.write(say, b"!")
            time.sleep(1000)
        os.read(ready, 1)
        os.kill(child, 15)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    @app.operation
    def leave() -> None:
        sys.exit(2)

    @app.operation
    async def leave_async() -> None:
        sys.exit(2)

    @app.operation
    def half_a_pair() -> list[str]:
        return ["a\\ud83db"]

    @app.operation
    def count() -> int:
        return database.execute("select 1").fetchone()[0]

    @app.operation
    def until(file: Path, unit: Inject[Unit]) -> str:
        """Deaf to cancellation."""
        note("started")
        while not file.exists():
            time.sleep(0.01)
        return threading.current_thread().name

    @app.operation
    def polite(context: Context, unit: Inject[Unit]) -> None:
        note("started")
        while True:
            context.progress(0)
            time.sleep(0.01)

    @app.operation
    async def forever(unit: Inject[Unit]) -> None:
        import asyncio
        note("started")
        await asyncio.sleep(1000)

    @app.operation(parallel=True)
    def stuck_parallel() -> None:
        threading.Thread(target=time.sleep, args=[1000], daemon=False).start()
        note("started")
        time.sleep(1000)

    @app.operation
    async def quick_async() -> str:
        return threading.current_thread().name

    @app.operation(parallel=True)
    def quick_parallel() -> str:
        return threading.current_thread().name

    @app.operation
    def nap(seconds: float) -> str:
        time.sleep(seconds)
        return "awake"

    @app.operation(timeout=0.5)
    def late(file: Path, unit: Inject[Unit]) -> str:
        return until(file, unit)

    @app.operation(confirm="Delete {name}?")
    def delete(name: str) -> str:
        return "deleted " + name

    @app.operation
    def greet(context: Context) -> str:
        return "Hello, " + context.ask("Who?")

    @app.operation
    def grow() -> None:
        app.notify_changed("tools")
'''


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)

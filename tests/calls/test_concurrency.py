"""Calls that nest, overlap or are abandoned."""

import asyncio
import threading
from types import SimpleNamespace

import pytest
from support import PATIENCE

from opfold import OperationError
from opfold.calls.job import Job

SOURCE = """
    import asyncio, sys, threading, time
    from collections.abc import AsyncIterator
    from opfold import App, Context, Inject, OperationError

    app = App("tool")
    events = []
    started = threading.Event()

    class Transaction: ...
    class Group: ...

    @app.service
    async def transaction() -> AsyncIterator[Transaction]:
        await asyncio.sleep(0)
        try:
            yield Transaction()
        except BaseException:
            await asyncio.sleep(0)
            events.append("rollback")
            raise
        events.append("commit")

    @app.service
    async def group() -> AsyncIterator[Group]:
        async with asyncio.TaskGroup():
            yield Group()

    @app.operation
    def inner(transaction: Inject[Transaction]) -> int:
        return threading.get_ident()

    @app.operation
    async def middle() -> list[int]:
        return await asyncio.gather(app.invoke_async("inner"), app.invoke_async("inner"))

    @app.operation
    def outer() -> bool:
        return app.invoke("middle") == [threading.get_ident()] * 2

    @app.operation
    async def twice(context: Context) -> bool:
        first, second = await asyncio.gather(*(context.service_async(Transaction) for _ in range(2)))
        return first is second

    @app.operation
    def refuse(group: Inject[Group]) -> None:
        raise OperationError("No.")

    @app.operation
    async def refuse_async(group: Inject[Group]) -> None:
        raise OperationError("No.")

    @app.operation
    async def leave(transaction: Inject[Transaction]) -> None:
        async def child():
            sys.exit(4)
        await asyncio.gather(child())

    @app.operation
    def deaf(transaction: Inject[Transaction], context: Context) -> None:
        started.set()
        context.state.wait(60)

    @app.operation
    def polite(context: Context) -> None:
        started.set()
        while not context.cancelled:
            time.sleep(0.001)
        time.sleep(0.02)
        events.append("ended")

    @app.operation
    async def forever(transaction: Inject[Transaction]) -> None:
        started.set()
        await asyncio.Event().wait()

    @app.operation
    async def offload() -> None:
        await asyncio.to_thread(time.sleep, 0)
"""


@pytest.fixture(scope="module")
def module(project):
    return project(SOURCE)


@pytest.fixture
def tool(module):
    module.app.close()
    module.module.events.clear()
    module.module.started.clear()
    return module


def within_patience(steps):
    return asyncio.run(asyncio.wait_for(steps, PATIENCE))


async def abandon(tool, steps):
    task = asyncio.ensure_future(steps)
    await asyncio.to_thread(tool.module.started.wait, PATIENCE)
    task.cancel()
    await asyncio.wait([task])
    return list(tool.module.events)


@pytest.mark.parametrize("loop_has_a_thread", [False, True])
def test_a_sync_call_runs_the_sync_calls_that_it_waits_for(tool, loop_has_a_thread):
    if loop_has_a_thread:
        tool.app._state.own_loop().keep_running()
    assert within_patience(tool.app.invoke_async("outer")) is True
    assert tool.module.events == ["commit"]


def test_the_tasks_of_a_call_share_its_services(tool):
    assert tool.run("twice").stdout == "true\n"
    assert tool.module.events == ["commit"]


@pytest.mark.parametrize("id", ["refuse", "refuse_async"])
def test_a_task_group_in_a_service_does_not_disguise_a_failure(tool, id):
    error = tool.agree(id).error
    assert (type(error), error.message) == (OperationError, "No.")


def test_sys_exit_in_a_task_ends_only_its_call(tool):
    assert tool.run("leave").code == 4
    assert tool.module.events == ["rollback"]
    with tool.serve() as server:
        assert "SystemExit" in server.call("leave")["content"][0]["text"]
        assert server.call("twice")["structuredContent"] == {"result": True}


def test_an_unfinished_call_is_not_committed_when_the_hosts_loop_ends(tool):
    release = threading.Event()
    asyncio.run(abandon(tool, tool.app.invoke_async("deaf", state=release)))
    release.set()
    tool.app.close()
    assert tool.module.events == ["rollback"]


def test_closing_lets_an_abandoned_call_end(tool):
    asyncio.run(abandon(tool, tool.app.invoke_async("polite")))
    tool.app.close()
    assert tool.module.events == ["ended"]


def test_a_cancelled_main_async_returns_after_the_clean_up(tool):
    assert asyncio.run(abandon(tool, tool.app.main_async(["forever"]))) == ["rollback"]


def test_many_commands_do_not_starve_the_hosts_executor(tool):
    async def many():
        return await asyncio.gather(*(tool.app.main_async(["offload"]) for _ in range(40)))

    assert within_patience(many()) == [0] * 40


def test_a_call_may_end_while_another_thread_compares_its_deadline(monkeypatch):
    job = Job(None, SimpleNamespace(is_async=False), {}, SimpleNamespace(cancel_flag=None))
    job.start_clock(60)

    def stop_meanwhile():
        monkeypatch.undo()
        job.stop_clock()
        return 0

    monkeypatch.setattr("opfold.calls.job.monotonic", stop_meanwhile)
    assert job.why_stop() is None

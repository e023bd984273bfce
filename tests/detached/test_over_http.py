import os
import signal
import sys

import pytest
from long_calls import LONG, QUICK, Effects, Scenarios, awaited, data, replying
from support import modern, tool_call
from web import serving, until


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    return Effects(tmp_path_factory.mktemp("effects"))


@pytest.fixture(scope="module", params=[1, 2], ids=["alone", "workers"])
def client(request, effects):
    with serving(*QUICK, "--workers", request.param, command=LONG, env=effects.env) as client:
        yield client


class TestEveryForm(Scenarios):
    pass


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_worker_dies(tmp_path):
    effects = Effects(tmp_path)
    with serving("--background-after", 0, "--workers", 2, command=LONG, env=effects.env) as client:
        stuck = data(client.call("work", {"gate": str(tmp_path / "never")}))["job"]
        victim = effects.pid()

        def finished_there():
            job = data(client.call("work"))["job"]
            return data(awaited(client.call, job))["pid"] == victim and job

        finished = until(finished_there)
        until(finished_there)  # by now the supervisor has the first result too, which its caller may get sooner
        began = effects.count("began")
        os.kill(victim, signal.SIGKILL)
        client.server.wait_for_log("Starting another")
        assert "was lost" in awaited(client.call, stuck).text
        assert data(client.call("job_wait", {"job": finished}))["pid"] == victim
        assert effects.count("began") == began


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_stop_drains_jobs_and_rolls_back_parked_calls(tmp_path):
    effects = Effects(tmp_path)
    with serving(*QUICK, command=LONG, env=effects.env) as client:
        client.call("work", {"gate": str(tmp_path / "gate")})
        client.call("stubborn")
        client.server.process.terminate()
        until(lambda: effects.count("rolled back"))
        (tmp_path / "gate").touch()
        assert client.server.process.wait() == 0
    assert effects.all()[1:] == ["rolled back", "worked"]


def test_a_key_without_a_store_is_remarked_on(tmp_path):
    with serving(command=LONG, env={"OPFOLD_STATE_KEY": "k" * 32}) as client:
        client.server.wait_for_log("--state-url is not")


def test_a_full_server_still_takes_answers_and_cancellations(tmp_path):
    effects = Effects(tmp_path)
    with serving(*QUICK, "--max-calls", 1, command=LONG, env=effects.env) as server:
        retry = replying(server.call("greet").json, "you")
        job = data(server.call("work", {"gate": "/never"}))["job"]
        with server.begin(modern(tool_call("linger"))):
            until(lambda: effects.count("lingering"))
            assert "--max-calls" in server.call("pid").error
            assert server.call("greet", **retry).text == "Hello, you"
            assert "cancel" in data(server.call("job_cancel", {"job": job}))["status"]

"""Through the test kit, in memory and in written code."""

import json

import pytest
from long_calls import TASKS, Effects
from support import ROOT
from web import until

from opfold import App, Caller, DefinitionError, ProtocolError, UsageError
from opfold.mcp.protocol import CAPABILITIES
from opfold.mcp.store.expiring import ExpiringCache
from opfold.testing import Client

SOURCE = (ROOT / "tests/long_app.py").read_text().partition("\nif __name__")[0]


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


@pytest.fixture(autouse=True)
def effects(tmp_path, monkeypatch):
    effects = Effects(tmp_path)
    monkeypatch.setenv("EFFECTS", str(effects.file))
    return effects


def result_of(client, job):
    return until(lambda: "working" not in (result := client.call("job_wait", {"job": job})).text and result)


def with_tasks(client, method, **params):
    return client.request(method, {**params, "_meta": {CAPABILITIES: TASKS}})


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25", "2025-06-18"])
def test_a_question_means_the_same_on_every_revision(tool, effects, revision):
    client = tool.client(revision=revision, answer=lambda message, schema: {"value": message[0]})
    assert client.call("order", {"items": ["pot"]}).text == "M N"
    assert effects.all() == ["ordered pot", "committed"]
    assert client.call("work", {"asks": True}).structured["name"] == "N"


def test_a_failure_in_the_tests_own_answer_reaches_the_test(tool):
    with pytest.raises(KeyError):
        tool.client(answer=lambda message, schema: {}[message]).call("greet")


def test_other_surfaces_just_run_it(tool):
    assert tool.run("sleep", "0").stdout == "rested\n"
    assert tool.app.invoke("echo", {"text": "hi"}) == "hi"
    failed = tool.run("broken")
    assert (failed.code, "Out of order." in failed.stderr) == (1, True)


@pytest.mark.parametrize("revision", ["2026-07-28", "2024-11-05"])
def test_a_quick_call_answers_directly_and_a_slow_one_with_a_job(tool, revision):
    assert tool.client(revision=revision).call("sleep", {"seconds": 0}).text == "rested"
    client = tool.client(revision=revision, background_after=0)
    started = client.call("sleep", {"seconds": 0.02})
    job = json.loads(started.text)
    assert (list(job), job["status"], started.is_error) == (["job", "status", "next"], "working", False)
    assert started.structured == (job if revision == "2026-07-28" else None)
    assert result_of(client, job["job"]).text == "rested"
    assert json.loads(client.call("job_cancel", {"job": job["job"]}).text)["status"] == "finished"


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
@pytest.mark.parametrize("after", [0, 60])
def test_a_confirmed_job_runs_once(tool, effects, revision, after):
    asked = []
    client = tool.client(revision=revision, background_after=after, answer=lambda text, _: asked.append(text) or {})
    result = client.call("launch")
    assert (result if after else result_of(client, result.structured["job"])).text == "launched"
    assert (asked, effects.all()) == (["Launch?"], ["launched"])


def test_the_job_tools_exist_only_beside_a_background_operation(tool):
    tools = tool.client(tools=["work"]).tools()
    assert (list(tools), "outputSchema" in tools["work"]) == (["work", "job_wait", "job_cancel"], False)
    assert list(tool.client(tools=["work", "job_wait"]).tools()) == list(tools)
    with pytest.raises(UsageError) as refused:
        tool.client(exclude_tools=["job_*"])
    assert "whatever the filters" in refused.value.hint
    plain = tool.client(tools=["pid"])
    assert list(plain.tools()) == ["pid"]
    with pytest.raises(ProtocolError, match="Unknown tool"):
        plain.call("job_wait", {"job": "x"})
    assert all(tool.call("job_wait", given).is_error for given in ({}, {"job": 5}, {"job": ""}, {"job": "é" * 99}))


def test_the_names_are_free_until_an_operation_runs_in_the_background():
    app = App("own")
    app.operation("job_wait")(lambda: "mine")
    assert Client(app).call("job_wait").text == "mine"
    app.operation("slow", background=True)(lambda: None)
    app.operation("torn", background=True, parallel=False, mcp=False)(lambda: None)
    for id, code in (("slow", "OP003"), ("torn", "OP018")):
        with pytest.raises(DefinitionError, match=code):
            app.invoke(id)


def test_another_callers_handle_looks_like_an_unknown_one(tool):
    owner = Caller("one", ["audit"])
    client = tool.client(caller=owner, background_after=0)
    job = client.call("audit").structured["job"]
    assert result_of(client, job).text == "figures"
    unknown = client.call("job_wait", {"job": "0" * len(job)})
    for caller in (Caller("two", ["audit"]), Caller("one"), None):
        client._wire.caller = caller
        assert client.call("job_wait", {"job": job}) == client.call("job_cancel", {"job": job}) == unknown
        with pytest.raises(ProtocolError, match="no such task"):
            with_tasks(client, "tasks/get", taskId=job)


def test_a_required_task(tool):
    client = tool.client()
    with pytest.raises(ProtocolError) as refused:
        client.call("echo", {"text": "hi"})
    assert (refused.value.code, refused.value.data) == (
        -32021,
        {"requiredCapabilities": {"extensions": TASKS["extensions"]}},
    )
    id = with_tasks(client, "tools/call", name="echo", arguments={"text": "hi"})["taskId"]
    task = until(lambda: (task := with_tasks(client, "tasks/get", taskId=id))["status"] == "completed" and task)
    assert (task["result"]["content"][0]["text"], task["ttlMs"] >= 3_600_000) == ("hi", True)


def test_the_test_kit_follows_a_task(tool):
    client = tool.client(tasks=True, background_after=0, answer=lambda message, schema: {"value": "you"})
    assert client.call("work", {"asks": True}).structured["name"] == "you"
    assert tool.agree("echo", {"text": "hi"}).value == "hi"
    assert tool.agree("sleep", {"seconds": 0}).value == "rested"
    assert tool.agree("broken").error.code == -32099


def test_a_protocol_error(tool):
    error = {"code": -32099, "message": "Out of order.", "data": {"part": 7}}
    with pytest.raises(ProtocolError) as raised:
        tool.call("broken")
    assert {name: getattr(raised.value, name) for name in error} == error
    client = tool.client(background_after=0)
    id = with_tasks(client, "tools/call", name="broken")["taskId"]
    assert until(lambda: with_tasks(client, "tasks/get", taskId=id).get("error")) == error


def test_a_protocol_error_fits_the_limit_on_replies(tool):
    with pytest.raises(ProtocolError, match=r"cut to fit.*data left out") as raised:
        tool.client(max_result=1024).call("broken", {"times": 1000})
    assert (raised.value.code, raised.value.data, len(raised.value.message) < 1024) == (-32099, None, True)


def test_a_caller_without_the_scope_gets_no_handle(tool):
    assert "lacks the scope audit" in tool.client(caller=Caller("one"), background_after=0).call("audit").text


def test_the_oldest_results_make_room(tool):
    client = tool.client(background_after=0, max_kept=10_000)
    jobs = []
    for _ in range(3):
        jobs.append(client.call("sleep", {"seconds": 0}).structured["job"])
        result_of(client, jobs[-1])
    assert [client.call("job_wait", {"job": job}).is_error for job in jobs] == [True, False, False]


def test_a_result_is_kept_for_its_time():
    for seconds, found in ((60, b"x"), (0, None)):
        kept = ExpiringCache(seconds, 1)
        kept.put("key", b"x")
        assert kept.get("key") == found

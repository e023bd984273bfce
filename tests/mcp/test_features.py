import gc

import pytest
from support import initialize, message, modern, tool_call

from opfold.mcp.protocol import LOG_LEVEL
from opfold.testing import ProtocolError


def test_a_bugs_text_stays_in_the_log(tool, caplog):
    text = tool.call("fail", {"declared": False}).text
    log = caplog.text
    assert ("RuntimeError" in text, "hunter2" in text, "hunter2" in log) == (True, False, True)
    assert text.split("reference ")[1][:8] in log
    assert tool.call("fail", {"declared": True}).text == "No.\nHint: Try less."


def test_output_schemas_can_be_turned_off(tool):
    assert "outputSchema" in tool.client().tools()["add"]
    assert "outputSchema" not in tool.client(output_schemas=False).tools()["add"]


def test_pages_and_cache_hints(tool):
    client = tool.client(page_size=3, cache_seconds=2)
    page = client.request("tools/list")
    assert (len(page["tools"]), page["ttlMs"], page["cacheScope"]) == (3, 2000, "private")
    assert client.tools() == tool.client().tools()


def test_progress_rises_and_is_throttled(tool, connect):
    client = tool.client()
    client.call("report", {"steps": 20_000})
    done = [each["params"]["progress"] for each in client.notifications if each["method"].endswith("progress")]
    assert (done[:3], done[-1], done == sorted(set(done)), len(done) < 2000) == ([1, 2, 3], 20_000, True, True)
    assert len(connect().exchange(modern(tool_call("report")))) == 1  # no token and no level: only the reply


def test_logs_follow_the_level_asked_for(connect):
    def logged(request):
        return [each["params"]["data"] for each in wire.exchange(request)[:-1]]

    wire = connect()
    assert logged(modern(tool_call("report"), **{LOG_LEVEL: "info"})) == ["loud"]
    wire.ask(initialize())
    assert logged(tool_call("report")) == ["loud"]
    wire.ask(message("logging/setLevel", {"level": "debug"}, 1))
    assert logged(tool_call("report")) == ["quiet", "loud"]


@pytest.mark.parametrize(
    ("uri", "contents"),
    [
        ("notes://readme", {"mimeType": "text/markdown", "text": "# Hi"}),
        ("notes://logo", {"mimeType": "application/octet-stream", "blob": "UE5H"}),
        ("points://3?y=2", {"mimeType": "application/json", "text": '{"x":3,"y":2.0}'}),
        ("files://%E6%9D%B1/a/b%20c.txt", {"mimeType": "text/plain", "text": "東|a/b c.txt"}),
    ],
)
def test_resources(tool, uri, contents):
    assert tool.client().request("resources/read", {"uri": uri})["contents"] == [{"uri": uri, **contents}]


@pytest.mark.parametrize(
    "uri",
    [
        "notes://none",
        "points://0",
        "files://a/../b",
        "files://a/%2e%2e%2fb",
        "files://a//etc",
        "files://%2Fetc/a",
        "files://a/..%5Cb",
        "points://3?y=../2",
        "points://3?y=a%5C%2e%2e",
        "points://3?y=/etc",
        "points://3?y=2%00",
    ],
)
@pytest.mark.parametrize(("revision", "code"), [("2026-07-28", -32602), ("2025-11-25", -32002)])
def test_a_resource_that_is_not_there_or_leaves_its_folder(tool, uri, revision, code):
    with pytest.raises(ProtocolError) as caught:
        tool.client(revision=revision).request("resources/read", {"uri": uri})
    assert (caught.value.code, caught.value.data) == (code, {"uri": uri})


def test_a_prompt_converts_its_arguments(tool):
    client = tool.client()
    [prompt] = client.request("prompts/list")["prompts"]
    assert prompt["arguments"][0] == {"name": "code", "required": True, "description": "What to review."}
    first, second = client.request("prompts/get", {"name": "review", "arguments": {"code": "x", "depth": "2"}})[
        "messages"
    ]
    assert (first, second["role"]) == ({"role": "user", "content": {"type": "text", "text": "x 3"}}, "assistant")
    with pytest.raises(ProtocolError, match="-32602: code: missing"):
        client.request("prompts/get", {"name": "review"})


def test_completion(tool):
    def complete(ref, name, value):
        return tool.client().request("completion/complete", {"ref": ref, "argument": {"name": name, "value": value}})[
            "completion"
        ]

    assert complete({"type": "ref/prompt", "name": "review"}, "tone", "K")["values"] == ["kind", "keen"]
    assert complete({"type": "ref/prompt", "name": "review"}, "code", "")["values"] == []
    found = complete({"type": "ref/resource", "uri": "files://{folder}/{+path}"}, "folder", "f")
    assert (found["values"][0], len(found["values"]), found["total"], found["hasMore"]) == ("f0", 100, 150, True)


def test_a_subscription_hears_only_what_it_asked_for(tool, connect):
    wire = connect()
    wanted = {"promptsListChanged": True, "resourceSubscriptions": ["notes://readme"]}
    assert (
        wire.ask(modern(message("subscriptions/listen", {"notifications": wanted}, "s")))["params"]["notifications"]
        == wanted
    )
    for what in ("tools", "prompts"):
        tool.app.notify_changed(what)
    for uri in ("notes://logo", "notes://readme"):
        tool.app.notify_updated(uri)
    assert [each["method"] for each in wire.out[1:]] == [
        "notifications/prompts/list_changed",
        "notifications/resources/updated",
    ]
    wire.exchange(message("notifications/cancelled", {"requestId": "s"}))
    tool.app.notify_changed("prompts")
    assert wire.out == []


def test_a_refused_call_leaves_nothing_for_the_collector(connect):
    """A cycle would hold its arguments, which may be megabytes."""
    wire, request = connect(), modern(tool_call("add", {"x": "five"}))
    wire.ask(request)
    gc.disable()
    try:
        gc.collect(0)  # from here on, all that is new stays in the youngest generation
        assert wire.ask(request)["result"]["isError"]
        assert gc.collect(0) == 0
    finally:
        gc.enable()

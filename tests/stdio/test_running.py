"""Which calls run when, and on which thread."""

import json
import subprocess

from support import environment, lines, message, modern, printed, tool_call

PING = message("ping", id="ping")


def cancel(id):
    return message("notifications/cancelled", {"requestId": id})


def text(reply):
    return reply["result"]["content"][0]["text"]


def test_all_else_is_served_while_a_sync_call_runs(tool, tmp_path):
    with tool.serve() as server:
        for round in range(2):  # the second shows that the main thread took reading back
            file = tmp_path / str(round)
            server.send(tool_call("until", {"file": str(file)}, id="slow"), tool_call("count", id="queued"))
            assert server.ask(PING)["id"] == "ping"
            assert "tools" in server.ask(message("tools/list", id=2))["result"]
            assert text(server.ask(tool_call("quick_async"))) == "opfold-async"
            assert text(server.ask(tool_call("quick_parallel"))) == "opfold-parallel"
            server.send(tool_call("count", id="last"))
            file.touch()
            replies = [server.receive() for _ in range(3)]
            assert [(reply["id"], text(reply)) for reply in replies] == [
                ("slow", "MainThread"),
                ("queued", "1"),
                ("last", "1"),
            ]


def test_a_reply_does_not_wait_for_a_later_call(tool, tmp_path):
    with tool.serve() as server:
        server.send(tool_call("count", id="quick"), tool_call("until", {"file": str(tmp_path / "go")}, id="slow"))
        assert server.receive()["id"] == "quick"
        (tmp_path / "go").touch()
        assert server.receive()["id"] == "slow"


def test_sync_calls_keep_their_order_under_back_pressure(tool):
    with tool.serve("--max-calls", "3") as server:
        calls = [tool_call("nap", {"seconds": 0.05 * (id % 500 == 0)}, id=id) for id in range(2000)]
        server.send(*calls)
        code, replies = server.finish()
        assert (code, [reply["id"] for reply in replies]) == (0, list(range(2000)))


def test_a_full_server_still_reads_pings_and_cancellations(tool, tmp_path):
    with tool.serve("--max-calls", "1") as server:
        server.send(tool_call("until", {"file": str(tmp_path / "go")}, id="slow"))
        server.wait_for_log("started")
        server.send(*(tool_call("mark", {"text": id}, id=id) for id in ("dropped", "kept")), cancel("dropped"))
        assert server.ask(PING)["id"] == "ping"
        (tmp_path / "go").touch()
        code, replies = server.finish()
        assert (code, [reply["id"] for reply in replies]) == (0, ["slow", "kept"])
        assert "ran dropped" not in server.log()


def test_a_full_server_still_reads_the_answers_that_it_waits_for(tool):
    with tool.serve("--max-calls", "2", capabilities={"elicitation": {}}) as server:
        server.send(*(tool_call("delete", {"name": str(id)}, id=id) for id in range(7)))
        deleted = []
        while len(deleted) < 7:
            if "method" in (received := server.receive()):
                server.send({"jsonrpc": "2.0", "id": received["id"], "result": {"action": "accept"}})
            else:
                deleted.append(text(received))
        assert sorted(deleted) == [f"deleted {id}" for id in range(7)]


def test_a_long_wait_is_logged_once(tool):
    with tool.serve() as server:
        server.send(tool_call("nap", {"seconds": 1.1}), tool_call("count", id=2), tool_call("count", id=3))
        server.finish()
        assert server.log().count("parallel=True") == 1


def test_a_cancelled_call_gets_no_reply_and_rolls_back(tool):
    for name in ("polite", "forever"):
        with tool.serve() as server:
            server.send(tool_call(name, id=5))
            server.wait_for_log("started")
            server.send(cancel(5), cancel("unknown"))
            server.wait_for_log("rolled back")
            assert text(server.ask(tool_call("count"))) == "1"
            assert server.finish() == (0, [])


def test_a_deaf_call_runs_to_its_end_and_a_queued_one_never_starts(tool, tmp_path):
    with tool.serve() as server:
        server.send(tool_call("until", {"file": str(tmp_path / "go")}), tool_call("mark", {"text": "queued"}, id=2))
        server.wait_for_log("started")
        server.send(cancel(1), cancel(2))
        assert server.ask(PING)["id"] == "ping"
        (tmp_path / "go").touch()
        assert server.finish() == (0, [])
        assert printed(server.log()).splitlines() == ["started", "rolled back", "pool closed"]


def test_a_timeout_answers_while_the_call_still_runs(tool, tmp_path):
    with tool.serve() as server:
        assert "timed out after 0.5 s" in text(server.ask(tool_call("late", {"file": str(tmp_path / "go")})))
        (tmp_path / "go").touch()
        assert server.finish() == (0, [])
        assert "rolled back" in server.log()


def test_other_calls_run_while_a_person_decides(tool):
    with tool.serve(capabilities={"elicitation": {}}) as server:
        question = server.ask(tool_call("delete", {"name": "a"}, id="d"))
        assert question["params"]["message"] == "Delete a?"
        assert text(server.ask(tool_call("count"))) == "1"
        assert text(server.ask({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})) == "deleted a"


def test_a_sync_call_on_the_reading_thread_gets_its_answer(tool):
    with tool.serve(capabilities={"elicitation": {}}) as server:
        question = server.ask(tool_call("greet"))
        answer = {"action": "accept", "content": {"value": "you"}}
        assert text(server.ask({"jsonrpc": "2.0", "id": question["id"], "result": answer})) == "Hello, you"


def test_questions_fail_when_the_input_ends(tool):
    with tool.serve(capabilities={"elicitation": {}}) as server:
        server.ask(tool_call("delete", {"name": "a"}, id="d"))
        server.ask(tool_call("greet", id="g"))
        code, replies = server.finish()
        assert (code, {reply["id"]: reply["result"]["isError"] for reply in replies}) == (0, {"d": True, "g": True})


def test_yes_runs_without_asking(tool):
    with tool.serve(handshake=False) as server:
        assert "mcp serve --yes" in text(server.ask(modern(tool_call("delete", {"name": "a"}))))
    with tool.serve("--yes") as server:
        assert text(server.ask(tool_call("delete", {"name": "a"}))) == "deleted a"


def test_long_messages_wait_for_memory_and_one_that_cannot_fit_is_refused(tool):
    with tool.serve("--max-memory", "100000") as server:
        server.send(*(tool_call("length", {"text": "a,[" * 10_000}, id=id) for id in range(20)))
        server.send(tool_call("length", {"text": [[]] * 1000}, id="many"))
        code, replies = server.finish()
        served = [text(reply) for reply in replies if reply["id"] != "many"]
        [refused] = [reply["error"]["message"] for reply in replies if reply["id"] == "many"]
        assert (code, served, "--max-memory" in refused) == (0, ["30000"] * 20, True)


def test_replies_can_go_to_a_file(tool, tmp_path):
    with (tmp_path / "replies").open("wb") as file:
        command = [*tool.command, "mcp", "serve"]
        subprocess.run(command, input=lines(PING), stdout=file, stderr=subprocess.PIPE, env=environment(), check=True)
    assert json.loads((tmp_path / "replies").read_text())["id"] == "ping"

"""Change what an app's import reads, and the written package still does what the app does."""

import random
import sys

import pytest
from support import StdioServer, message, opfold, tool_call
from written.changing import CHANGES, SOURCES, outcome, words, write

# Every change through the clock, which only the guard can see, and a seeded few through each other source.
_seeded = random.Random(11)
CASES = [
    (source, change)
    for source in SOURCES
    for change in (CHANGES if source == "date" else _seeded.sample([*CHANGES], 3))
]


@pytest.fixture(scope="module")
def mood(tmp_path_factory):
    made = {}

    def generated(source):
        if source not in made:
            made[source] = tmp_path_factory.mktemp(source)
            write(made[source], source)
            done = opfold(
                "generate", "mood.main:app", "--out", "mood/gen", cwd=made[source], env={"MOOD_CHANGE": "name"}
            )
            assert (done.code, bool(done.stderr)) == (0, source == "child")  # of which nothing is written
        return made[source]

    return generated


@pytest.mark.parametrize(("source", "change"), CASES)
def test_a_call_does_what_the_app_does(mood, source, change):
    folder = mood(source)
    argv = words(change, folder)
    before = outcome(folder, "written", source, "", argv)
    loaded = "compiler\n" if source == "child" else "\n"
    assert change in ("added", "choice", "enum") or (before.code, (folder / "loaded").read_text()) == (0, loaded)
    after = outcome(folder, "written", source, change, argv)
    assert after == outcome(folder, "app", source, change, argv)
    assert after != before


@pytest.mark.parametrize("source", ["variable", "file", "child"])
@pytest.mark.parametrize(("change", "argv"), [("default", "repeat --help"), ("added", "mcp tools"), ("", "repeat -h")])
def test_help_and_lists_follow_what_was_noted(mood, source, change, argv):
    written, app = (outcome(mood(source), kind, source, change, argv.split()) for kind in ("written", "app"))
    assert (written.code, written) == (0, app)


def test_a_change_to_one_operation_leaves_the_others_written(mood):
    folder = mood("variable")
    assert outcome(folder, "written", "variable", "option", ["repeat"]).stdout == "2\n"
    assert (folder / "loaded").read_text() == "\n"


def limit_of_ship(server):
    tools = server.ask(message("tools/list", id=2))["result"]["tools"]
    return next(tool for tool in tools if tool["name"] == "ship")["inputSchema"]["properties"]["weight"]["maximum"]


@pytest.fixture
def serving(mood):
    def serve(source):
        (mood(source) / "mood/change.txt").write_text("")
        return StdioServer([sys.executable, "start.py", "0", "written", "mcp", "serve"], cwd=mood(source))

    return serve


def test_a_server_that_finds_its_list_out_of_date_says_so_first(mood, serving):
    with serving("file") as server:
        assert limit_of_ship(server) == 100
        (mood("file") / "mood/change.txt").write_text("postponed limit")
        assert server.ask(tool_call("repeat"))["method"] == "notifications/tools/list_changed"
        assert server.receive()["result"]["structuredContent"] == {"result": 2}
        assert limit_of_ship(server) == 10
        assert server.call("ship", {"weight": 11})["isError"]


def test_a_server_checks_its_files_again_for_each_list(mood, serving):
    with serving("file") as server:
        (mood("file") / "mood/change.txt").write_text("postponed limit")
        assert limit_of_ship(server) == 10


def test_a_server_that_has_imported_its_app_lists_that_app(mood, serving):
    with serving("file") as server:
        assert server.call("repeat")["structuredContent"] == {"result": 2}
        (mood("file") / "mood/change.txt").write_text("postponed limit")
        assert limit_of_ship(server) == 100
        assert server.call("ship", {"weight": 100})["structuredContent"] == {"result": 100}

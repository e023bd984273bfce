"""Instructions, icons and `meta=`, in the protocol and in the tools that describe an app."""

import pytest
from support import initialize, opfold

from opfold import App
from opfold.compiler import InMemory
from opfold.mcp.protocol import SERVER_INFO
from opfold.testing import Client
from opfold.tool.manifest.changes import changes
from opfold.tool.manifest.describing import describe

ICONS = [{"src": "https://example.com/desk.png"}]


def test_discovery(desk):
    client = desk.client()
    found = client.request("server/discover")
    assert (found["instructions"], found["_meta"]["com.example/team"]) == ("For the model.", "support")
    assert found["_meta"][SERVER_INFO]["icons"] == ICONS
    assert "icons" not in client.request("tools/list")["_meta"][SERVER_INFO]
    assert "For the model" not in desk.run("--help").stdout


@pytest.mark.parametrize(("given", "told"), [(None, "For people."), ("", None)])
def test_instructions_default_to_the_description(given, told):
    client = Client(App("t", description="For people.", instructions=given))
    assert client.request("server/discover").get("instructions") == told


@pytest.mark.parametrize(
    ("revision", "keys"), [("2025-11-25", {"icons", "_meta"}), ("2025-06-18", {"_meta"}), ("2025-03-26", set())]
)
def test_each_revision_gets_what_it_knows(desk, revision, keys):
    client = desk.client(revision=revision)
    greeting = client.request("initialize", initialize(revision)["params"])
    assert greeting["serverInfo"].get("icons") == (ICONS if "icons" in keys else None)
    for entry in (client.tools()["ticket_list"], client.request("prompts/list")["prompts"][0]):
        assert entry.keys() & {"icons", "_meta"} == keys


def test_a_view_carries_its_meta_when_it_is_read(desk):
    client = desk.client()
    uri = client.tools()["ticket_list"]["_meta"]["ui"]["resourceUri"]
    (view,) = client.request("resources/read", {"uri": uri})["contents"]
    assert (view["mimeType"], view["_meta"]) == ("text/html;profile=mcp-app", {"ui": {"prefersBorder": True}})
    assert desk.app.operations["ticket.purge"].tags == ("danger", "tickets")


@pytest.mark.parametrize("command", ["inspect", "docs"])
def test_they_are_described(desk, command):
    done = opfold(command, f"{desk.name}:app", cwd=desk.folder)
    for text in ("For the model.", "Tags: danger, tickets.", "View: ui://board", "healthz runs ready", "bearer token"):
        assert text in done.stdout


def test_their_changes_are_reported():
    def manifest(is_new):
        app = App("t", instructions="New." if is_new else None)
        app.operation("run", tags=["b" if is_new else "a"], meta={"key": is_new})(lambda: None)
        if is_new:
            app.authenticator(lambda token: None)
        return describe(InMemory(app, detail="write"))

    assert {(each.breaking, each.change) for each in changes(manifest(False), manifest(True))} == {
        (True, "now checks tokens with an authenticator"),
        (True, "no longer has the tag a"),
        (True, "its meta key key changed"),
        (False, "now has the tag b"),
        (False, "has new instructions"),
    }

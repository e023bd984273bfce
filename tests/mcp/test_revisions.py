"""Each revision's messages, against the official schema of that revision."""

import json

import jsonschema
import pytest
from support import SCHEMAS, initialize, message, modern, tool_call

from opfold.mcp.protocol import CAPABILITIES, HANDSHAKE, LOG_LEVEL, MODERN, VERSION

REQUESTS = [
    ("ListToolsResult", message("tools/list", id=1)),
    ("CallToolResult", tool_call("add", {"x": 1})),
    ("CallToolResult", tool_call("add", {"x": "a"})),
    ("CallToolResult", tool_call("mirror", {"point": {"x": 1}})),
    ("CallToolResult", tool_call("media")),
    ("CallToolResult", tool_call("report", _meta={"progressToken": "t"})),
    ("CallToolResult", tool_call("fail", {"declared": True})),
    ("ListPromptsResult", message("prompts/list", id=1)),
    ("GetPromptResult", message("prompts/get", {"name": "review", "arguments": {"code": "x"}}, 1)),
    ("ListResourcesResult", message("resources/list", id=1)),
    ("ListResourceTemplatesResult", message("resources/templates/list", id=1)),
    ("ReadResourceResult", message("resources/read", {"uri": "notes://logo"}, 1)),
    ("ReadResourceResult", message("resources/read", {"uri": "points://1"}, 1)),
    (
        "CompleteResult",
        message(
            "completion/complete",
            {"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "tone", "value": ""}},
            1,
        ),
    ),
]


@pytest.mark.skipif(
    not SCHEMAS.is_dir(), reason="set OPFOLD_MCP_SCHEMAS to a folder of the official REVISION.json files"
)
@pytest.mark.parametrize("revision", [MODERN, *HANDSHAKE])
def test_every_message_fits_the_schema(connect, revision):
    schema = json.loads((SCHEMAS / f"{revision}.json").read_text("utf-8"))
    place = "$defs" if "$defs" in schema else "definitions"

    def check(kind, value):
        jsonschema.validators.validator_for(schema)(schema | {"$ref": f"#/{place}/{kind}"}).validate(value)

    def in_era(request):
        meta = request.get("params", {}).get("_meta", {}) | {LOG_LEVEL: "debug"}
        return modern(request, {"elicitation": {}}, **meta) if revision == MODERN else request

    wire = connect()
    opening = ("InitializeResult", initialize(revision, {"elicitation": {}}))
    if revision == MODERN:
        opening = ("DiscoverResult", message("server/discover", id=1))
    for kind, request in (opening, *REQUESTS):
        *notifications, response = wire.exchange(in_era(request))
        check("JSONRPCMessage", response)
        check(kind, response["result"])
        for notification in notifications:
            check("ServerNotification", notification)
    for request in (message("nope", id=1), tool_call("nope"), message("resources/read", {"uri": "x://y"}, 1)):
        check("JSONRPCErrorResponse" if revision >= "2025-11-25" else "JSONRPCError", wire.ask(in_era(request)))
    asked = wire.ask(in_era(tool_call("pay", {"to": "a", "amount": 1})))
    if revision == MODERN:
        check("InputRequiredResult", asked["result"])
        check("InputRequiredResult", wire.ask(in_era(tool_call("survey")))["result"])
    else:
        check("ElicitRequest", asked) if revision >= "2025-06-18" else check("CallToolResult", asked["result"])


def test_older_revisions_get_only_what_they_know(connect):
    wire = connect()
    wire.ask(initialize("2024-11-05"))
    assert wire.ask(message("tools/list", id=1))["result"]["tools"][0].keys() == {"name", "description", "inputSchema"}
    assert wire.ask(tool_call("add", {"x": 1}))["result"] == {"content": [{"type": "text", "text": "2"}]}
    kinds = [block["type"] for block in wire.ask(tool_call("media"))["result"]["content"]]
    assert kinds == ["text", "image", "resource", "resource", "text"]


@pytest.mark.parametrize("asked", ["1999-01-01", MODERN])
def test_the_handshake_offers_its_newest_for_an_unknown_version(connect, asked):
    assert connect().ask(initialize(asked))["result"]["protocolVersion"] == "2025-11-25"


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (message("tools/list", id=0), -32602),
        (message("server/discover", id=0), -32602),
        (message("tools/list", {"_meta": {VERSION: MODERN}}, 0), -32602),
        (message("tools/list", {"_meta": {VERSION: "2030-01-01", CAPABILITIES: {}}}, 0), -32022),
        (modern(message("ping", id=0)), -32601),
        (modern(initialize()), -32601),
        (modern(message("tools/list", id=0), **{LOG_LEVEL: "loud"}), -32602),
        (modern(message("tools/list", {"cursor": "x"}, 0)), -32602),
        (modern(message("tools/call", {"name": "add", "arguments": [1]}, 0)), -32602),
        ({"id": 0, "method": "ping"}, -32600),
    ],
)
def test_errors_keep_their_id(connect, request_, code):
    reply = connect().ask(request_)
    assert (reply["id"], reply["error"]["code"]) == (0, code)


def test_both_eras_run_side_by_side(connect):
    wire = connect()
    assert wire.ask(modern(message("server/discover", id=1)))["result"]["instructions"] == "A tool."
    wire.ask(initialize())
    assert "resultType" not in wire.ask(tool_call("add", {"x": 1}))["result"]
    assert wire.ask(modern(tool_call("add", {"x": 1})))["result"]["resultType"] == "complete"


def test_only_2025_03_26_has_batches(connect):
    batch = [tool_call("add", {"x": 1}, id=1), message("notifications/x"), message("ping", id=2), initialize(id=3)]
    wire = connect()
    wire.ask(initialize("2025-03-26"))
    assert [(reply["id"], "error" in reply) for reply in wire.ask(batch)] == [(1, False), (2, False), (3, True)]
    assert wire.exchange([message("notifications/x")]) == []
    assert wire.ask([])["error"]["code"] == -32600
    wire.ask(initialize("2025-06-18"))
    assert wire.ask(batch)["error"]["code"] == -32600

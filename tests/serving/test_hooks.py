"""The authenticator, health checks and eager services."""

import asyncio
import json
import os
import sys
import threading

import httpx
import pytest
from support import PATIENCE, modern, opfold, tool_call
from web import answer, headers_for, serving, until

from opfold import App, Caller, Context, UsageError
from opfold.compiler.analysis import serving as analysis
from opfold.testing import ProtocolError

ANN = {"Authorization": "Bearer key-of-ann"}


@pytest.fixture(scope="module")
def folder(desk, tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def client(desk, folder):
    with serving("--threads", 1, command=desk.command, cwd=folder, logs_bugs=True) as client:
        yield client
    assert "key-" not in client.server.log()


def health(client, **headers):
    reply = client.using(path="/healthz").send(None, headers, "GET")
    return reply.status, reply.json


def test_a_token_becomes_the_caller(client):
    asked = client.call("whoami", headers=ANN | {"x-tenant": "north"}).json["result"]["structuredContent"]
    assert (asked["subject"], asked["token"], asked["tenant"], asked["client"]) == ("ann", "key-of-ann", "north", None)
    assert "key-of-ann" not in asked["shown"] and "north" not in asked["shown"]
    greeted = client.using(ANN).session().send(tool_call("whoami"))
    assert json.loads(greeted.text)["client"] == ["tests", "1"]
    assert client.call("reset", headers={"Authorization": "Bearer key-of-bob"}).status == 403


@pytest.mark.parametrize(
    ("token", "status"),
    [
        (None, 401),
        ("key-of-eve", 401),
        ("kéy", 401),
        ("key-that-breaks", 500),
        ("key-of-nobody", 500),
        ("key-while-down", 503),
    ],
)
def test_nobody_else_is_let_in(client, token, status):
    reply = client.call("whoami", headers={"Authorization": token and f"Bearer {token}", "X-Api-Key": "key-in-header"})
    assert (reply.status, "key-" in reply.error) == (status, False)
    assert status != 401 or reply.headers["WWW-Authenticate"].startswith("Bearer ")
    client.server.wait_for_log(f"outcome=http:{status}")


def test_an_answer_is_authenticated_while_its_call_holds_the_serial_thread(client):
    session = client.using(ANN).session()
    with session.begin(tool_call("question")) as call:
        question = call.event()
        (key,) = question["params"]["requestedSchema"]["properties"]
        assert session.send(answer(question, {"action": "accept", "content": {key: "Ann"}})).status == 202
        assert call.read().text == "Ann"


def test_health_needs_no_token_or_host_and_reveals_nothing(client, folder):
    assert health(client, Host="10.1.2.3:8000") == (200, {"status": "ok"})
    for name, logged in (("sick", "db.internal is down"), ("unwell", "ready returned False")):
        (folder / name).touch()
        assert health(client) == (503, {"status": "unavailable"})
        client.server.wait_for_log(logged)
        (folder / name).unlink()
    assert client.using(path="/healthz").send(None, method="HEAD").status == 200


@pytest.mark.skipif(os.name == "nt", reason="this sends a POSIX signal")
@pytest.mark.parametrize("workers", [1, 2])
def test_health_answers_while_the_serial_thread_is_busy_and_while_draining(desk, tmp_path, workers):
    with serving("--workers", workers, command=desk.command, cwd=tmp_path) as client:
        assert client.call("ticket_list", headers=ANN).text == "7"  # SQLite was opened on the thread that uses it
        with client.begin(modern(tool_call("block", {"gate": "gate"})), ANN) as call:
            client.server.wait_for_log("blocked")
            assert health(client)[0] == 200
            client.server.process.terminate()
            if workers == 1:  # an idle worker closes the connections that it has just accepted
                until(lambda: health(client)[0] == 503)
                assert client.call("whoami", headers=ANN).status == 503
            (tmp_path / "gate").touch()
            assert call.read().status == 200
        assert client.server.process.wait(PATIENCE) == 0
        assert client.server.log().count("database closed") == workers


@pytest.mark.parametrize("options", ["", "--http --port 0", "--http --port 0 --workers 2"])
def test_an_eager_service_that_fails_stops_the_start(desk, tmp_path, options):
    (tmp_path / "no-database").touch()
    done = desk.spawn("mcp", "serve", *options.split(), cwd=tmp_path)
    assert done.code != 0 and "is serving" not in done.stderr and "Traceback" not in done.stderr
    assert "cannot start without the service database: The database is down." in done.stderr


def test_only_a_server_makes_an_eager_service(desk):
    served = desk.spawn("mcp", "serve")
    assert (served.code, served.stdout, served.stderr.splitlines()) == (0, "", ["database opened", "database closed"])
    for argv in ("mcp serve --no-eager", "ticket purge", "--help"):
        done = desk.spawn(*argv.split())
        assert (done.code, "database" in done.stdout + done.stderr) == (0, False)


def test_no_caller_reaches_a_hook(desk):
    for id in ("authenticator:who", "health:ready", "eager:database"):
        assert desk.client().call("relay", {"id": id}).is_error
        with pytest.raises(UsageError):
            desk.app.invoke(id)


def test_the_test_kit(desk, tmp_path, monkeypatch):
    asked = desk.client(token="key-of-bob", headers={"X-Tenant": "south"}).call("whoami").structured
    assert (asked["subject"], asked["tenant"], asked["client"]) == ("bob", "south", ["opfold.testing", "1"])
    with pytest.raises(ProtocolError, match="token is not valid"):
        desk.client(token="key-of-eve")
    local = desk.app.invoke("whoami")
    assert (local["subject"], local["tenant"], local["client"]) == (None, None, None)
    monkeypatch.chdir(tmp_path)
    assert desk.client().is_healthy()
    (tmp_path / "sick").touch()
    assert not desk.client().is_healthy()


def test_other_authentication_is_refused_beside_an_authenticator(desk):
    with pytest.raises(UsageError, match="--token-env would have no effect"):
        desk.app.asgi(token_env="TOKEN")
    endpoint = desk.app.asgi(oauth_issuer="https://id.example.com", url="https://tools.example.com/mcp")
    assert "/.well-known/oauth-protected-resource/mcp" in endpoint.paths


def mounted(endpoint):
    return httpx.AsyncClient(transport=httpx.ASGITransport(endpoint), base_url="http://localhost")


def test_an_async_authenticator_that_is_defined_after_the_endpoint():
    app = App("t")
    endpoint = app.asgi(implied_scopes={"admin": "read"})
    kept = Caller("ann", ["admin"])

    @app.operation(scopes=["read"])
    async def token(context: Context) -> str:
        await asyncio.sleep(0.01)
        return context.caller.token

    @app.authenticator
    async def who(token):
        return kept if token.startswith("ann") else None

    async def main():
        request = modern(tool_call("token"))
        async with endpoint.lifespan(), mounted(endpoint) as client:
            headers = [headers_for(request) | {"Authorization": f"Bearer {each}"} for each in ("ann1", "ann2", "eve")]
            return await asyncio.gather(*(client.post("/mcp", json=request, headers=each) for each in headers))

    first, second, third = asyncio.run(main())
    assert [each.json()["result"]["content"][0]["text"] for each in (first, second)] == ["ann1", "ann2"]
    assert (third.status_code, kept.token, kept.scopes) == (401, None, {"admin"})


def test_a_stuck_health_check_takes_one_thread(monkeypatch):
    monkeypatch.setitem(analysis._TIMEOUTS, "health", 0.05)
    app, gate, started = App("t"), threading.Event(), []
    app.health(lambda: started.append(1) or gate.wait(PATIENCE))
    endpoint = app.asgi()

    async def main():
        async with endpoint.lifespan(), mounted(endpoint) as client:
            for _ in range(3):
                replies = await asyncio.gather(*(client.get("/healthz") for _ in range(10)))
                assert {reply.status_code for reply in replies} == {503}
            assert started == [1]
            gate.set()
            while (await client.get("/healthz")).status_code != 200:
                await asyncio.sleep(0.01)

    asyncio.run(main())
    assert "/healthz" in endpoint.paths and "/healthz" not in App("t").asgi().paths


def test_the_hooks_of_included_apps(project, tmp_path):
    source = """
        import sys
        from opfold import App
        app = App("part")
        class Pool: ...
        @app.service(scope="app", eager=True)
        def pool() -> Pool:
            print("{0} made", file=sys.stderr)
            return Pool()
        @app.operation
        def {0}() -> None: ...
    """
    direct, lazy = project(source.format("direct")), project(source.format("lazy"))
    outer = project(f"""
        import {direct.name}
        from opfold import App
        app = App("outer")
        app.include({direct.name}.app)
        app.include("{lazy.name}:app", "later")
    """)
    with outer.serve() as server:
        assert not server.call("later_lazy").get("isError")
        server.finish()
        assert server.log() == "direct made\n"
    assert "warning OP104: eager pool" in str(opfold("check", f"{outer.name}:app", cwd=outer.folder))


def test_a_health_check_that_exits_does_not_end_the_server():
    app = App("t")
    app.health(lambda: sys.exit(1))

    async def main():
        async with mounted(app.asgi()) as client:
            return await client.get("/healthz")

    assert asyncio.run(main()).status_code == 503


def test_an_included_authenticator_does_not_leave_a_server_open():
    part, outer = App("part"), App("outer")
    part.authenticator(lambda token: None)
    outer.include(part)
    with pytest.raises(UsageError, match="An included app has an authenticator"):
        outer.asgi()
    assert outer.asgi(allow_unauthenticated=True).authority is None


@pytest.mark.parametrize("later", [None, Caller("bob", ["read"]), Caller("ann")], ids=["revoked", "other", "narrowed"])
def test_a_stream_ends_when_its_token_gives_less(monkeypatch, later):
    monkeypatch.setattr("opfold.mcp.http.exchange.RECHECK", 0.001)
    app, answers = App("t"), [later, *[Caller("ann", ["read"])] * 3]

    @app.authenticator
    async def check(token: str) -> Caller | None:
        return answers.pop()

    async def listen():
        request = modern({"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": {"notifications": {}}})
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app.asgi()), base_url="http://localhost") as client:
            headers = {name: value for name, value in headers_for(request).items() if value}
            return await client.post("/mcp", json=request, headers=headers | ANN)

    assert "acknowledged" in asyncio.run(asyncio.wait_for(listen(), PATIENCE)).text
    assert answers == []


def test_nor_does_that_of_a_lazy_include(project):
    part = project("from opfold import App\napp = App('part')\napp.authenticator(lambda token: None)")
    outer = project(f"from opfold import App\napp = App('outer')\napp.include('{part.name}:app', 'part')")
    done = outer.spawn("mcp", "serve", "--http", "--port", "0")
    assert (done.code, "An included app has an authenticator" in done.stderr) == (2, True)

    async def without_its_lifespan():
        async with mounted(outer.subject.asgi()) as client:
            await client.post("/mcp", json={})

    with pytest.raises(UsageError, match="An included app has an authenticator"):
        asyncio.run(without_its_lifespan())


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("app.health(lambda: True)", 200),
        ("app.health(lambda: False)", 503),
        ("import os; assert 'TOOL_IS_BROKEN' not in os.environ", 503),
    ],
)
def test_a_lazy_include_has_a_say_in_the_servers_health(project, line, status):
    part = project(f"from opfold import App\napp = App('part')\n{line}")
    outer = project(f"from opfold import App\napp = App('outer')\napp.include('{part.name}:app', 'part')")
    with serving("--allow-unauthenticated", command=outer.command, env={"TOOL_IS_BROKEN": "1"}, logs_bugs=True) as web:
        assert httpx.get(f"http://127.0.0.1:{web.port}/healthz").status_code == status
    if "health" in line:
        assert outer.client().is_healthy() == (status == 200)

"""Where a shared server's features meet: nobody gets another's credential or file, and no record shows one."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import message, modern, tool_call
from web import FORMS, answer, serving

SOURCE = """
    import base64, contextvars, json, logging, sys, time
    from collections.abc import Iterator
    from concurrent.futures import ThreadPoolExecutor
    from dataclasses import dataclass
    from pathlib import Path
    from typing import Annotated

    from opfold import App, Caller, Context, Credential, Inject, OperationError, ProtocolError

    app, part = App("desk"), App("part")
    Token = Annotated[str, Credential("DESK_TOKEN")]
    if "pytest" not in sys.modules:
        logging.basicConfig(level=logging.INFO)

    @dataclass
    class Api:
        token: str

    class Pool: ...

    @app.service(scope="app")
    def pool() -> Pool:
        time.sleep(0.05)  # so that many users wait for the one whose call makes it
        return Pool()

    @app.service
    def api(token: Token, pool: Pool) -> Iterator[Api]:
        yield Api(token)

    @app.authenticator
    def who(token: str) -> Caller:
        logging.getLogger("directory").info("GET /whose?key=%s", token)
        return Caller(token.rpartition("-")[2])

    def mark(token):
        return token.rpartition("-")[2]

    @app.operation(read_only=True)
    async def mine(api: Inject[Api], context: Context) -> str:
        logging.getLogger("upstream").info("GET /?key=%s&bearer=%s", api.token, context.caller and context.caller.token)
        return mark(api.token)

    @app.operation(read_only=True, paged=True, parallel=True)
    def pages(api: Inject[Api]) -> Iterator[str]:
        return (f"{mark(api.token)} {app.invoke('mine')}" for _ in range(2))

    @app.operation(parallel=True)
    def asking(context: Context) -> str:
        said = context.ask("Who?")
        return f"{said} {mark(context.service(Api).token)} {app.invoke('mine')}"

    @app.operation(background=True)
    def job(context: Context) -> str:
        time.sleep(0.05)
        with ThreadPoolExecutor() as threads:
            nested = threads.submit(contextvars.copy_context().run, app.invoke, "mine", separate=True).result()
        return f"{mark(context.service(Api).token)} {nested}"

    @part.operation
    def included(token: Token = "nobody") -> str:
        return token

    app.include(part)

    @app.operation
    def stray() -> str:
        with ThreadPoolExecutor() as threads:
            return threads.submit(part.invoke, "included").result()

    @app.operation(read_only=True, parallel=True)
    def read(path: Path) -> str:
        return path.read_text()

    @app.prompt
    def quote(path: str) -> str:
        return app.invoke("read", {"path": path}, surface="mcp")

    @app.prompt
    def relay(id: str) -> str:
        return app.invoke(id, surface="mcp")

    @app.middleware
    def audit(call):
        try:
            yield
        except Exception:
            logging.getLogger("audit").exception("%s failed", call.arguments)
            raise

    @app.operation(mcp_formatter=lambda url: {}[url])
    def formatted(token: Token) -> str:
        return f"/?key={token}"

    @app.operation
    def leak(how: str, token: Token, context: Context) -> int:
        url = f"https://example.com/ab?key={token}"
        if how == "httpx":
            import httpx
            client = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(500)))
            client.get(url, params={"token": token})
            client.get(url).raise_for_status()
        if how == "pydantic":
            import pydantic
            pydantic.TypeAdapter(int).validate_python(f"{url}&then={token}")
        if how == "data":
            raise ProtocolError(-32000, "Refused.", {"request": {"urls": [url]}})
        if how == "basic":
            raise OperationError(base64.b64encode(f"ann:{token}".encode()).decode())
        raise OperationError(f"{token.strip()}, {json.dumps(token)} or {context.caller and context.caller.token}")
"""
SERVERS_OWN = {"DESK_TOKEN": "s3cr3t-server"}
SECRET = "s3cr3t/+ é0123456789ab=d3adb33f"
TRACES = re.compile("s3cr3t|d3adb33f|czNjcjN0|czNjcjN|M2NyM3Q|nMzY3IzdC")


@pytest.fixture(scope="module")
def desk(project):
    return project(SOURCE)


@pytest.fixture(scope="module", params=[1, 2], ids=["alone", "workers"])
def anybody(request, desk, tmp_path_factory):
    root = tmp_path_factory.mktemp("files") / "root"
    root.mkdir()
    (root / "inside").write_text("inside")
    (root.parent / "outside").write_text("outside")
    (root / "link").symlink_to(root.parent / "outside")
    flags = ("--workers", request.param, "--page-chars", 12, "--background-after", 0.01, "--log-calls", "--verbose")
    with serving(*flags, "--root", root, command=desk.command, env=SERVERS_OWN, logs_bugs=True) as client:
        yield client
    log = client.server.log()
    assert "GET /whose?key=<token>" in log and not TRACES.search(log)


def as_user(anybody, name):
    return anybody.using({"Authorization": f"Bearer s3cr3t-bearer-{name}", "X-Api-Token": f"s3cr3t-api-{name}"})


def structured(reply):
    return reply.json["result"]["structuredContent"]


def result_of_job(call, reply):
    while "job" in (held := reply.json["result"].get("structuredContent", {})):
        reply = call("job_wait", {"job": held["job"]})
    return reply.text


@pytest.mark.parametrize("is_modern", [True, False], ids=["modern", "handshake"])
def test_fifty_users_at_once(anybody, is_modern):
    def visit(number):
        name = f"u{number}"
        user, other = as_user(anybody, name), as_user(anybody, "other")
        session = user if is_modern else user.session()

        def call(tool, arguments=None):
            return user.call(tool, arguments) if is_modern else session.send(tool_call(tool, arguments))

        first = structured(call("pages"))
        cursor = {"cursor": first["next_cursor"]}
        assert first["result"] == structured(call("pages", cursor))["result"] == [f"{name} {name}"]
        assert "earlier pages have changed" in other.call("pages", cursor).text

        reply = {"action": "accept", "content": {"value": name}}
        if is_modern:
            asked = call("asking").json["result"]
            answers = dict.fromkeys(asked["inputRequests"], reply)
            retry = {"requestState": asked["requestState"], "inputResponses": answers}
            assert other.call("asking", **retry).json["error"]["code"] == -32602
            said = user.call("asking", **retry).text
        else:
            with session.begin(tool_call("asking")) as stream:
                question = stream.event()
                assert session.send(answer(question), other.headers).status == 404
                session.send(answer(question, reply))
                said = stream.event()["result"]["content"][0]["text"]
        assert said == f"{name} {name} {name}"

        started = call("job")
        if handle := started.json["result"].get("structuredContent", {}).get("job"):
            assert other.call("job_wait", {"job": handle}).json["result"]["isError"]
        assert result_of_job(call, started) == f"{name} {name}"

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(visit, range(50)))


def test_a_thread_without_its_context_cannot_call_an_included_app_as_the_server(anybody):
    assert as_user(anybody, "ann").call("stray").text == "nobody"


def prompt(name, **arguments):
    return modern(message("prompts/get", {"name": name, "arguments": arguments}, id=1), FORMS)


def test_every_worker_keeps_to_the_roots(anybody):
    ann = as_user(anybody, "ann")

    def visit(_):
        assert ann.call("read", {"path": "inside"}).text == "inside"
        for path in ("../outside", "link"):
            assert "expected a path inside" in ann.call("read", {"path": path}).text
            assert "expected a path inside" in ann.send(prompt("quote", path=path)).error

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, range(16)))


def test_a_prompt_cannot_relay_to_a_filtered_tool(desk):
    asked = {"name": "relay", "arguments": {"id": "stray"}}
    assert desk.client().request("prompts/get", asked)["messages"]
    with pytest.raises(Exception, match="There is no operation 'stray'"):
        desk.client(read_only=True).request("prompts/get", asked)


WAYS = ["httpx", "pydantic", "data", "basic", "respelled"]


@pytest.mark.parametrize("how", WAYS)
def test_no_reply_shows_a_credential(anybody, how):
    reply = as_user(anybody, "ann").call("leak", {"how": how}, {"X-Api-Token": SECRET})
    said = json.dumps(reply.json)
    assert re.search("Internal error|<DESK_TOKEN>", said) and not TRACES.search(said)


def test_nor_does_a_command_or_a_log_on_stdio(desk):
    env = {"DESK_TOKEN": SECRET}
    done = desk.spawn("leak", "httpx", env=env)
    assert "INFO:httpx:HTTP Request: GET https://example.com/ab?key=<DESK_TOKEN>" in done.stderr
    assert "ERROR:audit:{'how': 'httpx'} failed\nTraceback" in done.stderr and not TRACES.search(done.stderr)
    done = desk.run("leak", "respelled", env={"DESK_TOKEN": "s3cr3t\n"})
    assert done.code == 1 and not TRACES.search(done.stderr)
    with desk.serve(env=env) as server:
        replies = [server.ask(tool_call("leak", {"how": how})) for how in WAYS]
        assert server.call("formatted")["isError"]
        server.finish()
    assert "KeyError: '/?key=<DESK_TOKEN>'" in server.log() and not TRACES.search(f"{replies} {server.log()}")

"""Offers to switch protocols, and calls that stay quiet."""

import json
import socket
import sys
import time
from http.client import HTTPResponse

import pytest
from support import PATIENCE, ROOT, StdioServer, modern, run, tool_call
from web import Client, free_port, is_listening, need, serving, until

SUMS = [json.dumps(tool_call("add", {"x": x, "y": 1})) for x in (1, 2)]


def texts(output):
    return [json.loads(line)["result"]["content"][0]["text"] for line in output.splitlines()]


def test_curl_offers_http2(client):
    post = ["-sS", "--http2", "--noproxy", "*", "-w", "\\n", client.url, "-H", "Content-Type: application/json", "-d"]
    done = run(need("curl"), *post, SUMS[0], "--next", *post, SUMS[1])
    assert (done.code, texts(done.stdout)) == (0, ["2", "3"])


def test_java_offers_http2(client):
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    done = run(need("java"), *quick_start, ROOT / "tests/http/Post.java", client.url, *SUMS)
    assert (done.code, texts(done.stdout)) == (0, ["2", "3"])


@pytest.mark.parametrize("step", [7, 1 << 20])
@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("protocol", ["h2c", "websocket"])
def test_an_offer_is_declined_however_the_request_is_cut(client, protocol, is_chunked, step):
    head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    head += f"Connection: Upgrade\r\nUpgrade: {protocol}\r\n"
    with socket.create_connection(("127.0.0.1", client.port), PATIENCE) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for body, total in zip(SUMS, "23", strict=True):
            chunked = f"Transfer-Encoding: chunked\r\n\r\n{len(body):x}\r\n{body}\r\n0\r\n\r\n"
            data = (head + (chunked if is_chunked else f"Content-Length: {len(body)}\r\n\r\n{body}")).encode()
            for start in range(0, len(data), step):
                connection.sendall(data[start : start + step])
                time.sleep(0.001)
            with HTTPResponse(connection) as response:
                response.begin()
                assert texts(response.read()) == [total]


@pytest.mark.parametrize(("parser", "said"), [("httptools", "--http h11"), ("h11", "'text': '2'")])
def test_a_host_that_drops_the_body_is_named_with_the_remedy(parser, said):
    port = free_port()
    script = f"import sample, uvicorn; uvicorn.run(sample.app.asgi(), port={port}, http={parser!r})"
    with StdioServer([sys.executable, "-c", script], handshake=False, cwd=ROOT / "tests/http") as server:
        until(lambda: is_listening(port))
        assert said in str(Client(port).send(SUMS[0].encode(), {"Connection": "Upgrade", "Upgrade": "h2c"}).json)
        server.process.terminate()


@pytest.fixture(scope="module")
def impatient():
    script = "import sample, opfold.mcp.http.channel as channel; channel.KEEP_ALIVE = 0.05; sample.app.run()"
    with serving(command=[sys.executable, "-c", script], cwd=ROOT / "tests/http") as client:
        yield client


@pytest.mark.parametrize("era", [modern, dict])
@pytest.mark.parametrize("tool", ["wait", "block"])
def test_a_quiet_call_gets_a_stream_and_comments_until_its_result(impatient, tmp_path, tool, era):
    gate = tmp_path / "gate"
    with impatient.begin(era(tool_call(tool, {"gate": str(gate)}))) as call:
        assert call.response.read(9) == b":\n\n" * 3
        gate.touch()
        assert (call.read().text, call.headers["Content-Type"]) == ("passed", "text/event-stream")


def test_but_not_if_its_client_takes_only_json(impatient, tmp_path):
    gate = tmp_path / "gate"
    with impatient.begin(tool_call("wait", {"gate": str(gate)}), {"Accept": "application/json"}) as call:
        time.sleep(0.2)
        gate.touch()
        assert (call.read().text, call.headers["Content-Type"]) == ("passed", "application/json")

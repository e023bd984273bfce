"""An MCP server on loopback HTTP, with one worker, under wrk: 32 connections for a second a turn, with no session.

The server and wrk are pinned to different cores.
One reply is checked in full. wrk then checks the status and the result's text in every other.
"""

import http.client
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from environment import launch
from measure import Failure, Probe, Sample, contender_of, last_line

from probes.child import Child, started
from probes.messages import STATELESS, Call, results

HOST, ID = "127.0.0.1", 4


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def post_when_up(child: Child, port: int, body: bytes, headers: dict[str, str]) -> bytes:
    while child.process.poll() is None:
        with closing(http.client.HTTPConnection(HOST, port)) as connection:
            try:
                connection.request("POST", "/mcp", body, headers)
            except ConnectionRefusedError:
                time.sleep(0.05)
            else:
                return connection.getresponse().read()
    raise child.stopped()


def under_load(call: Call) -> Probe:
    body = call.request(ID)
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": call.revision,
    }
    if call.revision == STATELESS:
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": call.tool}

    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        port = free_port()
        ours = contender_of(label) == "opfold"
        server = [*launch(label, "features"), "mcp", "serve", "--http", "--port"] if ours else launch(label, "web")
        wrk = ["wrk", "-t1", "-c32", "-d1s", "-s", str(Path(__file__).with_name("wrk.lua"))]
        wrk += [f"-H{name}: {value}" for name, value in headers.items()]
        wrk += [f"http://{HOST}:{port}/mcp", "--", body.decode(), str(call.value(ID))]

        # Each on a core of its own, or the scheduler decides how much of the server's core wrk takes.
        cores = sorted(os.sched_getaffinity(0))
        server = ["taskset", "-c", str(cores[0]), *server]
        wrk = ["taskset", "-c", str(cores[-1]), *wrk]

        def sample() -> float:
            done = subprocess.run(wrk, capture_output=True)
            if done.returncode:
                raise Failure(f"wrk exited {done.returncode}: {last_line(done.stderr)}")
            microseconds, right, wrong, errors = map(int, last_line(done.stdout).split())
            if wrong or errors or not right:
                raise Failure(f"{right} right replies, {wrong} wrong ones and {errors} socket errors")
            return microseconds / 1e6 / right

        with started([*server, str(port)]) as child:
            call.check(ID, *results([post_when_up(child, port, body, headers)], [ID]))
            yield sample

    return probe

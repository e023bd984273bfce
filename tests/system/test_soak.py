"""A million calls, some of them abandoned or cancelled, leave the server's memory flat."""

import asyncio
import json
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from support import initialize, message, modern, tool_call
from web import FORMS, answer, headers_for, serving

from opfold.mcp.protocol import LOG_LEVEL

pytestmark = [pytest.mark.skipif(sys.platform != "linux", reason="this reads /proc"), pytest.mark.timeout(900)]

CLIENTS, ROUNDS, CALLS = 20, 10, 1_000_000
BURST = 25  # calls sent at once on one connection, which keeps the client's share of the processor small


def encoded(request, session=None):
    body = json.dumps(request).encode()
    headers = headers_for(request) | {"Host": "localhost", "Content-Length": len(body), "Mcp-Session-Id": session}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return f"POST /mcp HTTP/1.1\r\n{lines}\r\n".encode() + body


SYNC = encoded(modern(tool_call("add", {"x": 1, "y": 2})))
ASYNC = encoded(modern(tool_call("echo", {"text": "3"})))
STREAMED = encoded(modern(tool_call("count"), progressToken=1, **{LOG_LEVEL: "info"}))
LINGER = tool_call("linger", _meta={"progressToken": 1})
ABANDONED = [
    encoded(modern(LINGER, progressToken=1)),
    encoded(modern(message("subscriptions/listen", {"notifications": {"toolsListChanged": True}}, 1))),
]
END = b"\r\n0\r\n\r\n"


async def response(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 20"), head
    length = re.search(rb"content-length: (\d+)", head)
    return head + await (reader.readexactly(int(length[1])) if length else reader.readuntil(END))


async def event(reader):
    await reader.readuntil(b"data: ")
    return json.loads(await reader.readline())


async def visit(port, counts):
    """One client's life: a hundred calls and more, and no goodbye."""
    (reader, writer), (stream, side) = [await asyncio.open_connection("127.0.0.1", port) for _ in range(2)]

    async def ask(request):
        writer.write(request)
        return await response(reader)

    session = re.search(rb"mcp-session-id: (\S+)", await ask(encoded(initialize(capabilities=FORMS))))[1].decode()
    await ask(encoded(message("resources/subscribe", {"uri": "note://a"}, 1), session))
    for request in (SYNC, ASYNC, ASYNC, encoded(tool_call("add", {"x": 1, "y": 2}), session)):
        writer.write(request * BURST)
        for _ in range(BURST):
            assert b'"text":"3"' in await response(reader)
    assert b"counted" in await ask(STREAMED)

    side.write(encoded(LINGER, session))
    await event(stream)
    await ask(encoded(message("notifications/cancelled", {"requestId": 1}), session))
    assert b"result" not in await stream.readuntil(END)

    side.write(encoded(tool_call("delete", {"name": "a"}), session))
    await ask(encoded(answer(await event(stream)), session))
    assert b"deleted a" in await stream.readuntil(END)

    last = counts["visits"] % 3
    side.write([*ABANDONED, encoded(tool_call("delete", {"name": "a"}), session)][last])
    await event(stream)
    for each in (writer, side):
        each.close()
        await each.wait_closed()
    counts.update(visits=1, calls=4 * BURST + 3)


def test_memory_stays_flat():
    counts, sizes = Counter(), []

    async def crowd(port, target):
        async def keep_visiting():
            while counts["calls"] < target:
                await visit(port, counts)

        await asyncio.gather(*(keep_visiting() for _ in range(CLIENTS)))

    # Calls or streams that were not let go would soon reach these limits, and be refused.
    with serving("--max-calls", 10 * CLIENTS, "--max-streams", 10 * CLIENTS) as client:
        status = Path(f"/proc/{client.server.process.pid}/status")
        for round in range(1, ROUNDS + 1):
            asyncio.run(crowd(client.port, CALLS * round // ROUNDS))
            sizes.append(int(re.search(r"VmRSS:\s*(\d+)", status.read_text())[1]))
    print(f"{dict(counts)}; resident KiB after each round: {sizes}")
    assert sizes[-1] - sizes[1] < 2048, sizes

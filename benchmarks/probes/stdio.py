"""An MCP server on stdio.

The client does as little as it can: requests are encoded before the clock starts, the timed loop is os.write and
os.read, and every reply is parsed and checked after the clock stops.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from environment import executable, launch
from measure import Probe, Sample, contender_of, expect

from probes.child import Child, started
from probes.messages import HANDSHAKE, INITIALIZE, INITIALIZED, Call, encode, results

INTEGERS = {"x": "integer", "y": "integer"}


def server(label: str, app: str) -> list[str]:
    program = [str(executable())] if "one file" in label else launch(label, app)
    return [*program, "mcp", "serve"] if contender_of(label) == "opfold" else program


class Session:
    """Each method does some work, checks it and returns the time it took."""

    def __init__(self, child: Child) -> None:
        self.child, self.ids = child, itertools.count(1)

    def handshake(self) -> float:
        start = perf_counter()
        reply = self.child.exchange(INITIALIZE)
        self.child.exchange(INITIALIZED, lines=0)
        elapsed = perf_counter() - start
        expect(results(reply, [0])[0]["protocolVersion"], HANDSHAKE)
        return elapsed

    def calls(self, call: Call, count: int = 1, pipelined: bool = False) -> float:
        ids = list(itertools.islice(self.ids, count))
        requests, exchange = [call.request(id) for id in ids], self.child.exchange
        batch = b"".join(requests) if pipelined else b""
        start = perf_counter()
        replies = [exchange(batch, count)] if pipelined else list(map(exchange, requests))
        elapsed = perf_counter() - start
        for id, result in zip(ids, results(list(itertools.chain(*replies)), ids), strict=True):
            call.check(id, result)
        return elapsed / count

    def list_tools(self, count: int) -> float:
        """Fetch every page of a catalog of so many tools."""
        elapsed, tools, params = 0.0, [], {}
        while params is not None:
            id = next(self.ids)
            request = encode("tools/list", params, id=id)
            start = perf_counter()
            reply = self.child.exchange(request)
            elapsed += perf_counter() - start
            [page] = results(reply, [id])
            tools += page["tools"]
            params = {"cursor": page["nextCursor"]} if page.get("nextCursor") else None
        expect(sorted(tool["name"] for tool in tools), sorted(["math_add", *(f"add{n}" for n in range(1, count))]))
        for tool in tools:
            expect({name: part["type"] for name, part in tool["inputSchema"]["properties"].items()}, INTEGERS)
            expect(tool["description"][:16], "Add two integers")
        return elapsed


Work = Callable[[Session], float]


def running(app: str, work: Work, handshake: bool = True) -> Probe:
    """The work alone, on a server that stays up."""

    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        with started(server(label, app)) as child:
            session = Session(child)
            if handshake:
                session.handshake()
            yield lambda: work(session)

    return probe


def calling(app: str, call: Call, count: int = 20, pipelined: bool = False) -> Probe:
    return running(app, lambda session: session.calls(call, count, pipelined), call.revision == HANDSHAKE)


def spawning(app: str, work: Work) -> Probe:
    """Spawn, handshake and the work, on a new server each time."""

    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        command = server(label, app)

        def sample() -> float:
            start = perf_counter()
            with started(command) as child:
                session = Session(child)
                return perf_counter() - start + session.handshake() + work(session)

        yield sample

    return probe

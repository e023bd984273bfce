"""`mcp serve`."""

from __future__ import annotations

import gc

from opfold.runtime import Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Uncollected:
    """Imports make many objects and no garbage, so spare the first call the collector's search through them."""

    def __enter__(self) -> None:
        self._pausing = gc.isenabled() and not gc.get_freeze_count()
        if self._pausing:
            gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._pausing:
            gc.freeze()
            gc.unfreeze()  # which leaves them all in the oldest generation
            gc.enable()


def serve(
    terminal: Host,
    *,
    verbose: bool | None = None,
    output_schemas: bool | None = None,
    max_bytes: int | None = None,
    max_depth: int | None = None,
    max_calls: int | None = None,
    grace: float | None = None,
) -> None:
    """Serve the operations as MCP tools, on standard input and output.

    With --yes, operations that ask for confirmation run without it.

    Args:
        verbose: Log every message received and sent on standard error.
        output_schemas: Publish output schemas. Turn this off for a client that rejects them.
        max_bytes: The longest message. Default: 64 MiB.
        max_depth: The deepest nesting in a message. Default: 128.
        max_calls: The most calls in flight. Default: 1024.
        grace: Seconds that a running call gets to finish when the server is ending. Default: 30.
    """
    given: dict[str, Any] = dict(locals())
    program = given.pop("terminal").program
    with _Uncollected():
        from opfold.mcp import stdio
        from opfold.mcp.settings import Settings

    if code := stdio.serve(program, Settings(program.about["serve"], given, {"yes": terminal.confirmed or None})):
        raise SystemExit(code)

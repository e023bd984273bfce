"""Importing an app when its command line may turn out to start a server."""

from __future__ import annotations

from opfold.analysis.locating import locate
from opfold.cli import SERVE, Route
from opfold.runtime import streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from opfold.definition import App


def load_app(target: str, argv: Sequence[str] | None) -> App:
    """Whatever is printed during the import goes to standard error, and for a server it stays that way."""
    if argv is None:
        return locate(target)
    streams.protect()
    is_server = False
    try:
        app = locate(target)
        route = Route(app._load(), argv)
        flags = app._load().about["flags"]
        is_server = route.id == SERVE and not any(flags.get(each) == "help" for each in route.rest)
        return app
    finally:
        if not is_server:
            streams.release()

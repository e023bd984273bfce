"""Importing an app when its command line may turn out to start a server."""

from __future__ import annotations

from opfold.analysis.locating import locate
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
        registry = app._load().registry
        words = [token.lower().replace("_", "-") for token in argv]
        is_server = any(
            registry.commands.get(" ".join(words[:count])) == "opfold:serve" for count in range(len(words) + 1)
        )
        is_server = is_server and not any(registry.flags.get(word) == "help" for word in words)
        return app
    finally:
        if not is_server:
            streams.release()

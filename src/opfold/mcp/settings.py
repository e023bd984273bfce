"""What can be set on a server: by `App(serve=...)`, then by the options of `mcp serve` or `app.asgi(...)`."""

from __future__ import annotations

from opfold.runtime.errors import UsageError
from opfold.runtime.jsontext import MAX_DEPTH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Settings:
    yes = False
    verbose = False
    output_schemas = True
    max_bytes = 64 * 1024 * 1024
    max_depth = MAX_DEPTH
    max_calls = 1024
    grace = 30.0
    answer_timeout = 600.0
    page_size = 1000
    cache_seconds = 0.0

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        """A later layer wins, except where its value is None."""
        known = [name for cls in type(self).__mro__ for name in vars(cls) if name[0] != "_"]
        for name, value in (item for layer in layers for item in layer.items() if item[1] is not None):
            if name not in known:
                from opfold.runtime.wording import nearest

                match = nearest(name, known)
                raise UsageError(f"{name} is not a server setting.", f"Did you mean {match}?" if match else None)
            default = getattr(self, name)
            if type(default) in (int, float):
                least = type(default) is int  # counts start at one, and times at zero
                if type(value) not in (int, type(default)) or not value >= least:
                    raise UsageError(f"The server setting {name} must be a number, at least {least:d}.")
            elif type(default) is bool and type(value) is not bool:
                raise UsageError(f"The server setting {name} must be True or False.")
            setattr(self, name, value)

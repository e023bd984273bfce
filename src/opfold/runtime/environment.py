"""Parameters that come from environment variables. No message here shows a value."""

from __future__ import annotations

import os

from opfold.runtime.errors import ABSENT, Invalid, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SWITCHES = {"1": True, "yes": True, "on": True, "0": False, "no": False, "off": False}


def variable(name: str, convert: Callable[[Any], Any], required: bool, is_bool: bool = False) -> Any:
    """The converted value of a variable, or ABSENT. An empty variable counts as unset."""
    text = os.environ.get(name)
    if not text:
        if required:
            raise Unavailable(f"The environment variable {name} is not set.", hint=f"Set {name} and try again.")
        return ABSENT
    try:
        return convert(_SWITCHES.get(text.lower(), text) if is_bool else text)
    except Invalid as error:
        what = error.at(name, None, secret=True)[0].expected
    # Raised out here, so that the error does not keep the value in its context.
    raise Unavailable(f"The environment variable {name} is invalid: expected {what}.")

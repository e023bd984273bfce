"""Which regular expressions a schema may hold. A client that cannot compile one refuses the whole tool."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from opfold.program.catalog import Schema

# No possessive repeat or atomic group is used here: on early releases of Python 3.11, they match too much.
_ESCAPE = r"\\[nrtfv^$\\.*+?()[\]{}|/]|\\u(?![dD][89a-fA-F])\w{4}|\\x\w\w"
_SHORTHAND = r"|\\[dDsSwWb]"  # JavaScript's \d and \w are ASCII only, so they could refuse a result that passed here
_REPEAT = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??(?!\+)"
_LOOKAROUND = r"\(\?<?[=!]"


def is_portable(pattern: str, is_result: bool) -> bool:
    """Whether JavaScript reads a pattern as Python does."""
    import re

    escape = _ESCAPE if is_result else _ESCAPE + _SHORTHAND
    # Without its flag u, JavaScript takes a character past U+FFFF for two, which breaks a range.
    member = rf"(?:{escape}|\\-|[^\\\]\U00010000-\U0010ffff])(?<!\\[dDsSwW](?=-[^\]]))"
    members = rf"\[(?:\^|(?!\^))(?:{member})+\]"
    token = rf"{escape}|{members}|(?P<repeat>{_REPEAT})|(?P<look>{_LOOKAROUND})|\(\?:|\((?!\?)|[^\\[\]{{}}(*+?]"
    next_token = re.compile(token, re.ASCII).match
    groups: list[bool] = []  # for each that is open, whether it is a lookaround, which JavaScript does not repeat
    position, follows_lookaround = 0, False
    while position < len(pattern):
        found = next_token(pattern, position)
        if found is None or (follows_lookaround and found["repeat"]):
            return False
        if found[0].startswith("("):
            groups.append(found["look"] is not None)
        follows_lookaround = found[0] == ")" and bool(groups) and groups.pop()
        position = found.end()
    return True


def without_unportable(schema: Schema) -> Schema:
    """A copy of a library's schema for an argument, less the patterns that are not portable."""
    copy = {key: _inside(value) for key, value in schema.items()}
    if isinstance(copy.get("pattern"), str) and not is_portable(copy["pattern"], is_result=False):
        del copy["pattern"]
    return copy


def _inside(value: object) -> Any:
    if isinstance(value, list):
        return list(map(_inside, value))
    return without_unportable(value) if isinstance(value, dict) else value

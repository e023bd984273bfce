"""The values that several words build up: lists, tuples, mappings and records."""

from __future__ import annotations

from opfold.convert.containers import decoded
from opfold.convert.problems import BadArguments, Invalid, expected
from opfold.convert.scalars import Undecodable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from opfold.cli.parser import Arguments, Path
    from opfold.program.commands import ListSlot, SeveralSlot, Slot

_LOOKED_AT = 200  # the characters at the start of a word in which its opening brackets are counted


class _Words(list[str]):
    """The items of a value that could also have come whole, as one word of JSON."""


def is_whole_list(word: str, slot: ListSlot) -> bool:
    """Whether a word starts with more brackets than any one item can."""
    brackets = slot["brackets"]
    return brackets is not None and "".join(word[:_LOOKED_AT].split()).startswith("[" * (brackets + 1))


def _is_json_tuple(word: str, slot: ListSlot | SeveralSlot) -> bool:
    """Whether a word is a whole tuple, or a list of them, and not a first item such as the pattern `[0-9]`."""
    try:
        found = decoded(word, "a list")
    except Invalid:
        return False
    if not isinstance(found, list):
        return False
    return len(found) == slot["width"] or (slot["action"] == "list" and all(type(item) is list for item in found))


def words_wanted(arguments: Arguments, path: Path, slot: Slot, first: str) -> int:
    """How many words, starting with `first`, complete a fixed tuple."""
    if slot["action"] != "list" and slot["action"] != "several":
        return 1
    begun: Any = arguments
    for key in (*path, slot["key"]):
        begun = begun.get(key) if isinstance(begun, dict) else None
    if type(begun) is _Words and len(begun) < slot["width"]:  # as in `--point 1 --point 2`
        return slot["width"] - len(begun)
    return 1 if _is_json_tuple(first, slot) else slot["width"]


def add(arguments: Arguments, path: Path, slot: Slot, given: Any, name: str, is_secret: bool) -> None:
    """Join what was given to what the slot holds. Raises BadArguments, under `name`."""
    try:
        for key in path:
            arguments[key] = _as_object(arguments.get(key))
            arguments = arguments[key]
        arguments[slot["key"]] = _joined(arguments.get(slot["key"]), slot, given)
    except Invalid as error:
        raise BadArguments(error.at(name, None, secret=is_secret)) from None


def _joined(before: Any, slot: Slot, given: Any) -> Any:
    if slot["action"] == "list":
        return _with_item(before if type(before) is list else [], slot, given)
    if slot["action"] == "several":
        return _with_words(before, slot["width"], given if type(given) is list else [given])
    if slot["action"] == "count" and given is True:
        return _one_more(before or 0)
    if slot["action"] == "pairs":
        return _with_pair(_as_object(before), given)
    if slot["action"] == "record" and before is not None:
        return merged(_as_object(before), _as_object(given))
    return given


def _one_more(count: int | str) -> int | str:
    try:
        return int(count) + 1
    except ValueError:  # as after `--verbose=loud`, which the converter refuses
        return count


def _stands_alone(words: list[str]) -> bool:
    """Whether what was given for a tuple is JSON, good or bad, and not its items."""
    return len(words) == 1 and (words[0] == "null" or words[0].lstrip()[:1] == "[")


def _with_item(items: list[Any], slot: ListSlot, given: str | list[str]) -> list[Any]:
    item = given[0] if isinstance(given, list) and _stands_alone(given) else given
    if isinstance(item, str) and is_whole_list(item, slot):
        items += decoded(item, "a list")
    else:
        items.append(item)
    return items


def _with_words(before: Any, width: int, words: list[str]) -> str | _Words:
    begun = before if type(before) is _Words else _Words([] if before is None else [before])
    if width > 1 and len(begun) + len(words) > width:
        begun.clear()  # of two whole tuples, the last counts
    begun += words
    is_whole = len(begun) == 1 if width == 1 else _stands_alone(begun)
    return begun[0] if is_whole else begun


def _with_pair(pairs: dict[str, Any], word: str) -> dict[str, Any]:
    key, equals, value = word.partition("=")
    is_pair = equals and word.lstrip()[:1] != "{"
    pairs.update({key: value} if is_pair else _as_object(word, "key=value or a JSON object"))
    return pairs


def _as_object(value: object, what: str = "a JSON object") -> dict[str, Any]:
    found = {} if value is None else decoded(value, what)
    if not isinstance(found, dict):
        raise expected(what, value)
    return found


def merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Lay one object over another, at every depth."""
    result = under | over
    for key in under.keys() & over.keys():
        if isinstance(under[key], dict) and isinstance(over[key], dict):
            result[key] = merged(under[key], over[key])
    return result


def mark_undecodable(value: Any) -> Any:
    """The same arguments, with each word whose bytes are not UTF-8 as `Undecodable`."""
    if isinstance(value, dict):
        return {mark_undecodable(key): mark_undecodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mark_undecodable(item) for item in value]
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:  # Python hands over each bad byte as half a surrogate pair
            return Undecodable(value)
    return value


def over_file(arguments: Arguments, file: str) -> tuple[Arguments, Collection[str]]:
    """The arguments laid over those of `--json-args`, and the keys that only the file gave."""
    from opfold.convert.jsonfile import read_object

    given = read_object(file)
    return merged(given, arguments), given.keys() - arguments.keys()

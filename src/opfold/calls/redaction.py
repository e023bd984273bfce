"""Taking secrets out of what a call reports. Libraries put tokens into their errors, mostly as part of a URL."""

import json
import re
import traceback
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import quote, quote_plus

from opfold.calls.tracebacks import format_failure
from opfold.errors import OperationError, ProtocolError

_SHORTEST = 4  # characters; shorter values turn up in any message by chance
_QUOTED = 24  # the characters of a long value that are enough to know it by, since a message may cut it short
_ELLIPSES = ("...", "…")
_RESERVED = "!$&'()*+,/:;=?@[]%"  # what a library leaves alone in a URL that it is given whole
_DEEPEST = 8
_LONGEST_MESSAGE = 20_000  # these two bound the search, and past either a message is left out whole
_MOST_VALUES = 10_000
_LAYOUT = re.compile(r'[ |]*(?:File "|(?:\+ Exception Group )?Traceback \(most recent|\+-)')

_Span = tuple[int, int, str]  # a start and an end in a message, and the name that takes their place


def _spellings(names: Mapping[str, str]) -> dict[str, str]:
    """From names by value, the same names by each value as it is, as `repr` or JSON shows it, and in a URL."""
    found: dict[str, str] = {}
    for text, name in names.items():
        if len(text) >= _SHORTEST:
            data = text.encode(errors="replace")
            escaped = (repr(text)[1:-1], repr(data)[2:-1], json.dumps(text)[1:-1])
            in_urls = (quote(data), quote(data, ""), quote(data, _RESERVED), quote_plus(data))
            found |= dict.fromkeys((text, *escaped, *in_urls), name)
    return found


def _in_base64(text: str) -> Iterator[str]:
    """As part of longer data, as in Basic authentication. The characters that its neighbours share are left out."""
    data = text.encode(errors="replace")
    for start in range(3):
        if len(whole := data[start : start + (len(data) - start) // 3 * 3]) >= _SHORTEST:
            yield b64encode(whole).decode()


def _whole(message: str, names: Mapping[str, str], enough: int = _QUOTED) -> Iterator[_Span]:
    for text, name in names.items():
        start = message.find(text[:enough])
        while start >= 0:
            end = start + min(len(text), enough)
            while end < len(message) and end - start < len(text) and message[end] == text[end - start]:
                end += 1
            yield start, end, name
            start = message.find(text[:enough], end)


def _cut(message: str, names: Mapping[str, str]) -> Iterator[_Span]:
    """A value's start before an ellipsis, as pydantic and our own messages shorten a text. `_whole` has longer ones."""
    for text, name in names.items():
        for gap in _ELLIPSES if text[:_SHORTEST] in message else ():
            for length in range(_SHORTEST, min(len(text), _QUOTED)):
                for start, end, _ in _whole(message, {text[:length] + gap: name}, length + len(gap)):
                    yield start, end - len(gap), name


def _replaced(message: str, spans: Iterable[_Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end, name in sorted(spans):
        if start >= done:
            parts += (message[done:start], f"<{name}>")
        done = max(done, end)
    return "".join((*parts, message[done:]))


class Redactor:
    """For a call's credentials, given as names by value. They are few, so it can afford to look hard."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        self.secrets = secrets
        secrets = {form: name for text, name in secrets.items() for form in (text, text.strip())}
        encoded = {form: name for text, name in secrets.items() for form in _in_base64(text)}
        self._names = _spellings(secrets) | encoded

    def text(self, message: str) -> str:
        spans = [*_whole(message, self._names)]
        if any(gap in message for gap in _ELLIPSES):
            spans += _cut(message, self._names)
            # A value's end after an ellipsis is its start before one, when both are read backwards.
            backwards, names = message[::-1], {text[::-1]: name for text, name in self._names.items()}
            ends = (*_whole(backwards, names), *_cut(backwards, names))
            spans += [(len(message) - end, len(message) - start, name) for start, end, name in ends]
        return _replaced(message, spans)

    def data(self, value: Any, depth: int = 0) -> Any:
        """Mends the texts in lists, tuples and dicts. Gives the same object if none needs that."""
        if isinstance(value, str):
            return clean if (clean := self.text(value)) != value else value
        if type(value) not in (list, tuple, dict) or depth == _DEEPEST:
            return value
        parts = list(value.items() if type(value) is dict else value)
        mended = [self.data(part, depth + 1) for part in parts]
        return value if all(new is old for new, old in zip(mended, parts, strict=True)) else type(value)(mended)


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error, and those that its traceback shows."""
    found = [error]
    for each in found:  # which grows
        yield each
        earlier = each.__cause__ or (None if each.__suppress_context__ else each.__context__)
        related = (earlier, *(each.exceptions if isinstance(each, BaseExceptionGroup) else ()))
        found += [other for other in related if other is not None and not any(other is seen for seen in found)]


def _messages(error: BaseException) -> str:
    """All that any surface says of an error, but for the lines of source."""
    parts = [part for each in _chain(error) for part in traceback.format_exception_only(each)]
    if isinstance(error, OperationError):
        parts.append(f"{error.message} {error.hint} {error.data if isinstance(error, ProtocolError) else ''}")
    return "".join(parts)


def redacted(error: BaseException, redactor: Redactor) -> BaseException:
    """The same error with its texts mended. If it would still show a secret, a stand-in of the same name."""
    hide = redactor.text
    if hide(text := _messages(error)) == text:
        return error
    for each in _chain(error):
        for name in ("args", "code", "filename", "filename2", "strerror", *vars(each)):
            with suppress(AttributeError, TypeError):  # not all errors have these, and some are read-only
                if (clean := redactor.data(value := getattr(each, name))) is not value:
                    setattr(each, name, clean)
    if hide(text := _messages(error)) == text:
        return error
    stand_in: BaseException
    if isinstance(error, OperationError):
        stand_in = OperationError(hide(str(error.message)), error.hint and hide(str(error.hint)))
        stand_in.exit_code = error.exit_code
    else:
        base = Exception if isinstance(error, Exception) else BaseException
        stand_in = type(type(error).__name__, (base,), {})(hide(str(error)))
    original = "".join(format_failure(error))
    stand_in.add_note(f"This stands for an error that showed a credential:\n{hide(original)}")
    stand_in.__suppress_context__ = True
    return stand_in


def _values(secrets: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Each text and number at any depth, with the name of what holds it."""
    pending = list(secrets.items())
    for name, value in pending:
        if isinstance(value, Mapping):
            pending += ((name, each) for each in value.values())
        elif isinstance(value, list | tuple):
            pending += ((name, each) for each in value)
        elif value is not None and not isinstance(value, bool) and len(text := str(value)) >= _SHORTEST:
            yield name, text


def traceback_without(error: BaseException, secrets: Mapping[str, object]) -> str:
    """For a server's log. In the exceptions' messages, each value gives way to its name: `KeyError: '<user>'`."""
    values = list(islice(_values(secrets), _MOST_VALUES + 1))
    names = _spellings({text[:_LONGEST_MESSAGE]: name for name, text in values})
    parts = []
    for part in format_failure(error):
        if not values or _LAYOUT.match(part):
            parts.append(part)
        elif len(values) > _MOST_VALUES or len(part) > _LONGEST_MESSAGE:
            parts.append(f"{part.partition(':')[0][:100].rstrip()}: (left out, as it may quote the arguments)\n")
        else:
            parts.append(_replaced(part, _whole(part, names)))
    return "".join(parts)

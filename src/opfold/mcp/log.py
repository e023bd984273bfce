"""The server's log: the logger "opfold", or standard error if the author has set up no handler for it."""

from __future__ import annotations

import os
import sys
from functools import cache, lru_cache
from time import gmtime, strftime, time_ns

from opfold.errors import DefinitionError
from opfold.text import escape_controls, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from logging import Logger

    from opfold.calls.context import Caller

INFO, WARNING, ERROR = 20, 30, 40  # as in `logging`, which a server that has nothing to say never imports


@cache
def _logger() -> Logger:
    import logging

    return logging.getLogger("opfold")


def log(text: str, level: int = WARNING, facts: Mapping[str, object] | None = None) -> None:
    """`facts` become attributes of the record. On standard error, a line that has them starts with the time."""
    logger = _logger()
    if not logger.level:  # or the root's default level would drop the lines that an option asked for
        logger.setLevel(INFO)
    if logger.hasHandlers():
        logger.log(level, "%s", escape_controls(text), extra=facts)
    elif logger.isEnabledFor(level):
        try:
            sys.stderr.write(f"opfold: {_now() if facts else ''}{escape_controls(text)}\n")
            sys.stderr.flush()
        except (AttributeError, OSError, ValueError):
            pass  # a closed log is no reason to stop serving


def _now() -> str:
    seconds, milliseconds = divmod(time_ns() // 1_000_000, 1000)
    return f"{_spelled(seconds)}.{str(milliseconds).zfill(3)}Z "


@lru_cache(maxsize=1)
def _spelled(seconds: int) -> str:
    return strftime("%Y-%m-%dT%H:%M:%S", gmtime(seconds))


def _word(text: str | None) -> str:
    """A caller chooses some of these values, so none may pass for another field or another line."""
    if text is None:
        return "-"
    if text not in ("", "-") and text.isprintable() and not (" " in text or '"' in text or "=" in text):
        return text
    return '"' + one_line(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


@lru_cache(maxsize=256)
def _fields(method: str | None, operation: str | None, caller: str | None, outcome: str) -> str:
    return f"method={_word(method)} operation={_word(operation)} caller={_word(caller)} outcome={_word(outcome)}"


def log_request(
    method: str | None,
    operation: str | None,
    caller: Caller | None,
    outcome: str,
    seconds: float,
    has_failed: bool,
    reason: str | None = None,
) -> None:
    """One line for one request. `reason` is for our own refusals only: an operation's message may quote arguments."""
    subject = None if caller is None else str(caller.subject)
    line = f"{_fields(method, operation, subject, outcome)} duration={seconds * 1000:.1f}ms"
    facts = {"method": method, "operation": operation, "caller": subject, "outcome": outcome, "duration": seconds}
    log(f"{line} reason={_word(reason)}" if reason else line, WARNING if has_failed else INFO, facts)


def log_message(verb: str, message: bytes) -> None:
    """For `--verbose`."""
    from opfold.mcp.summary import summary

    log(f"{verb} {summary(message)}", INFO)


def internal_failure(error: BaseException, secrets: Mapping[str, object] | None = None) -> str:
    """Log a bug, without the values in `secrets`. The client gets only its class and a reference."""
    from opfold.calls.redaction import traceback_without

    reference = os.urandom(4).hex()
    details = str(error) if isinstance(error, DefinitionError) else traceback_without(error, secrets or {})
    log(f"failure {reference}:\n{details.rstrip()}", ERROR)
    return f"Internal error: {type(error).__name__} (reference {reference} in the server's log)."

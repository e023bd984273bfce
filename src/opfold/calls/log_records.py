"""Keeps a call's credentials out of what anybody logs during it. httpx, for one, logs the URL of each request."""

import logging
import traceback
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from opfold.calls.job import current

if TYPE_CHECKING:
    from opfold.calls.redaction import Redactor

_STANDARD = vars(logging.LogRecord("", 0, "", 0, "", (), None)).keys()


@cache
def watch_log_records() -> None:
    """From now on, for every logger.

    A filter would see only the loggers or handlers that exist already, and a record factory would not see `extra=`.
    """
    make_record = logging.Logger.makeRecord

    def make_redacted_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        if (job := current.get()) is not None and (redactor := job.redactor()) is not None:
            _mend(record, redactor)
        return record

    logging.Logger.makeRecord = make_redacted_record  # type: ignore[method-assign]


def _mend(record: logging.LogRecord, redactor: "Redactor") -> None:
    """A record that shows no credential is left as it is, and so are the objects that it refers to."""
    record.msg, record.args = redactor.data(record.msg), redactor.data(record.args)
    with suppress(Exception):  # a bad format is for the handler to report, and must not fail the call
        if (clean := redactor.text(message := record.getMessage())) != message:
            record.msg, record.args = clean, ()
    for name in vars(record).keys() - _STANDARD:
        value = vars(record)[name] = redactor.data(vars(record)[name])
        with suppress(Exception):  # a formatter shows an object, such as a URL, by either
            if any(redactor.text(text) != text for text in (str(value), repr(value))):
                vars(record)[name] = redactor.text(str(value))
    if isinstance(record.exc_info, tuple) and record.exc_info[1] is not None:
        shown = "".join(traceback.format_exception(*record.exc_info)).rstrip()
        if (clean := redactor.text(shown)) != shown:
            record.exc_info, record.exc_text = None, clean

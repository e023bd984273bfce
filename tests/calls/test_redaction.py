import logging

import pytest

from opfold import App, Caller
from opfold.calls.log_records import watch_log_records
from opfold.calls.redaction import Redactor

TOKEN = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN"


@pytest.mark.parametrize("gap", ["...", "…"])
def test_a_value_that_was_cut_short_at_any_place(gap):
    hide = Redactor({TOKEN: "T"}).text
    for kept in range(4, len(TOKEN)):
        assert hide(f"key={TOKEN[:kept]}{gap}{TOKEN[-kept:]}&more") == f"key=<T>{gap}<T>&more"
    assert hide(plain := f"Ticket 01234 is open{gap} and 0123 too") == plain


def test_a_record_keeps_its_shape(caplog):
    app, log = App("t"), logging.getLogger("somebody")

    @app.operation
    def work() -> None:
        log.warning({"event": "sent", "urls": [f"/?key={TOKEN}"]})
        log.warning("%s took %d ms", TOKEN, 3)
        log.warning("%s", KeyError(TOKEN))
        log.warning("plain %s", "text", exc_info=ValueError("plain"))

    watch_log_records()
    app.invoke("work", caller=Caller("ann", token=TOKEN))
    structured, formatted, opaque, plain = caplog.records
    assert structured.msg == {"event": "sent", "urls": ["/?key=<token>"]}
    assert (formatted.args, opaque.getMessage()) == (("<token>", 3), "'<token>'")
    assert (plain.args, plain.exc_info[0]) == (("text",), ValueError)


def test_extra_is_redacted_and_the_authors_objects_are_left_alone(caplog):
    app, headers, plain = App("t"), {"Authorization": f"Bearer {TOKEN}"}, object()

    @app.operation
    def work() -> None:
        extra = {"key": TOKEN, "headers": headers, "cause": KeyError(TOKEN), "count": 3, "plain": plain}
        logging.getLogger("somebody").warning("sent", extra=extra)

    watch_log_records()
    app.invoke("work", caller=Caller("ann", token=TOKEN))
    [record] = caplog.records
    assert (record.key, record.headers, record.cause) == ("<token>", {"Authorization": "Bearer <token>"}, "'<token>'")
    assert (record.count, record.plain, headers) == (3, plain, {"Authorization": f"Bearer {TOKEN}"})

"""Text that `fromisoformat` would misread, and digits that Python cannot hold."""

from datetime import UTC, datetime, time, timedelta

import pytest

from opfold import App, UsageError


def converted(cls, text):
    app = App("t")

    @app.operation
    def echo(value: cls):
        return value

    return app.invoke("echo", {"value": text})


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2030-01-01T23:59:59.999999999Z", datetime(2030, 1, 1, 23, 59, 59, 999999, UTC)),
        ("20300101T103000,5", datetime(2030, 1, 1, 10, 30, 0, 500000)),
        ("2030-01-01 10:30", datetime(2030, 1, 1, 10, 30)),
        ("2030-01-01", datetime(2030, 1, 1)),
        ("23:59:59.999999999z", time(23, 59, 59, 999999, UTC)),
        ("PT0.999999999S", timedelta(microseconds=999999)),
        ("-PT0.999999999S", -timedelta(microseconds=999999)),
        ("PT1.5S", timedelta(seconds=1.5)),
        ("PT0.5000001H", timedelta(minutes=30, microseconds=360)),
    ],
)
def test_it_is_read_to_the_microsecond(text, value):
    assert converted(type(value), text) == value


@pytest.mark.parametrize(
    ("cls", "text"),
    [
        (time, "10.5"),
        (time, "10:30.5"),
        (time, "1030,5"),
        (datetime, "2030-01-01T10:30.5"),
        (datetime, "2030-01-01T10.30"),
        (datetime, "2030-01-01+02:00"),
        (datetime, "20300101-0500"),
    ],
)
def test_what_would_be_misread_is_refused(cls, text):
    with pytest.raises(UsageError, match="expected a"):
        converted(cls, text)

"""Converters for the standard types that travel as JSON strings.

Each imports its own module, so that a `Path` parameter does not pay for `decimal`.
"""

from opfold.convert.problems import expected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_DIGITS = 4300  # Python's own limit for integers


def _parsed(value: "Any", parse: "Callable[[str], Any]", what: str) -> "Any":
    if isinstance(value, str):
        try:
            return parse(value)
        except (ValueError, OverflowError):
            pass
    raise expected(what, value)


def is_missing_class(cls: type) -> bool:
    """Whether it is that of `NA` or `NaT`, which pandas has in place of None. `NaT` passes for a datetime."""
    return cls.__name__ in ("NaTType", "NAType")


def _checked(value: "Any", cls: type, what: str) -> "Any":
    if is_missing_class(type(value)):
        raise expected(what, None)
    if isinstance(value, cls):
        return value
    raise expected(what, value)


def to_bytes(value: "Any") -> "Any":
    import binascii

    if isinstance(value, (bytes, bytearray)):
        return bytes(value)
    return _parsed(value, lambda text: binascii.a2b_base64(text, strict_mode=True), "Base64 text")


def from_bytes(value: "Any") -> str:
    import binascii

    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise expected("bytes", value)
    return binascii.b2a_base64(value, newline=False).decode()


def to_decimal(value: "Any") -> "Any":
    import decimal

    if isinstance(value, (str, int, float, decimal.Decimal)) and not isinstance(value, bool):
        try:
            number = decimal.Decimal(str(value) if isinstance(value, float) else value)
        except decimal.InvalidOperation:
            pass
        else:
            if number.is_finite():
                if abs(number.adjusted()) > MAX_DIGITS or len(number.as_tuple().digits) > MAX_DIGITS:
                    raise expected(f"a decimal number of at most {MAX_DIGITS} digits", value)
                return number
    raise expected("a decimal number", value)


def from_decimal(value: "Any") -> str:
    import decimal

    # sum([]) is the integer 0, whatever it was meant to add.
    if type(value) is int or (isinstance(value, decimal.Decimal) and value.is_finite()):
        return str(value)
    raise expected("a finite Decimal", value)


def to_path(value: "Any") -> "Any":
    import pathlib

    # Path("") is the current folder, which an unset shell variable must not come to mean.
    if isinstance(value, pathlib.PurePath) or (isinstance(value, str) and value and "\0" not in value):
        return pathlib.Path(str(value))
    raise expected("a path", value)


def from_path(value: "Any") -> str:
    import pathlib

    return str(_checked(value, pathlib.PurePath, "a Path"))


def to_uuid(value: "Any") -> "Any":
    import uuid

    return value if isinstance(value, uuid.UUID) else _parsed(value, uuid.UUID, "a UUID")


def from_uuid(value: "Any") -> str:
    import uuid

    return str(_checked(value, uuid.UUID, "a UUID"))


def to_date(value: "Any") -> "Any":
    import datetime

    if type(value) is datetime.date:
        return value
    return _parsed(value, datetime.date.fromisoformat, "a date as YYYY-MM-DD")


def from_date(value: "Any") -> "Any":
    import datetime

    if isinstance(_checked(value, datetime.date, "a date"), datetime.datetime):
        raise expected("a date", value)
    return value.isoformat()


def _clock_text(text: str) -> str:
    """For `fromisoformat`, which refuses a small z, and reads 10:30.5 as half a second past 10:30."""
    whole, point, _ = text.replace(",", ".").partition(".")
    if point and not (whole[-6:-5] == ":" == whole[-3:-2] or (len(whole) >= 6 and whole[-6:].isdigit())):
        raise ValueError
    return text.upper()


def _datetime_text(text: str) -> str:
    """`fromisoformat` would take the offset in 2030-01-01+02:00 for a time."""
    end = 10 if text[4:5] == "-" else 8
    if text[end : end + 1] in ("+", "-"):
        raise ValueError
    return _clock_text(text)


def to_time(value: "Any") -> "Any":
    import datetime

    if isinstance(value, datetime.time):
        return value
    return _parsed(value, lambda text: datetime.time.fromisoformat(_clock_text(text)), "a time as HH:MM:SS")


def from_time(value: "Any") -> "Any":
    import datetime

    return _checked(value, datetime.time, "a time").isoformat()


def to_datetime(value: "Any") -> "Any":
    import datetime

    if isinstance(value, datetime.datetime):
        return _checked(value, datetime.datetime, "a datetime")
    parse = datetime.datetime.fromisoformat
    return _parsed(value, lambda text: parse(_datetime_text(text)), "a date and time as YYYY-MM-DDTHH:MM:SS")


def from_datetime(value: "Any") -> "Any":
    import datetime

    return _checked(value, datetime.datetime, "a datetime").isoformat()


def to_timedelta(value: "Any") -> "Any":
    import datetime

    import msgspec

    if isinstance(value, datetime.timedelta):
        return value
    what = "a duration such as PT1H30M or P2D"
    return _parsed(value, lambda text: msgspec.convert(_to_microseconds(text), datetime.timedelta), what)


def _to_microseconds(duration: str) -> str:
    """msgspec would round further digits, where `fromisoformat` drops them."""
    whole, _, fraction = duration.partition(".")
    return f"{whole}.{fraction[:6]}S" if fraction[-1:] in ("S", "s") and fraction[6:-1].isdigit() else duration


def from_timedelta(value: "Any") -> "Any":
    import datetime

    import msgspec

    span = _checked(value, datetime.timedelta, "a timedelta")
    whole = datetime.timedelta(span.days, span.seconds, span.microseconds)
    if rest := getattr(span, "nanoseconds", 0):  # pandas' own
        return from_nanoseconds(whole // datetime.timedelta(microseconds=1) * 1000 + rest)
    return msgspec.to_builtins(whole)


def from_nanoseconds(count: int) -> str:
    """A duration that is too fine for `timedelta`."""
    seconds, fraction = divmod(abs(count), 10**9)
    return f"{'-' if count < 0 else ''}PT{seconds}.{fraction:09}S"

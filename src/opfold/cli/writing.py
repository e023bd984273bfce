"""Writing to the standard streams, whose reader may leave at any time."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def is_broken_pipe(error: BaseException) -> bool:
    """Whether a write failed because the reader has gone. Windows calls that an invalid argument."""
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and getattr(error, "errno", 0) == 22)


def silence(stream: "Any") -> None:
    """What is still buffered must not fail again at exit."""
    if stream is not None and stream in (sys.__stdout__, sys.__stderr__):
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, stream.fileno())
        os.close(null)


def write_bytes(data: bytes, stream: "Any") -> None:
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(data)
    else:
        stream.write(data.decode("utf-8", "surrogateescape"))
    stream.flush()

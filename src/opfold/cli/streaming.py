"""The consumers that print an iterator result as it comes: as lines, as JSON, or as a formatter's pieces."""

from __future__ import annotations

from _thread import allocate_lock

from opfold.calls.consumer import Consumer, ReaderLeft
from opfold.cli.json_output import json_lines, json_text
from opfold.cli.output import item_text
from opfold.cli.style import is_terminal
from opfold.cli.writing import is_broken_pipe, silence, write_bytes
from opfold.convert import ABSENT
from opfold.errors import OperationError
from opfold.text import escape_controls, keeping_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from threading import Event, Thread
    from typing import Any, TextIO

    from opfold.cli.terminal import Terminal

_FLUSHED_SINGLY = 200  # writes; after these a system call for each would cost more than the items do
_FLUSH_EVERY = 0.1  # seconds; on a busy machine each turn of the timer stalls the call
_BATCH_ITEMS, _BATCH_BYTES = 256, 1 << 16


class Printer(Consumer):
    """Writes bytes so that none waits for long. The first writes are flushed at once, and the rest on a timer."""

    data: Any = ABSENT

    def __init__(self, terminal: Terminal, stream: TextIO) -> None:
        self._terminal = terminal
        self._stream: Any = stream
        self._is_terminal = is_terminal(stream)
        self._buffer: Any = getattr(stream, "buffer", None)
        self._writes = 0
        self._is_timed = False
        self._error: OSError | None = None
        self._timer: tuple[Thread, Event, bool] | None = None

    def write(self, data: bytes) -> None:
        if self._error is None:
            try:
                if self._is_timed:
                    self._buffer.write(data)
                    return
                self._write_now(data)
            except OSError as error:
                self._interrupt(error)
        self._raise_error()

    def _write_now(self, data: bytes) -> None:
        self.has_delivered = True
        if self._is_terminal:
            self._terminal.stop_progress()  # the bar would erase a line that is unfinished
        write_bytes(data, self._stream)
        self._writes += 1
        if self._writes == _FLUSHED_SINGLY and not self._is_terminal and hasattr(self._stream, "reconfigure"):
            self._start_timer()

    def _write_waiting(self) -> None:
        """Write the items that were taken and held back."""

    def _flush(self) -> None:
        try:
            self._write_waiting()
            self._buffer.flush()
        except OSError as error:
            self._interrupt(error)
        except OperationError:
            pass  # it is noted

    def _start_timer(self) -> None:
        from threading import Event, Thread

        def flush_until_ended() -> None:
            while self._error is None and not ended.wait(_FLUSH_EVERY):
                self._flush()

        ended, thread = Event(), Thread(target=flush_until_ended, name="opfold-flush", daemon=True)
        self._timer = thread, ended, self._stream.write_through
        self._stream.reconfigure(write_through=True)  # what the operation prints keeps its place among the items
        self._is_timed = True
        thread.start()

    def _interrupt(self, error: OSError) -> None:
        """Note a failed write, on any thread. The call meets it at its next item, or at its end."""
        self._error = self._error or error
        silence(self._stream)

    def _raise_error(self) -> None:
        if self._error is not None:
            if is_broken_pipe(self._error):
                raise ReaderLeft from None
            raise OperationError(f"Cannot write the result: {self._error.strerror}.") from None

    def close(self) -> None:
        if self._timer is not None:
            (thread, ended, write_through), self._timer = self._timer, None
            ended.set()
            thread.join()
            self._flush()
            if self._error is None:
                self._stream.reconfigure(write_through=write_through)
        self._raise_error()

    def abort(self) -> None:
        try:
            self.close()
        except OperationError:
            pass  # the call's own failure is the one to report


class ItemLines(Printer):
    """An item a line. If the first is a record, they are all kept for a table, whose widths depend on each."""

    def take(self, data: Any) -> None:
        if self.data is not ABSENT:
            self.data.append(data)
            return
        if type(data) is not str:
            if isinstance(data, dict) and not self.has_delivered:
                self.data = [data]
                return
            data = item_text(data)
        if not self._is_terminal:
            self.write((keeping_bytes(data) + "\n").encode("utf-8", "surrogateescape"))
        else:
            self.has_delivered = True
            print(escape_controls(data), flush=True)  # through the progress bar, if there is one


class _Json(Printer):
    """Nothing else can print among these items, so those that come quickly are encoded many at a time."""

    def __init__(self, terminal: Terminal, stream: TextIO) -> None:
        super().__init__(terminal, stream)
        self._waiting: list[Any] = []
        self._batch = 1
        self._lock = allocate_lock()

    def encoded(self, items: list[Any]) -> bytes:
        raise NotImplementedError

    def take(self, data: Any) -> None:
        self._waiting.append(data)
        if len(self._waiting) >= self._batch:
            self._write_waiting()

    def _write_waiting(self) -> None:
        with self._lock:
            items = self._waiting[:]
            del self._waiting[: len(items)]  # the call's thread may have added one since
            if items:
                text = self.encoded(items)
                self.write(text)
                if self._is_timed:
                    self._batch = min(_BATCH_BYTES * len(items) // len(text), _BATCH_ITEMS)

    def _interrupt(self, error: OSError) -> None:
        super()._interrupt(error)
        self._batch = 1


class JsonLines(_Json):
    def encoded(self, items: list[Any]) -> bytes:
        return json_lines(items, self._stream)


class JsonArray(_Json):
    """The closing bracket is the call's result, so it is printed only after the commit."""

    data = b"[]\n"

    def encoded(self, items: list[Any]) -> bytes:
        self.data = b"]\n"
        inside = json_text(items, self._stream)[1:-1].removesuffix("\n")
        return (b"," if self.has_delivered else b"[") + inside.encode()

    def close(self) -> None:
        super().close()
        if self._is_terminal and self.has_delivered:
            self.write(b"\n")


class FormatterPieces(Printer):
    def take(self, data: Any) -> None:
        self.write(as_bytes(data))


def as_bytes(piece: object) -> bytes:
    """One piece of a formatter's output."""
    if isinstance(piece, str):
        return keeping_bytes(piece).encode("utf-8", "surrogateescape")
    if isinstance(piece, (bytes, bytearray, memoryview)):
        return bytes(piece)
    if is_renderable(piece):
        from opfold.cli.rendering import rendered

        return as_bytes(rendered(piece))
    raise TypeError(f"A formatter must yield text, bytes or a rich renderable, not {type(piece).__name__}")


def is_renderable(value: object) -> bool:
    return hasattr(type(value), "__rich_console__") or hasattr(type(value), "__rich__")


def formatted(value: Any) -> bytes | str:
    """What a formatter returned, ready to print."""
    if isinstance(value, (bytes, bytearray)) or is_renderable(value):
        return as_bytes(value)
    return b"".join(map(as_bytes, value)) if hasattr(value, "__next__") else str(value)

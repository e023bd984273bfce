"""Reading standard input in a way that another thread can cut short."""

from __future__ import annotations

import os
import sys

_SHORT_READ, _LONG_READ = 1 << 11, 1 << 18


class OutputGone(Exception):
    """Nobody is reading the replies."""


if sys.platform != "win32":
    import select

    from opfold.process.streams import widen

    class Source:
        def __init__(self, source: int, sink: int) -> None:
            self._source = source
            self._sink = sink
            self._size = _SHORT_READ
            self._is_widened = False
            self._woken, self._waking = os.pipe()  # `wake` writes to this pipe, which ends a poll
            os.set_blocking(self._waking, False)
            self._poll = select.poll()
            self._poll.register(source, select.POLLIN)
            self._poll.register(self._woken, select.POLLIN)
            self._poll.register(sink, 0)

        def read(self, timeout: float | None) -> bytes | None:
            """Empty at the end of input. None if nothing came before `wake` or the timeout."""
            chunk = None
            for descriptor, events in self._poll.poll(timeout and timeout * 1000):
                if descriptor == self._source:
                    try:
                        chunk = os.read(descriptor, self._size)
                    except OSError:
                        return b""
                    self._size = _SHORT_READ if len(chunk) < _SHORT_READ else self._expect_more()
                elif descriptor == self._woken:
                    os.read(descriptor, _SHORT_READ)
                elif events & (select.POLLERR | select.POLLHUP):
                    raise OutputGone
                else:  # macOS cannot poll a device
                    self._poll.unregister(descriptor)
            return chunk

        def _expect_more(self) -> int:
            if not self._is_widened:
                self._is_widened = True
                widen(self._source, self._sink)
                # Once glibc has freed a block this large, it keeps twice as much spare. Otherwise it gives back the
                # memory of each long message, and a tenth of the next one's time goes to page faults.
                bytes(4 << 20)
            return _LONG_READ

        def wake(self) -> None:
            try:
                os.write(self._waking, b"!")
            except BlockingIOError:
                pass  # the pipe is full, so the poll will end anyway

else:
    from _queue import Empty, SimpleQueue
    from _thread import start_new_thread

    class Source:
        """Windows cannot poll a pipe, and holds signal handlers back during a read, so another thread reads."""

        def __init__(self, source: int, sink: int) -> None:
            self._source = source
            self._wanted: SimpleQueue[bool] = SimpleQueue()
            self._chunks: SimpleQueue[bytes | None] = SimpleQueue()
            self._wanted.put(True)
            start_new_thread(self._fetch, ())

        def _fetch(self) -> None:
            try:
                while self._wanted.get() and (chunk := os.read(self._source, _LONG_READ)):
                    self._chunks.put(chunk)
            except OSError:
                pass
            self._chunks.put(b"")

        def read(self, timeout: float | None) -> bytes | None:
            try:
                chunk = self._chunks.get(timeout=0.1 if timeout is None else timeout)
            except Empty:
                return None
            if chunk:
                self._wanted.put(True)
            return chunk

        def wake(self) -> None:
            self._chunks.put(None)

"""The one place that installs signal handlers, so that a forked child gets none of them.

`multiprocessing` ends its workers with SIGTERM. One that kept a server's handler would ignore that, and hang the pool.
"""

from __future__ import annotations

import _signal as signal  # `signal` builds three enums at import
import os
import sys
from _thread import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import FrameType
    from typing import Any

    Handler = Callable[[int, FrameType | None], object]


def _numbers(*names: str) -> tuple[int, ...]:
    return tuple(getattr(signal, name) for name in names if hasattr(signal, name))


INTERRUPT: int = signal.SIGINT
TERMINATE = _numbers("SIGTERM", "SIGBREAK")
HANG_UP = _numbers("SIGHUP")
_ENDING = (INTERRUPT, *TERMINATE, *HANG_UP)

_not_for_children: list[object] = []  # handlers
_masks: dict[int, set[int]] = {}  # of the threads that are forking


class Handlers:
    """Handlers that stay until `restore`. Off the main thread none is installed: the host keeps its signals."""

    def __init__(self) -> None:
        self._replaced: dict[int, tuple[Handler, Any]] = {}

    @property
    def are_installed(self) -> bool:
        return bool(self._replaced)

    def catch(self, numbers: Iterable[int], handler: Handler) -> None:
        for number in numbers:
            try:
                previous = signal.signal(number, handler)
            except ValueError:
                return
            self._replaced[number] = handler, signal.SIG_DFL if previous is None else previous
            _not_for_children.append(handler)

    def catch_unhandled(self, numbers: Iterable[int], handler: Handler) -> None:
        """Leaves alone what the author handles, or `nohup` ignores."""
        self.catch([number for number in numbers if signal.getsignal(number) == signal.SIG_DFL], handler)

    def overhear(self, numbers: Iterable[int], listener: Callable[[], object]) -> None:
        """Tell `listener` before the handlers that are there already."""

        def overheard(number: int, frame: FrameType | None) -> None:
            listener()
            others[number](number, frame)

        others = {number: other for number in numbers if callable(other := signal.getsignal(number))}
        self.catch(others, overheard)

    def restore(self) -> None:
        while self._replaced:
            number, (ours, previous) = self._replaced.popitem()
            try:
                if signal.getsignal(number) is ours:
                    signal.signal(number, previous)
            except ValueError:
                return
            _not_for_children.remove(ours)


def reset_hosts_in_children() -> None:
    """The handlers that are in place now belong to the server that runs us."""
    for handler in map(signal.getsignal, _ENDING):
        if callable(handler) and handler not in _not_for_children:
            _not_for_children.append(handler)


def _before_fork() -> None:
    """A signal that reached the child before its handlers were reset would be lost."""
    if _not_for_children:
        _masks[get_ident()] = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING)


def _after_fork() -> None:
    if (mask := _masks.pop(get_ident(), None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _in_child() -> None:
    if _not_for_children:
        signal.set_wakeup_fd(-1)  # or the parent's event loop would hear the child's signals
    for number in _ENDING:
        if signal.getsignal(number) in _not_for_children:
            signal.signal(number, signal.default_int_handler if number == INTERRUPT else signal.SIG_DFL)
    _after_fork()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)

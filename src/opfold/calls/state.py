"""What all the calls of one app share while it lives."""

import os
import sys
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable

    from opfold.calls.lanes import Threads
    from opfold.calls.loop import OwnLoop
    from opfold.calls.overrides import Override
    from opfold.calls.settings import Settings
    from opfold.calls.store import ServiceStore

    # Called with "tools", "resources" or "prompts" and None, or with "resource" and a URI.
    Listener = Callable[[str, str | None], None]


class AppState:
    """App-scoped services, overrides, threads and listeners. Each is made on first need."""

    # These hold even for a call from a thread that knows of no other call.
    settings: "Settings | None" = None  # set by the command that a whole process runs
    serves_http = False  # set by an endpoint: such a call may be a user's, so it gets no credential of the server's

    def __init__(self) -> None:
        self.overrides: tuple[Override, ...] = ()
        self.listeners: list[Listener] = []
        self.tasks: set[object] = set()  # the asyncio tasks that must not be collected
        self._lock = allocate_lock()
        self._store: ServiceStore | None = None
        self._loop: OwnLoop | None = None
        self._threads: Threads | None = None
        self._is_registered = False
        self._inherited: list[object] = []

    def store(self) -> "ServiceStore":
        if self._store is None:
            from opfold.calls.store import ServiceStore

            with self._lock:
                self._store = self._store or ServiceStore(self)
            self._register()
        return self._store

    def own_loop(self) -> "OwnLoop":
        if self._loop is None:
            from opfold.calls.loop import OwnLoop

            with self._lock:
                self._loop = self._loop or OwnLoop()
            self._register()
        return self._loop

    def is_own_loop(self, loop: "AbstractEventLoop | None") -> bool:
        return loop is None or (self._loop is not None and loop is self._loop.loop)

    def threads(self) -> "Threads":
        if self._threads is None:
            from opfold.calls.lanes import Threads

            with self._lock:
                self._threads = self._threads or Threads()
            self._register()
        return self._threads

    def hand_over(self, successor: "AppState") -> "AppState":
        """A written package serves lists before its app is imported. This gives the app's own state what was set up."""
        if successor.listeners is not self.listeners:
            successor.listeners += self.listeners
            self.listeners = successor.listeners
            successor._threads = self._threads or successor._threads
            successor.settings, successor.serves_http = self.settings, self.serves_http
        return successor

    def notify(self, what: str, uri: str | None = None) -> None:
        for listener in tuple(self.listeners):
            listener(what, uri)

    def close_at_exit(self) -> None:
        """Registering again puts this ahead of the exit handlers of whatever a service has imported meanwhile."""
        import atexit

        atexit.unregister(self.close)
        atexit.register(self.close)

    def _register(self) -> None:
        self.close_at_exit()
        if not self._is_registered and sys.platform != "win32":
            self._is_registered = True
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        """A forked child has none of the threads, and must neither use nor clean up its parent's services."""
        self._inherited += (self._store, self._loop)  # collecting them would run their clean-up
        self._lock = allocate_lock()
        self._store = self._loop = self._threads = None

    def close(self) -> None:
        """Clean up app-scoped services and stop the threads. A later call starts them anew."""
        try:
            if self._threads is not None:
                self._threads.let_finish()  # their services are about to go, and their threads die with the process
            if self._store is not None:
                self._store.close()
        finally:
            if self._threads is not None:
                self._threads.dismiss_idle()
            if self._loop is not None:
                from opfold.calls.waiting import wait

                wait(None, self, self._loop.cancel_tasks(), None)
                loop, self._loop = self._loop, None
                loop.close()

    async def close_async(self) -> None:
        """`close`, leaving the caller's loop free to clean up the services that live on it."""
        import asyncio

        await asyncio.to_thread(self.close)

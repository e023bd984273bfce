"""What `app.override` puts in force."""

from collections.abc import Sequence

from opfold.calls.services import Provider
from opfold.calls.state import AppState
from opfold.calls.store import ServiceStore


class Override:
    """One replacement, in one running app. With `sources`, only the services that those provide are replaced."""

    def __init__(self, state: AppState, cls: object, replacement: object, sources: Sequence[object] | None) -> None:
        self.cls = cls
        self.replacement = replacement
        self.store = ServiceStore(state)  # for the app-scoped services that get built on the replacement
        self._sources = sources
        self._state = state

    def replaces(self, provider: Provider) -> bool:
        return provider.provides == self.cls and (self._sources is None or provider.source in self._sources)

    def __enter__(self) -> None:
        self._state.overrides = (*self._state.overrides, self)

    def __exit__(self, *failure: object) -> None:
        self._state.overrides = tuple(each for each in self._state.overrides if each is not self)
        self.store.close()

"""`app.override`."""

from collections.abc import Iterator
from contextlib import contextmanager

from opfold.runtime.services import Store
from opfold.runtime.shared import Shared


@contextmanager
def override(shared: Shared, cls: object, replacement: object) -> Iterator[None]:
    store = Store(shared)  # for the app-scoped services that get built on the replacement
    shared.overrides = (*shared.overrides, (cls, replacement, store))
    try:
        yield
    finally:
        shared.overrides = tuple(entry for entry in shared.overrides if entry[2] is not store)
        store.close()

"""What belongs to the whole process: its streams, signals, forks and collector, and where Opfold came from."""

import gc
import os
import sys

_MANY = 100_001  # new objects; the odd number tells this threshold from one that an app has chosen


class GcPaused:
    """For imports and analysis. They make many objects and little garbage, so spare the collector its search of them.

    The block may run the author's code. So the collector still runs if very many objects are made, and whatever that
    code sets for it is kept.
    """

    _app_freezes = False  # remembered, since counting what is frozen walks it all

    def __enter__(self) -> None:
        self._usual = gc.get_threshold()[0]
        if 0 < self._usual < _MANY:
            gc.set_threshold(_MANY)

    def __exit__(self, *_: object) -> None:
        if 0 < self._usual < _MANY == gc.get_threshold()[0]:
            GcPaused._app_freezes = GcPaused._app_freezes or gc.get_freeze_count() > 0
            if not GcPaused._app_freezes:
                gc.freeze()
                gc.unfreeze()  # which leaves them all in the oldest generation
            gc.set_threshold(self._usual)


def end_forked_child(error: BaseException | None) -> None:
    """A child that leaves the operation which forked it has nothing more to do: the parent commits and answers."""
    code = 0
    try:
        if isinstance(error, SystemExit):
            code = error.code if isinstance(error.code, int) else int(error.code is not None)
        elif error is not None:
            code = 1
            sys.excepthook(type(error), error, error.__traceback__)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)

"""A bug's traceback, as the author wants to read it."""

import sys
import traceback
from types import FrameType, TracebackType

# What Opfold itself calls. If only these and Opfold are in a traceback, the fault may be Opfold's.
_LIBRARIES = {*sys.stdlib_module_names, "jwt", "msgspec", "opentelemetry", "pydantic", "redis", "rich", "uvicorn"}


def _package(frame: FrameType) -> str:
    """Generated code counts as Opfold's, whether it is in memory or in a written package."""
    names = frame.f_globals
    name = str(names.get("__name__"))
    is_generated = name.startswith("opfold-generated/") or ("GUARD" in names and "link" in names)
    return "opfold" if is_generated else name.partition(".")[0]


def format_failure(error: BaseException) -> list[str]:
    """It starts at the author's code. Opfold's frames stay only if they come after the last of the author's."""
    steps = []
    step = error.__traceback__
    while step is not None:
        steps.append((step, _package(step.tb_frame)))
        step = step.tb_next
    authors = [place for place, (_, package) in enumerate(steps) if package != "opfold" and package not in _LIBRARIES]
    if authors:
        first, last = authors[0], authors[-1]
        steps = [each for each in steps[first:last] if each[1] != "opfold"] + steps[last:]
    shown = None
    for step, _ in reversed(steps):
        shown = TracebackType(shown, step.tb_frame, step.tb_lasti, step.tb_lineno)
    return traceback.format_exception(type(error), error, shown)

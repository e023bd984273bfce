"""Finding an app by its `"package.module:attribute"`."""

import sys

from opfold.definition import Definitions, RunAtImport, is_click_app, is_locating

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NAME_IT = 'Name an App as "package.module:attribute".'


class NotLocated(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        self.cause = cause
        self.fix = fix


def locate(target: str) -> Definitions:
    app: Definitions = _locate(target, lambda found: isinstance(found, Definitions))
    return app


def locate_included(target: str) -> "Any":
    """An App, or a Click or Typer app."""
    return _locate(target, lambda found: isinstance(found, Definitions) or is_click_app(found))


def _locate(target: str, is_app: "Callable[[object], bool]") -> "Any":
    module_name, _, attribute = target.partition(":")
    if not module_name or module_name.startswith("."):
        raise NotLocated(f"{target!r} is not the full name of a module", _NAME_IT)
    token = is_locating.set(True)
    try:
        __import__(module_name)
    except ModuleNotFoundError as error:
        # `importlib.metadata` raises a subclass, with the name of a package that is not installed.
        if type(error) is not ModuleNotFoundError or not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports failed
        raise NotLocated(f"there is no module {module_name!r}", _NAME_IT) from None
    except RunAtImport:
        fix = 'Put that under `if __name__ == "__main__":`.'
        raise NotLocated(f"importing {module_name} calls app.run()", fix) from None
    finally:
        is_locating.reset(token)
    module = sys.modules[module_name]
    app = getattr(module, attribute or "app", None)
    if not is_app(app):
        found = [name for name, value in vars(module).items() if is_app(value)]
        cause = f"{module_name} has no App named {attribute or 'app'!r}"
        raise NotLocated(cause, f"Use {module_name}:{found[0]}." if found else _NAME_IT)
    return app

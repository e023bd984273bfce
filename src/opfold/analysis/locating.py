"""Finding an app by its `"package.module:attribute"`."""

from __future__ import annotations

from importlib import import_module

from opfold.analysis import Mistake
from opfold.definition import App, being_searched


def locate(target: str) -> App:
    module_name, _, attribute = target.partition(":")
    fix = 'Name an App as "package.module:attribute".'
    if not module_name or module_name.startswith("."):
        raise Mistake("bad-include", f"{target!r} is not the full name of a module", fix)
    being_searched.append(module_name)
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports failed
        raise Mistake("bad-include", f"there is no module {module_name!r}", fix) from None
    except SystemExit as error:
        if not isinstance(error.code, App):
            raise
        fix = 'Put that under `if __name__ == "__main__":`.'
        raise Mistake("bad-include", f"importing {module_name} calls app.run()", fix) from None
    finally:
        being_searched.remove(module_name)
    app = getattr(module, attribute or "app", None)
    if not isinstance(app, App):
        found = [name for name, value in vars(module).items() if isinstance(value, App)]
        cause = f"{module_name} has no App named {attribute or 'app'!r}"
        raise Mistake("bad-include", cause, f"Use {module_name}:{found[0]}." if found else fix)
    return app

"""The APP argument of the `opfold` command."""

import os
import sys

from opfold import App, UsageError
from opfold.definition.locating import NotLocated
from opfold.launching import find_app

_TABLE = "[tool.hatch.build.hooks.opfold]"


def configured(key: str, otherwise: str) -> str:
    """What the working folder's project gives the hatchling hook. `otherwise` is what the user can give instead."""
    import tomllib

    try:
        with open("pyproject.toml", "rb") as file:
            value = tomllib.load(file)["tool"]["hatch"]["build"]["hooks"]["opfold"][key]
    except (FileNotFoundError, KeyError, TypeError):
        value = None
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read pyproject.toml: {error}.") from None
    if not isinstance(value, str):
        raise UsageError(f"{otherwise} is missing.", f"Give it, or set {key} under {_TABLE} in pyproject.toml.")
    return value


class Finding:
    """Inside `with Finding(app) as target:`, a module or an App that is not there is the caller's mistake."""

    def __init__(self, given: str) -> None:
        path, colon, attribute = given.rpartition(":")
        if not colon or not attribute.isidentifier():
            path, attribute = given, "app"
        folder, module = os.getcwd(), path
        if path.endswith(".py"):
            if not os.path.isfile(path):
                raise UsageError(f"There is no file {path}.")
            folder, module = os.path.split(os.path.abspath(path).removesuffix(".py"))
            while os.path.isfile(os.path.join(folder, "__init__.py")):
                folder, outer = os.path.split(folder)
                module = outer if module == "__init__" else f"{outer}.{module}"
        elif not os.path.exists(module.partition(".")[0]) and os.path.isdir(
            os.path.join("src", module.partition(".")[0])
        ):
            folder = os.path.abspath("src")
        if folder not in sys.path:
            sys.path.insert(0, folder)
        self.folder = folder
        self.target = f"{module}:{attribute}"

    def __enter__(self) -> str:
        return self.target

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, NotLocated):
            raise UsageError(f"Cannot load {self.target}: {error.cause}.", error.fix) from None


def load(given: str) -> App:
    with Finding(given) as target:
        return find_app(target)

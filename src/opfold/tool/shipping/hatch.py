"""The hatchling build hook, `[tool.hatch.build.hooks.opfold]`: every wheel carries fresh generated code."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from opfold.compiler.noting import unshipped
from opfold.compiler.package import Package
from opfold.errors import OperationError
from opfold.tool.isolating import render_apart

_EXAMPLES = {"app": "mytool.operations:app", "package": "mytool._generated"}


class OpfoldHook(BuildHookInterface):  # type: ignore[type-arg]  # its parameters vary with the version
    PLUGIN_NAME = "opfold"

    def dependencies(self) -> list[str]:
        """Generating imports the app, and so whatever the app needs."""
        return list(self.metadata.core.dependencies) if self.target_name == "wheel" else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel":
            return
        app, package = self._setting("app"), self._setting("package").split(".")
        root = self._import_root(app)
        folder = root.joinpath(*package)
        with self.build_config.set_build_data(build_data):  # an earlier hook may have made a module, as of the version
            included = {Path(each.path).resolve() for each in self.build_config.builder.recurse_included_files()}
        with TemporaryDirectory(prefix="opfold-") as site:
            self._write_metadata(Path(site))
            self._generate(app, root, site, folder, lambda file: version == "editable" or file in included)
        if version != "editable":  # which imports from the tree
            for file in folder.glob("*.py"):  # by force, since the folder is usually in .gitignore
                build_data["force_include"][str(file)] = "/".join([*package, file.name])

    def _write_metadata(self, site: Path) -> None:
        """The project is not installed yet, and its import may ask `importlib.metadata` for its version."""
        folder = site / f"{self.build_config.builder.project_id}.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(self.build_config.core_metadata_constructor(self.metadata), "utf-8")

    def _generate(self, app: str, root: Path, site: str, folder: Path, is_shipped: Callable[[Path], bool]) -> None:
        written = render_apart(app, folder, [site, str(root), *sys.path], is_shipped)
        if written is not None:
            tree, home = Path(self.root).resolve(), folder.resolve()
            for file in written.modules:  # such as a `local_settings.py` that .gitignore keeps out of the wheel
                if file.is_relative_to(tree) and file.parent != home and not is_shipped(file):
                    written = Package.without_code(app, folder, *unshipped(file).args)
            try:
                written.write()
            except OperationError as error:
                self.app.abort(f"Opfold could not generate {app}:\n{error}")
            for note in written.notes:
                self.app.display_warning(f"Opfold: {note}")
            return
        # The command reports the app's mistake, or else writes a package that only starts the app.
        command = [sys.executable, "-B", "-P", "-m", "opfold", "generate", app, "--out", str(folder)]
        path = os.pathsep.join(filter(None, (site, os.environ.get("PYTHONPATH"))))
        done = subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": path}, input=b"", capture_output=True)
        said = done.stderr.decode(errors="replace")
        if done.returncode:
            self.app.abort(f"Opfold could not generate {app}:\n{said}")
        self.app.display_warning(said)

    def _setting(self, key: str) -> str:
        value = self.config.get(key)
        text = value if isinstance(value, str) else ""
        name = text.partition(":")[0] if key == "app" else text
        if not all(part.isidentifier() for part in name.split(".")):
            self.app.abort(f'[tool.hatch.build.hooks.opfold] needs a line such as: {key} = "{_EXAMPLES[key]}"')
        return str(value)

    def _import_root(self, app: str) -> Path:
        """The folder of the tree that becomes the top of the wheel."""
        module = app.partition(":")[0]
        roots = [Path(self.root, source) for source in (*self.build_config.sources, "", "src")]
        for root in roots:
            path = root.joinpath(*module.split("."))
            if (path / "__init__.py").is_file() or path.with_suffix(".py").is_file():
                return root
        self.app.abort(f"[tool.hatch.build.hooks.opfold] names the app {app}, and this project has no module {module}.")
        raise AssertionError("abort does not return")


@hookimpl
def hatch_register_build_hook() -> type[OpfoldHook]:
    return OpfoldHook

"""What `opfold build` tells the PyInstaller process."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

FOLDER_FORM = ".folder"  # its name while it is built, beside the one file
SUFFIX = ".exe" if sys.platform == "win32" else ""


@dataclass
class BuildPlan:
    name: str
    one_file: bool
    package: str  # the written one
    default: list[str]  # the arguments for a run that is given none
    paths: list[str]
    modules: list[str]  # those that no import statement may name
    libraries: list[str]  # those that Opfold needs
    data: dict[str, str]  # each file's source, by its place in the executable

    def save(self, folder: Path) -> None:
        (folder / "plan.json").write_text(json.dumps(asdict(self)), "ascii")

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "plan.json").read_bytes()))

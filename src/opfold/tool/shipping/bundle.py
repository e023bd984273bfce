"""An MCP Bundle: a zip archive of a server and a manifest, which a desktop client installs in one click."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from opfold.calls.settings import implicit_variable
from opfold.compiler import InMemory
from opfold.errors import UsageError
from opfold.program import Program

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)[-_.]?([A-Za-z0-9._-]*)(?:\+([A-Za-z0-9._-]+))?", re.ASCII)


@dataclass(frozen=True)
class ServerLaunch:
    """How a client starts what is in a bundle."""

    entry_point: str
    arguments: list[str]
    python: str | None = None  # the versions that uv may choose from; None for an executable


def write_bundle(path: Path, root: Path, server: ServerLaunch, program: Program, tables: Mapping[str, Any]) -> None:
    """It holds all that is in `root`. `tables` are those of the app's written package."""
    assert isinstance(program, InMemory)
    described = manifest(tables or _bare_tables(program), program.secret_variables(), server)
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(root.rglob("*")):
            if file.is_file():
                archive.write(file, file.relative_to(root).as_posix())
        archive.writestr("manifest.json", json.dumps(described, indent=2, ensure_ascii=False) + "\n")


def _bare_tables(program: Program) -> dict[str, Any]:
    """For an app that could not be written: its texts were made with the builder's environment, so only names go in."""
    version = program.about["version"]
    is_builders = any(value in version for value in os.environ.values() if value == version or len(value) > 5)
    about = {"name": program.about["name"], "version": "0.0.0" if is_builders else version, "description": ""}
    return {
        "ABOUT": {**about, "config": program.about["config"]},
        "VARIABLES": [(name, required, "") for name, required, _ in program.variables()],
        "SETTINGS": [{**each, "help": "", "default": None, "choices": []} for each in program.settings_manual()["all"]],
    }


def semantic_version(version: str) -> str:
    """A manifest's version must be semver: 1.2 becomes 1.2.0, and 2.0rc1 becomes 2.0.0-rc1."""
    match = _VERSION.fullmatch(version.strip())
    if match is None:
        hint = 'Give the app one such as App(version="1.0.0").'
        raise UsageError(f"A bundle's version must start with a number, and the app's is {version!r}.", hint)
    numbers = [str(int(each)) for each in match[1].split(".")]
    labels, build = ([part for part in re.split(r"[._]", text or "") if part] for text in match.group(2, 3))
    labels = [str(int(label)) if label.isdigit() else label for label in labels]
    build = numbers[3:] + build
    release = ".".join([*numbers, "0", "0"][:3])
    if labels:
        release += "-" + ".".join(labels)
    return release + "+" + ".".join(build) if build else release


def _fields(tables: Mapping[str, Any]) -> dict[str, tuple[str, bool, str]]:
    """What the client asks its user for, by variable: a title, whether it is required, and a description."""
    about = tables["ABOUT"]
    found = {name: (name, required, text) for name, required, text in tables["VARIABLES"]}
    for each in tables["SETTINGS"]:
        if "." not in each["name"]:  # a record comes whole, as JSON
            facts = [each["help"] or f"The setting {each['name']}."]
            if each["action"] in ("list", "pairs", "record") or len(each["labels"]) > 1:  # the last is a tuple
                facts.append(f"Write it as a JSON {'list' if each['action'] in ('list', 'several') else 'object'}.")
            facts += [f"One of: {', '.join(choices)}." for choices in each["choices"] if choices]
            facts += [f"Default: {each['default']}."] if each["default"] else []
            variable = each["env"] or implicit_variable(about["name"], each["name"])
            found[variable] = (each["name"][2:], each["required"] and not about["config"], " ".join(facts))
    return found


def manifest(tables: Mapping[str, Any], secrets: Container[str], server: ServerLaunch) -> dict[str, Any]:
    about, variables, catalog = tables["ABOUT"], _fields(tables), tables.get("CATALOG")
    tools = tables.get("TOOLS", [])
    # Setting keys end up in a client's regular expressions, so they are numbered where a name is not plain.
    keys = {
        name: name if name.isascii() and name.isidentifier() else f"variable-{number}"
        for number, name in enumerate(variables, 1)
    }
    settings = {
        keys[name]: {
            "type": "string",
            "title": title,
            "description": text or f"The environment variable {name}.",
            "required": required,
            "sensitive": name in secrets,
        }
        # Without a default, a setting that is left blank arrives as its own placeholder. Empty counts as unset.
        | ({} if required else {"default": ""})
        for name, (title, required, text) in variables.items()
    }
    compatibility: dict[str, Any]
    if server.python is None:
        version, kind, command = "0.3", "binary", ["${__dirname}/" + server.entry_point]
        compatibility = {"platforms": [sys.platform]}
    else:
        version, kind, command = "0.4", "uv", ["uv", "run", "--directory", "${__dirname}", server.entry_point]
        compatibility = {"platforms": ["darwin", "linux", "win32"], "runtimes": {"python": server.python}}
    return {
        "manifest_version": version,
        "name": about["name"],
        "version": semantic_version(about["version"]),
        "description": about["description"].strip() or about["name"],
        "author": {"name": _author() or about["name"]},
        "server": {
            "type": kind,
            "entry_point": server.entry_point,
            "mcp_config": {
                "command": command[0],
                "args": [*command[1:], *server.arguments],
                "env": {name: f"${{user_config.{key}}}" for name, key in keys.items()},
            },
        },
        "tools": [{key: tool[key] for key in ("name", "description") if key in tool} for tool in tools],
        "tools_generated": not catalog,
        "prompts_generated": not catalog or bool(catalog["prompt"]),
        "compatibility": compatibility,
        "user_config": settings,
    }


def _author() -> str:
    """A manifest must have one, so take the project's, if we are in a project."""
    try:
        authors = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]["authors"]
    except (OSError, ValueError, KeyError):
        return ""
    return ", ".join(author["name"] for author in authors if "name" in author)

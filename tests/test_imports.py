"""Start-up is import time, so what each path imports is pinned.

Each of our modules costs about 1% of a command. Before adding one to a list, try to import it only where it is needed.
"""

import os
import sys

import pytest
from support import lines, modern, opfold, run, tool_call

PLAIN = """
from opfold import App
app = App("tool")

@app.operation("math.add")
def add(x: int, y: int = 2) -> int:
    '''Add.'''
    return x + y
"""
OWN_WORK = """
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

class Order(Enum):
    NAME = "name"
    SIZE = "size"

@dataclass
class File:
    '''A row.'''
    name: str
    share: float

NAME = Path("a/b").name
"""
ORDINARY = f"""{OWN_WORK}
from opfold import App
app = App("tool")

@app.operation
def files(folder: Path, *, order: Order = Order.NAME) -> list[File]:
    '''List a folder.

    Args:
        folder: Where to look.
    '''
    return [File(folder.name, 0.5)]
"""
# These are written in C. One build of Python has them inside it, and another has them as files.
EXTENSIONS = {"_contextvars", "_functools", "_json", "_queue", "atexit", "gc", "itertools", "select"}


def modules(package, names):
    return {f"opfold.{package}.{name}".replace("..", ".").rstrip(".") for name in ("", *names.split())}


ALWAYS = (
    modules("", "convert errors process")
    | modules("calls", "channel state")
    | modules("cli", "parser routing terminal")
    | modules("program", "includes")
)
APP = modules("", "app definition")
TABLES = modules("written", "program") | modules("program", "freshness")
GUARDED = APP | modules("written", "program") | modules("definition", "facts guard locating")
NAMES = APP | modules("compiler", "analysis analysis.registry")
SUMMARIES = NAMES | modules("compiler", "analysis.docstrings")
ANALYSIS = NAMES | modules("compiler.analysis", "fields operation signature types") | {"opfold.compiler.model"}
GRAMMAR = {"opfold.compiler.tables"}
GENERATOR = ANALYSIS | modules("compiler.codegen", "call converters")
RECORDS = modules("compiler.analysis", "records")
CALL = modules("calls", "dispatch job") | modules("convert", "problems scalars")
HELP = modules("cli", "groups help style") | modules("", "text")
SERVER = (
    modules("builtin", "serve")
    | modules(
        "mcp", "calls channel load log methods offer option_kinds options peer protocol request results server starting"
    )
    | modules("mcp.stdio", "ending framing intake source")
    | modules("", "calls.lanes calls.timers convert.jsontext process.signals process.streams text")
)


def made(project, source):
    """Written by a process of its own: what pytest has imported would count as the app's."""
    tool = project(source)
    if tool.written:
        assert opfold("generate", f"{tool.name}:app", "--out", f"{tool.name}_gen", cwd=tool.folder).code == 0
    return tool


@pytest.fixture(scope="module")
def plain(project):
    return made(project, PLAIN)


@pytest.fixture(scope="module")
def ordinary(project):
    return made(project, ORDINARY)


def imported(script, *argv, stdin=b"", code=0):
    """Without `site`, since an environment's .pth files import modules too, which would hide ours."""
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = run(sys.executable, "-S", "-X", "importtime", script, *argv, stdin=stdin, env=path)
    assert done.code == code, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines() if line.startswith("import time:")}


def check(tool, line, ours, *, memory, written, libraries="", **options):
    """The line imports exactly these modules of ours, and no others but those that running `libraries` does."""
    baseline = tool.folder / "baseline.py"
    baseline.write_text(f"import os\n{libraries}")
    names = imported(tool.command[1], *line.split(), **options) - imported(baseline) - EXTENSIONS
    assert {name for name in names if not name.startswith(tool.name)} == ALWAYS | ours | (
        written if tool.written else memory
    )


def test_a_command(plain):
    check(plain, "math add 1 --y 3", CALL, memory=GENERATOR | GRAMMAR, written=GUARDED)


def test_a_usage_error(plain):
    ours = CALL | modules("cli", "failures groups lenient style writing") | modules("", "convert.wording text")
    check(plain, "math add five", ours, memory=GENERATOR | GRAMMAR, written=GUARDED, code=2)


def test_help(plain):
    check(plain, "--help", HELP | modules("cli", "unrouted"), memory=SUMMARIES, written=TABLES)


def test_tab(plain):
    check(plain, "__complete bash math a", modules("cli", "completion groups"), memory=SUMMARIES, written=TABLES)


@pytest.mark.parametrize(
    ("flag", "output"),
    [("", "cli.output cli.style text"), ("--json", "cli.diversion cli.json_output")],
    ids=["table", "json"],
)
def test_an_ordinary_command(ordinary, flag, output):
    ours = CALL | modules("convert", "choices containers values") | modules("", f"calls.paths {output}")
    memory = GENERATOR | GRAMMAR | RECORDS
    check(ordinary, f"files docs --order size {flag}", ours, memory=memory, written=GUARDED, libraries=OWN_WORK)


def test_the_help_of_an_ordinary_command(ordinary):
    memory = (
        ANALYSIS | GRAMMAR | RECORDS | modules("compiler", "analysis.docstrings analysis.documentation tables.manual")
    )
    libraries = "" if ordinary.written else OWN_WORK
    check(ordinary, "files --help", HELP, memory=memory, written=TABLES, libraries=libraries)


def test_a_server(plain):
    request = lines(modern(tool_call("math_add", {"x": 1})))
    libraries = "import __future__, collections, msgspec"
    check(
        plain,
        "mcp serve",
        SERVER | CALL,
        memory=GENERATOR,
        written=GUARDED | TABLES,
        libraries=libraries,
        stdin=request,
    )


def test_a_config_file_that_is_not_there_needs_no_library(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    tool = project(PLAIN.replace('"tool"', '"tool", config=True'))
    assert not imported(tool.command[1], "math", "add", "1") & {"platformdirs", "tomllib", "re", "typing"}

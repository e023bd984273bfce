"""`opfold generate`: what it writes, what that imports, and when it is stale."""

import json
import os
import shlex
import shutil
import sys

import pytest
from support import StdioServer, initialize, lines, message, modern, opfold, run, tool_call

FILES = {
    "shop/__init__.py": "",
    "shop/limits.py": "from typing import Annotated\nfrom annotated_types import Le\nSmall = Annotated[int, Le(9)]\n",
    "shop/records.py": """
import enum
from dataclasses import dataclass

class Size(enum.Enum):
    S = "small"
    L = "large"

@dataclass
class Item:
    name: str
    size: Size = Size.S
""",
    "shop/orders.py": '''
import os
from pathlib import Path
from opfold import App
from shop.limits import Small
from shop.records import Item

app = App("orders")
LIMIT = 5

@app.operation(formatter=lambda names: " and ".join(names))
def place(item: Item, count: Small = 1) -> list[str]:
    """Place an order."""
    return [item.name] * count

@app.operation
def where(user: str = os.environ.get("SHOP_USER", "nobody"), folder: Path = Path.cwd(), limit: int = LIMIT) -> str:
    return user
''',
    "shop/reports.py": """
from opfold import App
app = App("reports")

@app.operation
def total(x: int, y: int) -> int:
    return x + y
""",
    "shop/main.py": """
from opfold import App
from shop import orders
print("a banner")
app = App("shop", version="1.0")
app.include(orders.app, prefix="order")
app.include("shop.reports:app", prefix="report")
""",
    "start.py": """
import atexit, sys
WATCHED = ("shop.", "opfold.compiler.analysis.registry")
@atexit.register
def report():
    print("loaded:", *sorted(name for name in sys.modules if name.startswith(WATCHED)), file=sys.stderr)
from shop_gen import main
sys.exit(main())
""",
}
GENERATE = ("generate", "shop.main:app", "--out", "shop_gen")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    done = opfold(*GENERATE, cwd=folder, env={"SHOP_USER": "hunter2", "PYTHONHASHSEED": "1"})
    assert (done.code, done.stderr) == (0, "")
    return folder


@pytest.fixture
def shop(original, tmp_path):
    """A copy elsewhere with new modification times, as after a checkout."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(original, tmp_path / "another place", ignore=ignore, copy_function=shutil.copy)


def start(folder, *argv, **options):
    return run(sys.executable, "start.py", *argv, cwd=folder, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "shop_gen").glob("*.py")}


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_it_runs_as_a_module(shop):
    done = run(sys.executable, "-m", "shop_gen", "report", "total", "1", "2", cwd=shop)
    assert (done.code, done.stdout, done.stderr) == (0, "a banner\n3\n", "")


def test_it_is_the_same_anywhere_and_holds_nothing_from_the_environment(original, shop):
    shutil.rmtree(shop / "shop_gen")
    opfold(*GENERATE, cwd=shop, env={"PYTHONHASHSEED": "2"})
    assert contents(shop) == contents(original)
    everything = b"".join(contents(original).values()).decode()
    assert [text for text in ("hunter2", original.name, sys.prefix) if text in everything] == []


def test_a_computed_default_applies_when_it_runs_and_a_constant_is_shown(shop):
    assert start(shop, "order", "where", env={"SHOP_USER": "now"}).stdout == "a banner\nnow\n"
    assert "default: 5" in start(shop, "order", "where", "--help").stdout


def test_it_passes_ruff_and_mypy(shop):
    for check in (["ruff", "check", "--isolated"], ["ruff", "format", "--isolated", "--check"], ["mypy", "--strict"]):
        done = run(sys.executable, "-m", *check, "shop_gen", cwd=shop)
        assert done.code == 0, done.stdout


@pytest.mark.parametrize(
    ("argv", "said"),
    [
        ("--help", "Place an order."),
        ("order place --help", "--item.size"),
        ("__complete bash order p", "place"),
        ("--version", "shop 1.0"),
        ("", "Place an order."),
        ("mcp tools", "order_place"),
    ],
)
def test_help_and_lists_import_nothing_of_the_authors(shop, argv, said):
    done = start(shop, *argv.split())
    assert said in done.stdout + done.stderr
    assert done.stderr.endswith("loaded:\n")


def test_nor_do_the_handshake_discovery_and_the_catalog(shop):
    requests = (modern(message("server/discover", id=1)), initialize(), message("tools/list", id=2))
    done = start(shop, "mcp", "serve", stdin=lines(*requests))
    assert len(json.loads(done.stdout.splitlines()[2])["result"]["tools"]) == 3
    assert done.stderr == "loaded:\n"


def test_a_call_imports_the_app_and_only_its_own_lazy_include(shop):
    eager = "loaded: shop.limits shop.main shop.orders shop.records"
    assert start(shop, "report", "total", "1", "2").stderr == f"{eager} shop.reports\n"
    done = start(shop, "order", "place", "--item.name", "tea", "--count", "2")
    assert (done.stdout, done.stderr) == ("a banner\ntea and tea\n", f"{eager}\n")


def test_an_edit_that_changes_no_definition_still_runs_written_code(shop):
    edit(shop / "shop/reports.py", "x + y", "x * y")
    done = start(shop, "report", "total", "3", "4")
    assert (done.stdout, "compiler" in done.stderr, "out of date" in done.stderr) == ("a banner\n12\n", False, False)


def test_other_line_endings_are_no_change(shop):
    for path in shop.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert start(shop, "--version").stderr == "loaded:\n"
    assert opfold(*GENERATE, "--check", cwd=shop).code == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "argv"),
    [
        ("shop/records.py", '"large"', '"giant"', "order place --item.name a --item.size giant"),
        ("shop/limits.py", "9", "20", "order place --item.name a --count 10"),
        ("shop/reports.py", "total", "tally", "report tally 1 2"),
        ("shop/main.py", '"order"', '"buy"', "buy where"),
        ("shop/main.py", '"1.0"', '"2.0"', "--version"),
        ("shop_gen/__init__.py", "FORMAT: Any = ", "FORMAT: Any = -", "order where"),
    ],
)
def test_a_change_falls_back_and_fails_the_check(shop, file, old, new, argv):
    edit(shop / file, old, new)
    done = start(shop, *argv.split())
    assert done.code == 0
    assert done.stderr.count("shop_gen is out of date") == 1
    before = contents(shop)
    assert opfold(*GENERATE, "--check", cwd=shop).code == 1
    assert contents(shop) == before
    advised = [word.strip('"') for word in shlex.split(done.stderr.split("`")[1], posix=False)[1:]]
    assert opfold(*advised, cwd=shop).code == opfold(*GENERATE, "--check", cwd=shop).code == 0
    assert "out of date" not in start(shop, *argv.split()).stderr


def test_a_stale_server_keeps_a_banner_off_the_wire(shop):
    edit(shop / "shop/reports.py", "x + y", "x * y")
    call = modern(tool_call("report_total", {"x": 3, "y": 4}))
    done = start(shop, "mcp", "serve", stdin=lines(call), env={"PYTHONUNBUFFERED": "1"})
    assert json.loads(done.stdout)["result"]["structuredContent"] == {"result": 12}
    assert "a banner" in done.stderr


def test_a_server_notices_an_edit_after_many_lists(shop):
    with StdioServer([sys.executable, "-m", "shop_gen", "mcp", "serve"], cwd=shop) as server:
        for _ in range(4):
            assert "report_total" in str(server.ask(message("tools/list", id=2)))
        edit(shop / "shop/reports.py", "total", "tally")
        assert server.ask(message("tools/list", id=2))["method"] == "notifications/tools/list_changed"
        assert "report_tally" in str(server.receive())


def test_an_edit_that_pythons_cache_cannot_see_is_generated(shop):
    start(shop, "report", "total", "1", "2")
    source = shop / "shop/reports.py"
    before = source.stat()
    edit(source, "total", "tally")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    opfold(*GENERATE, cwd=shop)
    assert "op_report_tally.py" in contents(shop)


def test_it_touches_only_its_own_files(shop):
    (shop / "shop_gen/notes.py").write_text("mine")
    edit(shop / "shop/reports.py", "total", "tally")
    opfold(*GENERATE, cwd=shop)
    assert {"notes.py", "op_report_tally.py"} <= contents(shop).keys()
    assert "op_report_total.py" not in contents(shop)

    (shop / "shop_gen/catalog.py").write_text("mine too")
    edit(shop / "shop/reports.py", "tally", "total")
    before = contents(shop)
    done = opfold(*GENERATE, cwd=shop)
    assert (done.code, "catalog.py was not written by Opfold" in done.stderr, contents(shop)) == (1, True, before)


def test_the_package_can_lie_inside_the_authors(shop):
    inside = ("generate", "shop.main:app", "--out", "shop/generated")
    assert opfold(*inside, cwd=shop).code == opfold(*inside, "--check", cwd=shop).code == 0
    assert run(sys.executable, "-m", "shop.generated", "report", "total", "1", "2", cwd=shop).stderr == ""


def test_modules_that_import_each_other_still_load(tmp_path):
    (tmp_path / "root.py").write_text("from opfold import App\napp = App('a')\nfrom part import hello\n")
    (tmp_path / "part.py").write_text("from root import app\n@app.operation\ndef hello() -> str:\n    return 'hi'\n")
    opfold("generate", "root", "--out", "gen", cwd=tmp_path)
    assert run(sys.executable, "-m", "gen", "hello", cwd=tmp_path).stdout == "hi\n"


@pytest.mark.parametrize(
    ("target", "said"),
    [("nowhere:app", "no module 'nowhere'"), ("shop.main:ap", "Use shop.main:app"), ("nowhere.py", "no file")],
)
def test_an_app_that_is_not_there(shop, target, said):
    done = opfold("generate", target, "--out", "x", cwd=shop)
    assert (done.code, said in done.stderr, "Traceback" in done.stderr) == (2, True, False)

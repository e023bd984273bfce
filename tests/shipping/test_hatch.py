"""The hatchling hook, through hatchling's own build interface."""

import sys
import tarfile
import zipfile

import pytest
from support import run
from written import changing

APP = """
from opfold import App
from shop.prices import Count

app = App("shop")

@app.operation
def total(count: Count) -> int:
    return 3 * count
"""
PROJECT = """
[project]
name = "shop"
version = "1"
dependencies = ["some-library>=2"]

[tool.hatch.build.targets.wheel]
{wheel}

[tool.hatch.build.hooks.opfold]
{hook}
"""
HOOK = 'app = "shop.main:app"\npackage = "{}"'


def make(folder, layout="src", hook=None, wheel=""):
    package = folder / "tree 木" / layout / "shop"
    package.mkdir(parents=True)
    for name, text in {"__init__.py": "", "main.py": APP, "prices.py": "Count = int\n"}.items():
        (package / name).write_text(text)
    tree = folder / "tree 木"
    (tree / "pyproject.toml").write_text(PROJECT.format(wheel=wheel, hook=hook or HOOK.format("shop._generated")))
    (tree / ".gitignore").write_text("_generated/\nshop_gen/\n")
    return tree


def hatch(tree, call, env=None):
    return run(sys.executable, "-P", "-c", f"from hatchling.build import *; print({call})", cwd=tree, env=env)


def built(tree, kind, env=None):
    result = hatch(tree, f"build_{kind}('dist')", env)
    assert result.code == 0, result.stderr
    return tree / "dist" / result.stdout.strip()


def installed(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        archive.extractall(folder / "site-packages")
    return folder / "site-packages"


def total(site, package):
    code = f"import site, sys; site.addsitedir(sys.argv[1]); from {package} import main; main(['total', '2'])"
    result = run(sys.executable, "-P", "-X", "utf8", "-c", code, site)
    return result.stdout, result.stderr


@pytest.mark.parametrize(
    ("layout", "package"), [("src", "shop._generated"), ("", "shop._generated"), ("src", "shop_gen")]
)
def test_a_wheel_is_fresh_once_installed(tmp_path, layout, package):
    site = installed(built(make(tmp_path, layout, HOOK.format(package)), "wheel"), tmp_path)
    assert total(site, package) == ("6\n", "")
    (site / "shop" / "prices.py").write_text("Count = float\n")
    assert "shop/prices.py has changed" in total(site, package)[1]


def test_a_wheel_from_an_sdist_is_the_same(tmp_path):
    tree = make(tmp_path)
    direct = built(tree, "wheel").read_bytes()
    with tarfile.open(built(tree, "sdist")) as sdist:
        assert not [name for name in sdist.getnames() if "_generated" in name]
        sdist.extractall(tmp_path, filter="data")
    assert built(tmp_path / "shop-1", "wheel").read_bytes() == direct


def test_code_left_in_the_tree_is_brought_up_to_date(tmp_path):
    tree = make(tmp_path)
    (tree / ".gitignore").unlink()
    built(tree, "wheel")
    (tree / "src" / "shop" / "main.py").write_text(APP.replace("def total", "def other") + APP[APP.index("@app") :])
    site = installed(built(tree, "wheel"), tmp_path)
    assert (site / "shop" / "_generated" / "op_other.py").exists()
    assert total(site, "shop._generated") == ("6\n", "")


def test_an_editable_install_imports_it_from_the_tree(tmp_path):
    site = installed(built(make(tmp_path, wheel='dev-mode-dirs = ["src"]'), "editable"), tmp_path)
    assert not (site / "shop").exists()
    assert total(site, "shop._generated") == ("6\n", "")


def test_the_apps_dependencies_are_there_when_it_is_generated(tmp_path):
    result = hatch(make(tmp_path), "get_requires_for_build_wheel(), get_requires_for_build_sdist()")
    assert result.stdout.strip() == "['some-library>=2'] []"


@pytest.mark.parametrize(
    ("hook", "said"),
    [
        ('app = "shop.main:app"', 'package = "mytool._generated"'),
        ('app = 3\npackage = "shop.gen"', 'app = "mytool.operations:app"'),
        (HOOK.format("../elsewhere"), 'package = "mytool._generated"'),
        ('app = "shop.none:app"\npackage = "shop.gen"', "no module shop.none"),
        ('app = "shop.main:ap"\npackage = "shop.gen"', "no App named 'ap'"),
        (HOOK.format("shop"), "a folder of its own"),
    ],
)
def test_a_mistake_stops_the_build(tmp_path, hook, said):
    result = hatch(make(tmp_path, hook=hook), "build_wheel('dist')")
    assert result.code == 1
    assert said in result.stderr
    assert "Traceback" not in result.stderr


def test_a_wheel_does_what_its_app_does_wherever_it_was_built(tmp_path):
    tree = tmp_path / "tree"
    changing.write(tree, "variable")
    hook = 'app = "mood.main:app"\npackage = "mood.gen"'
    (tree / "pyproject.toml").write_text(PROJECT.format(wheel="", hook=hook).replace("shop", "mood"))
    site = installed(built(tree, "wheel", {"MOOD_CHANGE": "option"}), tmp_path)
    assert not any("Wipe production" in path.read_text() for path in (site / "mood/gen").glob("*.py"))
    (site / "start.py").write_text(changing.START)
    assert changing.outcome(site, "written", "variable", "", ["wipe"]).stdout == "wiped\n"
    assert (site / "loaded").read_text() == "\n"
    for change in ("option", "middleware", "nested limit", "removed"):
        argv = changing.words(change, site)
        written, app = (changing.outcome(site, kind, "variable", change, argv) for kind in ("written", "app"))
        assert (written.code != 0, written) == (True, app)


@pytest.mark.parametrize("is_ignored", [True, False])
@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("local.txt", 'app.description = open(__file__.replace("main.py", "local.txt")).read()\n'),
        ("local.py", "from shop.local import TEXT\napp.description = TEXT\n"),
    ],
)
def test_a_file_that_stays_out_of_the_wheel_leaves_nothing_in_it(tmp_path, name, reading, is_ignored):
    tree = make(tmp_path)
    (tree / ".gitignore").write_text("_generated/\n" + f"{name}\n" * is_ignored)
    (tree / "src/shop" / name).write_text("TEXT = 'From the file.'")
    (tree / "src/shop/main.py").write_text(APP + reading)
    site = installed(built(tree, "wheel"), tmp_path)
    assert any("From the file." in path.read_text() for path in site.rglob("_generated/*.py")) is not is_ignored


def test_the_app_may_ask_for_its_own_version_before_it_is_installed(tmp_path):
    tree = make(tmp_path)
    asking = 'from importlib.metadata import version\napp = App("shop", version=version("shop"))'
    (tree / "src/shop/main.py").write_text(APP.replace('app = App("shop")', asking))
    site = installed(built(tree, "wheel"), tmp_path)
    done = run(sys.executable, "-v", "-m", "shop._generated", "--version", cwd=site)
    assert (done.stdout, "import 'shop.main'" in done.stderr) == ("shop 1\n", False)

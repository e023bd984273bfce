"""What `opfold build` decides before PyInstaller runs. tests/system and tests/wine make real executables."""

import os
import sys
from pathlib import Path

import pytest
from support import opfold

from opfold import App, Unavailable, UsageError
from opfold.tool.shipping import contents, prerequisites
from opfold.tool.shipping.building import file_name
from opfold.tool.shipping.bundle import ServerLaunch, manifest, semantic_version


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["none:app"], "no module 'none'"),
        (["shop:app", "--data", "none.txt"], "no file or folder none.txt"),
        (["shop:app", "--hidden-import", "none.inner"], "no module 'none.inner'"),
        (["shop:app", "--serve"], "--serve needs `mcp serve`"),
        (["shop:app", "--mcpb"], "--mcpb needs `mcp serve`"),
        (["shop:app", "--portable"], "Add --mcpb"),
        (["shop:app", "--mcpb", "--portable", "--http"], "--http is for an executable"),
        (["shop:app", "--folder", "--out", "mine"], "it holds notes.txt"),
        (["shop:app", "--out", "shop.py"], "Cannot write shop.py"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, options, said):
    (tmp_path / "shop.py").write_text("import opfold\napp = opfold.App('shop', builtins={'mcp': False})\n")
    touch(tmp_path, "mine/shop/notes.txt")
    result = opfold("build", *options, cwd=tmp_path)
    assert result.code in (1, 2)
    assert said in result.stderr
    assert "Traceback" not in result.stderr
    assert set(os.listdir(tmp_path)) - {"__pycache__"} == {"shop.py", "mine"}


def test_a_missing_package_is_named_with_its_cure(monkeypatch):
    monkeypatch.setattr(prerequisites, "find_spec", lambda name: None)
    with pytest.raises(Unavailable, match=r'PyInstaller is missing.* pip install "opfold\[build\] @ '):
        prerequisites.check_tools()
    with pytest.raises(Unavailable, match=r'uvicorn is missing.* pip install "opfold\[http\] @ '):
        prerequisites.http_modules()
    with pytest.raises(Unavailable, match=r'redis is missing.* pip install "opfold\[redis\] @ '):
        prerequisites.store_libraries(is_required=True, has_http=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs it")
def test_a_missing_program_is_named_with_its_cure(tmp_path):
    result = opfold("build", "shop:app", env={"PATH": str(tmp_path)})
    assert (result.code, "apt install binutils" in result.stderr) == (3, True)


def test_data_keeps_its_place_and_hidden_files_stay_behind(tmp_path):
    touch(tmp_path, "src/shop/[a]/b.txt", "src/shop/[a]/.env", "src/shop/.named", "other/c.txt", "again/c.txt")
    given = [str(tmp_path / name) for name in ("src/shop/[a]", "src/shop/.named", "other/c.txt", "again/c.txt")]
    places = contents.data_files(given[:3], [tmp_path / "src"])
    assert [Path(place).as_posix() for place in places] == ["shop/[a]/b.txt", "shop/.named", "c.txt"]
    with pytest.raises(UsageError, match=r"would both be c\.txt"):
        contents.data_files(given, [tmp_path / "src"])


@pytest.mark.parametrize(("source", "more"), [("", []), ("from importlib import import_module", [".a", ".b.c"])])
def test_a_package_is_taken_whole_only_if_it_computes_imports(tmp_path, monkeypatch, source, more):
    name = f"computing_{len(more)}"
    touch(tmp_path / name, "a.py", "b/c.py", "tests/d.py", "test_e.py", "__main__.py", "f.txt")
    (tmp_path / name / "__init__.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    __import__(name)
    assert contents.app_modules([name, "opfold"], [name]) == [name + each for each in ["", *more]]


@pytest.mark.parametrize(("name", "file"), [("my shop", "my-shop"), ("../a/b", "a-b"), ("荷物", "荷物"), ("..", "app")])
def test_an_apps_name_becomes_one_file_name(name, file):
    assert file_name(name) == file


def test_a_bundle_names_the_projects_authors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"ABOUT": App("shop")._load().about, "VARIABLES": [], "SETTINGS": []}
    assert manifest(tables, (), ServerLaunch("server/shop", []))["author"] == {"name": "shop"}
    (tmp_path / "pyproject.toml").write_text('[project]\nauthors = [{name = "Shop Ltd"}, {email = "a@example.com"}]')
    assert manifest(tables, (), ServerLaunch("server/shop", []))["author"] == {"name": "Shop Ltd"}


@pytest.mark.parametrize(
    ("version", "semver"),
    [
        ("1.2.3", "1.2.3"),
        ("v2", "2.0.0"),
        ("2027.01", "2027.1.0"),
        ("2.0rc1", "2.0.0-rc1"),
        ("1.0.0-beta.01+g_1a", "1.0.0-beta.1+g.1a"),
        ("1.2.3.4", "1.2.3+4"),
        ("0.1.dev3", "0.1.0-dev3"),
    ],
)
def test_a_bundles_version_is_semver(version, semver):
    assert semantic_version(version) == semver


def test_a_version_that_is_no_number_stops_a_bundle_before_it_is_packed(tmp_path):
    (tmp_path / "shop.py").write_text("import opfold\napp = opfold.App('shop', version='latest')\n")
    result = opfold("build", "shop:app", "--mcpb", cwd=tmp_path)
    assert (result.code, "the app's is 'latest'" in result.stderr, "Packing" in result.stderr) == (2, True, False)

"""What an app's import reads while it is generated: nothing of the builder's is written, and a run checks the rest."""

import json
import re
import shutil
import sqlite3
import sys
import textwrap
from contextlib import closing

import pytest
from support import ROOT, initialize, lines, message, opfold, run, tool_call

SECRET = "hunter2-of-the-builder"
APP = """
import os, sys
from pathlib import Path
from opfold import App
print("imported", file=sys.stderr)
{}
app = App("tool", description=f"Talks to {{TEXT}}.")

@app.operation
def show(text: str = TEXT) -> str:
    return text
"""
CHILD = [sys.executable, "-c", "print(open('token.txt').read())"]
POOL = "from concurrent.futures import ThreadPoolExecutor"
SELECT = "execute('select * from tokens').fetchone()"
FROM_A_SOCKET = f"""
import socket
with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
    with server.accept()[0] as served:
        served.sendall(b"{SECRET}")
    TEXT = client.recv(100).decode()
"""


def generate(folder, reading, **env):
    (folder / "tool").mkdir(exist_ok=True)
    (folder / "tool/__init__.py").touch()
    (folder / "tool/main.py").write_text(APP.format(textwrap.dedent(reading)))
    done = opfold("generate", "tool.main:app", "--out", "gen", cwd=folder, env={"TOKEN": SECRET} | env)
    assert done.code == 0, done.stderr
    written = "".join(path.read_text() for path in (folder / "gen").glob("*.py"))
    assert [text for text in (SECRET, folder.name) if text in written] == []
    return done.stderr


def start(folder, *argv, **options):
    done = run(sys.executable, "-m", "gen", *argv, cwd=folder, **options)
    assert done.code == 0, done.stderr
    return done


@pytest.mark.parametrize(
    "reading",
    [
        'TEXT = os.environ.get("TOKEN", "nobody")',
        'TEXT = os.path.expandvars("$TOKEN").replace("$TOKEN", "nobody")',
        'TEXT = os.environ.setdefault("TOKEN", "nobody")',
    ],
)
def test_a_variable_is_unset_for_the_import_and_checked_by_a_run(tmp_path, reading):
    assert generate(tmp_path, reading) == ""
    done = start(tmp_path, "--help")
    assert ("Talks to nobody." in done.stdout, done.stderr) == (True, "")
    assert "Talks to me." in start(tmp_path, "--help", env={"TOKEN": "me"}).stdout


@pytest.mark.parametrize("asking", ["getpass.getuser()", "socket.gethostname()", "platform.node()"])
def test_the_builders_name_is_not_written(tmp_path, asking):
    said = generate(tmp_path, f"import getpass, platform, socket\nTEXT = {asking}")
    assert "puts the name of this machine or of its user" in said


def test_a_child_that_the_standard_library_starts_for_itself_does_not_count(tmp_path):
    assert generate(tmp_path, "import platform\nplatform.processor()\nTEXT = 'nobody'") == ""


def test_a_database_in_the_apps_folder_is_noted_as_a_file(tmp_path):
    (tmp_path / "tool").mkdir()
    with closing(sqlite3.connect(tmp_path / "tool/words.db", isolation_level=None)) as db:
        db.execute("create table words as select 'nobody' as text")
        reading = 'sqlite3.connect(Path(__file__).with_name("words.db")).execute("select * from words").fetchone()'
        assert generate(tmp_path, f"import sqlite3\n[TEXT] = {reading}") == ""
        assert start(tmp_path, "--help").stderr == ""
        db.execute("update words set text = 'me'")
    assert "Talks to me." in start(tmp_path, "--help").stdout


def test_what_a_library_reads_for_itself_is_not_noted(tmp_path):
    reading = """
        import pydantic
        class Model(pydantic.BaseModel):
            name: str
        TEXT = "nobody"
    """
    assert generate(tmp_path, reading) == ""
    assert start(tmp_path, "--help", env={"TOKEN": "me"}).stderr == ""


@pytest.mark.parametrize(
    ("reading", "said"),
    [
        ('TEXT = os.environ["TOKEN"]', "fails without this environment's variables"),
        ('TEXT = dict(os.environ).get("TOKEN", "")', "lists the whole environment"),
        ('TEXT = Path(__file__).with_name(".env").read_text()', "reads .env, which is not shipped"),
        ('TEXT = open("token.txt").read()', "reads token.txt, which is not shipped"),
        ('import polars\nTEXT = polars.read_csv("token.txt").columns[0]', "reads token.txt, which is not shipped"),
        (f"import subprocess\nTEXT = subprocess.check_output({CHILD}, text=True).strip()", "starts a child process"),
        (f"import sqlite3\n[TEXT] = sqlite3.connect('token.db').{SELECT}", "reads token.db, which is not shipped"),
        (f"import sqlite3\n[TEXT] = sqlite3.connect('file:token.db?mode=ro', uri=True).{SELECT}", "reads token.db"),
        (f"{POOL}\nTEXT = ThreadPoolExecutor().submit(Path('token.txt').read_text).result()", "reads token.txt"),
        ("import driver\nTEXT = driver.get_password()", "reads the key ring"),
        (FROM_A_SOCKET, "uses the network"),
        ("import driver\nTEXT = driver.connect()", "connects to a database"),
        ('TEXT = os.getenv("TOKEN") or sys.executable', "puts a folder of this machine"),
        ('TEXT = os.getenv("TOKEN") or str(Path(__file__).parent)', "puts a folder of this machine"),
    ],
)
def test_an_import_that_cannot_be_noted_writes_nothing_made_from_it(tmp_path, reading, said):
    (tmp_path / "tool").mkdir()
    for name in ("tool/.env", "token.txt"):
        (tmp_path / name).write_text(SECRET)
    (tmp_path / "driver.py").write_text(
        f"paramstyle = 'qmark'\ndef connect(): return {SECRET!r}\ndef get_password(): return {SECRET!r}"
    )
    with closing(sqlite3.connect(tmp_path / "token.db", isolation_level=None)) as db:
        db.execute(f"create table tokens as select '{SECRET}'")
    assert said in generate(tmp_path, reading)
    assert sorted(path.name for path in (tmp_path / "gen").iterdir()) == ["__init__.py", "__main__.py"]
    done = start(tmp_path, "show", env={"TOKEN": SECRET})
    assert (done.stdout, done.stderr) == (f"{SECRET}\n", "imported\n")


@pytest.mark.parametrize(
    ("reading", "file"),
    [
        ('TEXT = "me" if Path(__file__).with_name(".env").exists() else "nobody"', "tool/.env"),
        ('TEXT = "me" if os.path.isfile("local.toml") else "nobody"', "local.toml"),
        ('import glob\nTEXT = "me" if glob.glob("local.toml") else "nobody"', "local.toml"),
        ('try:\n    import extra\n    TEXT = "me"\nexcept Exception:\n    TEXT = "nobody"', "extra.py"),
        ('try:\n    from . import local\n    TEXT = "me"\nexcept ImportError:\n    TEXT = "nobody"', "tool/local.py"),
        ('from importlib.util import find_spec\nTEXT = "me" if find_spec("extra") else "nobody"', "extra.py"),
        ('TEXT = "me" if (Path.cwd() / "local.toml").exists() else "nobody"', "local.toml"),
        ('TEXT = "me" if list(Path(__file__).parent.glob("plugin_*")) else "nobody"', "tool/plugin_a.txt"),
    ],
)
def test_a_file_that_appears_is_noticed(tmp_path, reading, file):
    assert generate(tmp_path, reading) == ""
    assert start(tmp_path, "--help").stderr == ""
    (tmp_path / file).touch()
    assert "Talks to me." in start(tmp_path, "--help").stdout


@pytest.mark.parametrize(
    "reading",
    [
        'TEXT = str((Path(__file__).parents[2] / ".env").exists())',
        'from importlib.metadata import metadata\nTEXT = metadata("opfold")["Name"]',
    ],
)
def test_what_a_run_cannot_check_makes_help_import_the_app(tmp_path, reading):
    assert "help and lists will import it too" in generate(tmp_path, reading)
    assert start(tmp_path, "--help").stderr == "imported\n"


def test_an_optional_library_that_is_gone_is_noticed(tmp_path):
    libraries = tmp_path / "site-packages"
    libraries.mkdir()
    (libraries / "extra.py").touch()
    env = {"PYTHONPATH": str(libraries)}
    generate(tmp_path, 'try:\n    import extra\n    TEXT = "me"\nexcept ImportError:\n    TEXT = "nobody"', **env)
    done = start(tmp_path, "--help", env=env)
    assert ("Talks to me." in done.stdout, done.stderr) == (True, "")
    assert "Talks to nobody." in start(tmp_path, "--help").stdout


def test_another_platform_gets_its_own_help(tmp_path):
    generate(tmp_path, "TEXT = sys.platform")
    assert start(tmp_path, "--help").stderr == ""
    script = "import sys, gen; sys.platform = 'freebsd14'; gen.main(['--help'])"
    assert "Talks to freebsd14." in run(sys.executable, "-c", script, cwd=tmp_path).stdout


def test_a_module_from_a_folder_that_the_app_adds_is_not_shipped(tmp_path):
    project = tmp_path / "shop_project"
    project.mkdir()
    (tmp_path / "private.py").write_text(f"TEXT = {SECRET!r}")
    said = generate(project, "sys.path.append(str(Path(__file__).parents[2]))\nfrom private import TEXT")
    assert "reads private.py, which is not shipped" in said


def test_nor_is_it_if_that_folder_lies_below_one_that_python_searches(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path.parent))
    test_a_module_from_a_folder_that_the_app_adds_is_not_shipped(tmp_path)


@pytest.mark.parametrize(
    "value",
    ["secrets.token_hex()", "time.time()", "today()", "getpass.getuser()", "platform.node()", "os.cpu_count()"],
)
def test_a_default_from_chance_the_clock_or_this_machine_is_not_written(tmp_path, value):
    (tmp_path / "tool.py").write_text(
        "import datetime, getpass, os, platform, secrets, time\nfrom opfold import App\napp = App('tool')\n"
        "def today(): return datetime.date.today()\n"
        f"@app.operation\ndef show(text: str = 'made ' + str({value}), size: int = 25): ...\n"
    )
    assert opfold("generate", "tool:app", "--out", "gen", cwd=tmp_path).code == 0
    shown = start(tmp_path, "show", "--help").stdout
    assert ("made" in shown, "25" in shown) == (False, True)


def test_a_constant_that_the_import_has_changed_is_not_written(tmp_path):
    (tmp_path / "tool.py").write_text(
        "import time, pydantic\nfrom decimal import Decimal\nfrom opfold import App\napp = App('tool')\n"
        "NAMES = []\nTOKEN = 'none'\nSIZE = 25\nRATE = Decimal('1.75')\n"
        "made = f'made at {time.time()}'\nNAMES.append(made)\nglobals().update(TOKEN=made)\n"
        "@app.operation\ndef show(names: list[str] = NAMES, token: str = TOKEN, at: float = time.time(),\n"
        "    size: int = SIZE * 2, rate: Decimal = RATE, depth: int = pydantic.Field(37)): ...\n"
    )
    assert opfold("generate", "tool:app", "--out", "gen", cwd=tmp_path).code == 0
    assert re.findall(r"default: ([^]]*)", start(tmp_path, "show", "--help").stdout) == ["50", "1.75", "37"]


def test_a_server_starts_with_the_options_that_the_app_has_now(tmp_path):
    (tmp_path / "size").write_text("")
    (tmp_path / "paged.py").write_text(
        "import os\nfrom opfold import App\n"
        "size = os.path.getsize('size')\n"  # which is not noted
        "app = App('paged', serve={'page_size': int(size)} if size else None)\n"
        "app.operation('one')(lambda: 1)\napp.operation('two')(lambda: 2)\n"
    )
    assert opfold("generate", "paged:app", "--out", "gen", cwd=tmp_path).code == 0
    (tmp_path / "size").write_text("1")
    done = start(tmp_path, "mcp", "serve", stdin=lines(initialize(), message("tools/list", id=1)))
    assert len(json.loads(done.stdout.splitlines()[1])["result"]["tools"]) == 1


def test_the_tracker_runs_its_written_code_and_never_loads_the_compiler(tmp_path):
    shutil.copytree(ROOT / "examples/tracker/src/tracker", tmp_path / "tracker")
    done = opfold("generate", "tracker.app:app", "--out", "gen", cwd=tmp_path)
    assert (done.code, done.stderr) == (0, "")
    script = (
        "import sys, gen; from opfold.written import open_package\n"
        "program = open_package('gen')\n"
        "files = {program.compiled(id).call.__code__.co_filename for id in gen.MODULES}\n"
        "assert len(files) == len(gen.MODULES) and program.catalog('tool')\n"
        "gen.main(['mcp', 'serve'])\n"
        "sys.exit('opfold.compiler' in sys.modules)\n"
    )
    session = lines(initialize(), message("tools/list", id=1), tool_call("issue_list", id=2))
    done = run(sys.executable, "-c", script, cwd=tmp_path, env={"TRACKER_DB": str(tmp_path / "db")}, stdin=session)
    assert done.code == 0, done.stderr
    assert not json.loads(done.stdout.splitlines()[-1])["result"].get("isError")


def test_a_nested_call_runs_written_code_too(tmp_path):
    (tmp_path / "more.py").write_text("from opfold import App\napp = App('more')\napp.operation('two')(lambda: 2)\n")
    (tmp_path / "outer.py").write_text(
        "import sys\nfrom opfold import App\napp = App('outer')\napp.include('more:app', prefix='more')\n"
        "app.operation('one')(lambda: 1)\n@app.operation\n"
        "def run(id: str): return [app.invoke(id), 'opfold.compiler' in sys.modules]\n"
    )
    assert opfold("generate", "outer:app", "--out", "gen", cwd=tmp_path).code == 0
    results = [json.loads(start(tmp_path, "run", id, "--json").stdout) for id in ("one", "more.two")]
    assert results == [[1, False], [2, False]]
    assert "one" in run(sys.executable, "-m", "gen", "run", "onee", cwd=tmp_path).stderr.replace("onee", "")


def test_a_read_only_server_refuses_what_is_no_longer_read_only(tmp_path):
    (tmp_path / "flag").write_text("yes")
    (tmp_path / "files.py").write_text(
        "import os\nfrom opfold import App\napp = App('files')\n"
        "app.operation('clean', read_only=os.path.getsize('flag') == 3)(lambda: 'deleted')\n"  # which is not noted
    )
    assert opfold("generate", "files:app", "--out", "gen", cwd=tmp_path).code == 0
    (tmp_path / "flag").write_text("no")
    session = lines(initialize(), message("tools/list", id=1), tool_call("clean", id=2))
    done = start(tmp_path, "mcp", "serve", "--read-only", stdin=session)
    assert "Unknown tool" in json.loads(done.stdout.splitlines()[-1])["error"]["message"]

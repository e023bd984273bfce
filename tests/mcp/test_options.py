"""Everything that takes the server's options follows their one declaration."""

import shutil
import sys

import pytest
from support import ROOT, run

from opfold import App, UsageError, testing
from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.check import check
from opfold.mcp.options import OPTIONS, ServerOptions, flag


def test_help_and_the_manual_have_every_option():
    shown = " ".join(testing.run_command(App("t"), "mcp", "serve", "--help").stdout.split())
    manual = (ROOT / "docs" / "server-options.md").read_text("utf-8")
    assert [name for name in OPTIONS if flag(name) not in shown or flag(name)[1:] not in manual] == []
    assert "Default: 16777216 (16 MiB)." in shown


def test_a_later_layer_wins_unless_it_is_none():
    options = ServerOptions({"port": 1, "grace": 2, "threads": 3}, {"port": 0, "grace": None})
    assert (options.port, options.grace, options.threads, options.max_memory) == (0, 2, 3, 256 << 20)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("thread", 1, "not a server option"),
        ("thread", None, "not a server option"),
        ("threads", 0, "at least 1"),
        ("threads", True, "whole number"),
        ("max_bytes", 1.5, "whole number"),
        ("port", 65536, "from 0 to 65535"),
        ("grace", float("nan"), "seconds"),
        ("verbose", 1, "True or False"),
        ("token_env", "", "not empty"),
        ("token_scopes", "read", "list of strings"),
        ("implied_scopes", {"admin": ["read"]}, "mapping"),
    ],
)
def test_a_bad_value_is_refused_wherever_it_is_given(name, value, complaint):
    app = App("t", serve={name: value})
    for start in (lambda: App("t").asgi(**{name: value}), lambda: testing.Client(App("t"), **{name: value}), app.asgi):
        with pytest.raises(UsageError, match=complaint):
            start()
    done = testing.run_command(app, "mcp", "serve")
    assert (done.code, complaint in done.stderr) == (2, True)
    assert [complaint in each.cause for each in check(OperationRegistry(app))] == [True]


def test_one_new_line_makes_an_option(tmp_path):
    shutil.copytree(ROOT / "src/opfold", tmp_path / "opfold")
    source = tmp_path / "opfold/mcp/options.py"
    line = '    coats = Count(2, "Coats of paint.", most=5)\n'
    source.write_text(source.read_text("utf-8").replace("    verbose = ", f"{line}    verbose = "), "utf-8")
    script = (
        "import opfold.mcp.stdio as s; s.serve = lambda _, options: options.coats; import opfold; opfold.App('t').run()"
    )
    serve = [sys.executable, "-c", script, "mcp", "serve"]
    assert "Coats of paint. Default: 2." in run(*serve, "--help", cwd=tmp_path).stdout
    assert run(*serve, "--coats", "5", cwd=tmp_path).code == 5
    assert "from 1 to 5" in run(*serve, "--coats", "6", cwd=tmp_path).stderr

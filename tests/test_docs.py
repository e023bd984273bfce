"""Every example in the manual runs. Each page gets an empty folder, and its blocks are taken in order.

- A block of any language whose first line is a comment with a file's name, `# demo.py`, is saved as that file. Python
  is also run: by the next block if that says `$ python demo.py`, and otherwise as a module.
- Other `python` blocks run together, as one script.
- In a `console` block, each `$ command` runs in bash, and its output and errors must match the lines that follow, where
  `...` stands for any text. It must exit with N if it ends in the comment `# exits N`. Otherwise it must fail if an
  error is shown, and succeed if not.
- `sh` blocks hold what a test cannot run, such as an install or a server that does not end.
"""

import inspect
import os
import re
import shutil
import subprocess
import sys
from itertools import groupby, pairwise
from pathlib import Path

import pytest
from support import PATIENCE, ROOT, environment
from web import need

import opfold
import opfold.testing
from opfold.definition.options import OperationOptions

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])
FILE_NAME = re.compile(r"# ([\w/]+\.\w+)\n")


def shell(command, folder):
    tools = str(Path(sys.executable).parent)
    env = environment(PATH=tools + os.pathsep + os.environ["PATH"], HOME=str(folder), COLUMNS="100")
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # a reader has none of this suite's plug-ins
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        env.pop(name, None)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    bash = [need("bash"), "-c", command]
    return subprocess.run(bash, cwd=folder, env=env, timeout=PATIENCE, encoding="utf-8", **streams)


def tidy(text):
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


def without_blocks(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_blocks(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def steps(page):
    """Each block's language and text. Parts of the script that follow each other are one step, which saves runs."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)
    for is_script, run in groupby(blocks, lambda block: block[0] == "python" and not FILE_NAME.match(block[1])):
        if is_script:
            yield "python", "".join(body for _, body in run)
        else:
            yield from run


def has_right_code(line, shown, code):
    if stated := re.search(r"# exits (\d+)$", line):
        return code == int(stated[1])
    return (code != 0) == bool(re.search(r'^error:|^\{"error"|: error OP\d+', shown, re.M))


@pytest.mark.skipif(os.name == "nt", reason="the examples are written for bash")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = ""
    for (language, body), (next_language, next_body) in pairwise([*steps(page), ("", "")]):
        command = None
        if name := FILE_NAME.match(body):
            (tmp_path / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name[1]).write_text(body, "utf-8")
            if language == "python" and not (next_language == "console" and f"$ python {name[1]}" in next_body):
                command = f"python -c 'import {name[1].removesuffix('.py').replace('/', '.')}'"
        elif language == "python":
            script += body
            (tmp_path / "_page.py").write_text(script, "utf-8")
            command = "python _page.py"
        elif language == "console":
            for line, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", body, re.M):
                ran = shell(line, tmp_path)
                printed = tidy(ran.stdout)
                pattern = ".*".join(map(re.escape, tidy(shown).split("...")))
                assert re.fullmatch(pattern, printed, re.S), f"$ {line}\n{printed}"
                assert has_right_code(line, shown, ran.returncode), f"$ {line}\nexit code {ran.returncode}"
        if command:
            done = shell(command, tmp_path)
            assert done.returncode == 0, f"{body}\n{done.stdout}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", without_blocks(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_definitions_page_has_every_option():
    page = (ROOT / "docs" / "definitions.md").read_text("utf-8")
    markers = (opfold.Argument, opfold.Option, opfold.Setting, opfold.Env, opfold.Credential)
    takers = (opfold.App, opfold.App.service, opfold.App.middleware, *markers)
    parameters = [each for taker in takers for each in inspect.signature(taker).parameters.values()]
    options = [*OperationOptions.__annotations__, *(each.name for each in parameters if each.kind == each.KEYWORD_ONLY)]
    assert [name for name in options if not re.search(rf"\b{name}=", page)] == []
    assert [name for name in vars(opfold.Context) if name[0] != "_" and f"`{name}" not in page] == []


def test_every_public_name_is_in_the_manual():
    manual = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    code = " ".join(re.findall(r"`([^`\n]+)`", manual))
    members = [name for cls in (opfold.App, opfold.Context, opfold.Call) for name in vars(cls) if name[0] != "_"]
    names = [*opfold.__all__, *opfold.testing.__all__, *members]
    assert [name for name in names if not re.search(rf"\b{name}\b", code)] == []

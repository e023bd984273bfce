"""`--root`: a caller's paths stay inside the roots, wherever in the arguments they lie."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import modern, run, tool_call
from web import serving

from opfold import UsageError
from opfold.compiler import InMemory
from opfold.testing import ProtocolError
from opfold.testing.command import program_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="tests/wine has the paths of Windows")

SOURCE = """
    import dataclasses, os, pathlib
    from pathlib import Path, PurePath
    from typing import Annotated, BinaryIO, NamedTuple, TextIO, TypedDict
    import msgspec, pydantic
    from opfold import App, Context, Env, Option

    app = App("files")
    OUTSIDE = Path("/outside/default")
    validated = []

    def paths_in(value):
        if isinstance(value, PurePath):
            return [str(value)]
        if isinstance(value, msgspec.Struct):
            value = msgspec.structs.astuple(value)
        value = getattr(value, "__dict__", value)
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return [path for part in parts for path in paths_in(part)] if isinstance(parts, (list, tuple, set)) else []

    def note(value):
        validated.append(value)
        return value

    def split(value):
        return value.split(",")

    class Own(type(Path())): ...

    class Converted(type(Path())): ...

    app.converter(Converted, parse=Converted)

    @dataclasses.dataclass
    class Tree:
        path: Path | None = None
        children: "list[Tree]" = dataclasses.field(default_factory=list)

    class Keyed(TypedDict):
        path: Path

    class Pair(NamedTuple):
        path: Path

    class Packed(msgspec.Struct):
        path: Path

    class Model(pydantic.BaseModel):
        path: pydantic.FilePath

    class Early(pydantic.BaseModel, frozen=True):
        path: Path
        _note = pydantic.field_validator("path", mode="before")(note)

    class Whole(pydantic.BaseModel):
        path: Path

        @pydantic.model_validator(mode="before")
        @classmethod
        def from_text(cls, value):
            return {"path": value} if isinstance(value, str) else note(value)

    class Outer(pydantic.BaseModel):
        inner: list[Whole]

    class Listed(pydantic.RootModel[Annotated[list[Path], pydantic.BeforeValidator(split)]]): ...

    class Defaulted(Whole):
        cache: Path = OUTSIDE

    @pydantic.dataclasses.dataclass
    class Plain:
        path: Annotated[Path, pydantic.BeforeValidator(note)]

    @app.operation
    def take(
        *,
        plain: Path | None = None,
        like: os.PathLike | None = None,
        concrete: pathlib.PosixPath | None = None,
        own: Own | None = None,
        converted: Converted | None = None,
        items: list[set[Path]] | None = None,
        pair: tuple[int, Path] | None = None,
        keys: dict[Path, int] | None = None,
        values: dict[str, Path] | None = None,
        union: int | Path | list[Path] | None = None,
        tree: Tree | None = None,
        keyed: Keyed | None = None,
        named: Pair | None = None,
        packed: Packed | None = None,
        model: Model | None = None,
        early: Early | None = None,
        whole: Whole | None = None,
        outer: Outer | None = None,
        listed: Listed | None = None,
        dataclass: Plain | None = None,
        before: Annotated[Path, pydantic.BeforeValidator(note)] | None = None,
        parsed: Annotated[list[Path], pydantic.BeforeValidator(split)] | None = None,
        json: pydantic.Json[dict[str, Path]] | None = None,
    ) -> list[str]:
        return paths_in(list(locals().values()))

    @app.operation("request")
    class Request:
        def execute(self, request: Early) -> list[str]:
            return paths_in(request)

    @app.operation
    def where(path: Path) -> str:
        return str(path)

    @app.operation
    def trusted(
        pure: PurePath,
        model: Defaulted,
        home: Annotated[Path, Env("FILES_HOME")],
        log: Annotated[Path, Option(env="FILES_LOG")],
        cache: Path = OUTSIDE,
    ) -> list[str]:
        return [*map(str, (pure, model.cache, home, log, cache)), app.invoke("where", {"path": "/outside/nested"})]

    @app.operation
    def forward(path: str) -> str:
        return app.invoke("where", {"path": path}, surface="mcp")

    @app.operation
    def ask(context: Context) -> str:
        return str(context.ask("Where?", Path))

    @app.operation
    def ask_inside() -> str:
        return app.invoke("ask")

    @app.resource("files://{+path}")
    def file(path: Path) -> str:
        return str(path)

    @app.prompt
    def review(path: Path) -> str:
        return str(path)

    @app.operation
    def read(text: TextIO, *, more: list[BinaryIO] = ()) -> str:
        return text.read() + "".join(each.read().decode() for each in more)

    @app.operation
    def clash(text: TextIO, *, text_path: str = "") -> str:
        return text.read() + text_path
"""

PLACES = {
    "plain": lambda path: path,
    "like": lambda path: path,
    "concrete": lambda path: path,
    "own": lambda path: path,
    "converted": lambda path: path,
    "items": lambda path: [[path]],
    "pair": lambda path: [1, path],
    "keys": lambda path: {path: 1},
    "values": lambda path: {"a": path},
    "union": lambda path: path,
    "union in a list": lambda path: [path],
    "tree": lambda path: {"children": [{"children": [{"path": path}]}]},
    "tree as text": lambda path: f'{{"path": "{path}"}}',
    "keyed": lambda path: {"path": path},
    "named": lambda path: {"path": path},
    "packed": lambda path: {"path": path},
    "model": lambda path: {"path": path},
    "early": lambda path: {"path": path},
    "whole": lambda path: {"path": path},
    "whole from text": lambda path: path,
    "outer": lambda path: {"inner": [{"path": path}]},
    "outer from text": lambda path: {"inner": [path]},
    "listed": lambda path: path,
    "dataclass": lambda path: {"path": path},
    "before": lambda path: path,
    "parsed": lambda path: path,
    "json": lambda path: f'{{"path": "{path}"}}',
}


@pytest.fixture(scope="module")
def files(project):
    return project(SOURCE)


@pytest.fixture(scope="module")
def plain(project):
    """It starts sooner than `files`, which imports pydantic."""
    return project("""
        from pathlib import Path
        from opfold import App

        app = App("files")

        @app.operation
        def where(path: Path) -> str:
            return str(path)
    """)


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "root"
    for folder in (root, root / "sub", root.with_name("root-2"), root.with_name("second")):
        folder.mkdir()
        (folder / "a.txt").write_text(f"in {folder.name}")
    links = {"out": "../root-2", "out.txt": "../root-2/a.txt", "in": "sub", "loop": "loop", "dangling": "../new"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    return root


@pytest.fixture
def client(files, root):
    return files.client(root=[root])


def is_refused(result):
    return result.is_error and "a path inside" in result.text


@pytest.mark.parametrize("place", PLACES)
def test_a_path_is_checked_at_any_depth(files, client, root, place):
    def take(path):
        return client.call("take", {place.split()[0]: PLACES[place](path)})

    assert take("in/a.txt").text == f'["{root}/sub/a.txt"]'
    files.module.validated.clear()
    for path in ("../root-2/a.txt", "out.txt", str(root.with_name("second") / "a.txt")):
        assert is_refused(take(path)), take(path).text
    assert files.module.validated == []


def test_the_request_of_a_class_is_checked(client, root):
    assert client.call("request", {"path": "a.txt"}).text == f'["{root}/a.txt"]'
    assert is_refused(client.call("request", {"path": "out.txt"}))


@pytest.mark.parametrize(
    "path",
    [
        *("..", "../root-2", "sub/../../root-2/a.txt", "missing/../../root-2", "/", "//etc", "{root}-2/a.txt"),
        *("{root}/..", "out", "out/a.txt", "out/new.txt", "out/..", "out.txt", "dangling", "missing/../out/a.txt"),
        *("loop/../out/a.txt", "loop/../out.txt", "a/" * 3000),
    ],
    ids=lambda path: path[:30],
)
def test_what_leaves_the_root_is_refused(client, root, path):
    assert is_refused(client.call("where", {"path": path.format(root=root)}))


@pytest.mark.parametrize(
    ("path", "resolved"),
    [
        *((".", ""), ("new/deep.txt", "new/deep.txt"), ("{root}/a.txt", "a.txt"), ("../root/a.txt", "a.txt")),
        *(("in/a.txt", "sub/a.txt"), ("out/../root/a.txt", "a.txt"), ("~/a", "~/a"), ("-", "-")),
    ],
)
def test_the_operation_gets_the_path_that_was_checked(client, root, path, resolved):
    assert client.call("where", {"path": path.format(root=root)}).text == str(root / resolved)


def test_a_refusal_says_where_to_look_and_nothing_of_the_outside(client, root):
    wanted = f"path: expected a path inside {root} (a relative one starts at it), got "
    assert [client.call("where", {"path": path}).text for path in ("out.txt", "dangling")] == [
        wanted + '"out.txt"',
        wanted + '"dangling"',
    ]


def test_several_roots_and_one_behind_a_link(files, root):
    second = root.with_name("second")
    client = files.client(root=[root / "in", second])
    assert client.call("where", {"path": "a.txt"}).text == str(root / "sub/a.txt")
    assert client.call("where", {"path": str(root / "in/a.txt")}).text == str(root / "sub/a.txt")
    assert client.call("where", {"path": str(second / "a.txt")}).text == str(second / "a.txt")
    assert is_refused(client.call("where", {"path": str(root / "a.txt")}))


def test_the_authors_and_the_operators_paths_are_not_checked(client, monkeypatch):
    monkeypatch.setenv("FILES_HOME", "/outside/home")
    monkeypatch.setenv("FILES_LOG", "relative.log")
    arguments = {"pure": "/outside/pure", "model": {"path": "a.txt"}}
    assert client.call("trusted", arguments).structured["result"] == [
        *("/outside/pure", "/outside/default", "/outside/home", "relative.log", "/outside/default", "/outside/nested")
    ]
    assert is_refused(client.call("trusted", arguments | {"log": "/outside/log"}))
    assert is_refused(client.call("trusted", arguments | {"cache": "/outside/default"}))


def test_a_call_on_a_models_behalf_is_checked(client, root):
    assert client.call("forward", {"path": "a.txt"}).text == str(root / "a.txt")
    assert is_refused(client.call("forward", {"path": "out.txt"}))


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25"])
@pytest.mark.parametrize("tool", ["ask", "ask_inside"])
def test_an_answer_is_checked(files, root, revision, tool):
    def answering(path):
        return files.client(root=[root], revision=revision, answer=lambda *_: {"value": path}).call(tool)

    assert answering("a.txt").text == str(root / "a.txt")
    assert is_refused(answering("out.txt"))


def test_templates_and_prompts_are_checked(client, root):
    assert client.request("resources/read", {"uri": "files://a.txt"})["contents"][0]["text"] == str(root / "a.txt")
    prompt = client.request("prompts/get", {"name": "review", "arguments": {"path": "a.txt"}})
    assert prompt["messages"][0]["content"]["text"] == str(root / "a.txt")
    with pytest.raises(ProtocolError, match="a path inside"):
        client.request("resources/read", {"uri": "files://out/a.txt"})
    with pytest.raises(ProtocolError, match="a path inside"):
        client.request("prompts/get", {"name": "review", "arguments": {"path": "out.txt"}})


def test_other_surfaces_take_any_path(files):
    assert files.agree("where", {"path": "../anywhere"}).value == "../anywhere"


def test_a_root_must_be_a_folder(plain, root):
    with pytest.raises(UsageError, match=r"a\.txt is not a folder"):
        plain.client(root=[root / "a.txt"])
    for options in ((), ("--http", "--port", "0"), ("--http", "--port", "0", "--workers", "2")):
        ran = plain.spawn("mcp", "serve", "--root", str(root / "missing"), *options)
        assert ran.code == 2 and "missing is not a folder" in ran.stderr


def test_the_app_may_name_its_root_with_a_path(project, root):
    rooted = project(f"""
        from pathlib import Path
        from opfold import App

        app = App("rooted", serve={{"root": [Path({str(root)!r})]}})

        @app.operation
        def where(path: Path) -> str:
            return str(path)
    """)
    with rooted.serve() as server:
        assert server.call("where", {"path": "a.txt"})["content"][0]["text"] == str(root / "a.txt")
    assert not rooted.written or type(program_of(rooted.subject)) is not InMemory


def test_install_records_whole_paths_and_never_widens_them(plain, root, tmp_path):
    def install(*options):
        ran = run(*plain.command, "mcp", "install", "cursor", *options, cwd=root, env={"HOME": str(tmp_path)})
        assert ran.code == 0, ran.stderr
        words = json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]["files"]["args"]
        return words[words.index("serve") + 1 :]

    assert install("--root", "sub", "--root", ".") == [f"--root={root}/sub", f"--root={root}"]
    assert install("--root", "sub") == [f"--root={root}/sub"]
    assert install("--read-only") == ["--read-only", f"--root={root}/sub"]


def test_stdio_with_a_relative_root(plain, root):
    with plain.serve("--root", "root", cwd=root.parent) as server:
        assert server.call("where", {"path": "a.txt"})["content"][0]["text"] == str(root / "a.txt")
        assert server.ask(modern(tool_call("where", {"path": ".."})))["result"]["isError"]


def test_http_takes_paths_only_inside_a_root(files, root):
    with serving(command=files.command) as web:
        for place, shaped in PLACES.items():
            assert "--root" in web.call("take", {place.split()[0]: shaped(str(root / "a.txt"))}).text, place
        assert web.call("take").text == "[]"
        assert "unknown argument" in web.call("read", {"text": "", "text_path": "a.txt"}).text
    with serving("--root", root, command=files.command) as web:
        assert web.call("where", {"path": "a.txt"}).text == str(root / "a.txt")
        assert "a path inside" in web.call("where", {"path": "out.txt"}).text
        assert web.call("read", {"text_path": "a.txt"}).text == "in root"


def test_an_input_gains_a_path_only_under_a_root(files, client):
    plain, rooted = files.client().tools()["read"], client.tools()["read"]
    assert plain == files.app.operations["read"].tool_definition() and plain.keys() == rooted.keys()
    assert list(plain["inputSchema"]["properties"]) == ["text", "more"] and plain["inputSchema"]["required"] == ["text"]
    properties = rooted["inputSchema"]["properties"]
    assert list(properties) == ["text", "text_path", "more", "more_path"] and "required" not in rooted["inputSchema"]
    assert (properties["text_path"]["type"], properties["more_path"]["type"]) == ("string", "array")
    assert "unknown argument" in files.call("read", {"text": "", "text_path": "a.txt"}).text


def test_an_input_is_read_from_its_path(client, root):
    (root / "-").write_text("a dash")
    assert client.call("read", {"text_path": "a.txt", "more_path": ["in/a.txt", "-"]}).text == "in rootin suba dash"
    assert client.call("read", {"text": "sent", "text_path": None}).text == "sent"
    assert client.call("clash", {"text": "its ", "text_path": "own"}).text == "its own"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"text_path": "out.txt"}, "text_path: expected a path inside"),
        ({"text": "", "more_path": ["a.txt", "../root-2/a.txt"]}, "more_path[1]: expected a path inside"),
        ({"text": "", "more_path": "a.txt"}, "more_path: expected a list of paths"),
        ({"text_path": "sub"}, 'text_path: "sub" is not a regular file'),
        ({"text_path": "pipe"}, 'text_path: "pipe" is not a regular file'),
        ({"text_path": "gone"}, 'text_path: "gone" does not exist'),
        ({"text_path": 1}, "text_path: expected a path"),
        ({"text_path": "a.txt", "text": ""}, "text_path: give this or text, not both"),
        ({}, "text: missing"),
    ],
)
def test_an_inputs_path_is_refused(client, root, arguments, complaint):
    os.mkfifo(Path(root, "pipe"))
    result = client.call("read", arguments)
    assert result.is_error and result.text.startswith(complaint)

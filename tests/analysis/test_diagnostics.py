"""Each diagnostic, with its code, file and line, beside a near miss that passes."""

import re
import textwrap

import pytest
from support import ROOT, opfold

from opfold import DefinitionError
from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.check import check
from opfold.compiler.model.diagnostics import CODES

PRELUDE = """\
import collections, enum, functools, re, typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Generic, Literal, Optional, TypeVar, Union
import msgspec, pydantic
from annotated_types import Gt, MinLen, MultipleOf, Timezone
from opfold import App, Argument, Call, Context, Env, Image, Inject, Option
app = App("app")
class Db: ...
T = TypeVar("T")
"""


def parameters(wrong, right, before=""):
    return f"{before}\n@app.operation #!\ndef run(<<{wrong}|||{right}>>): ..."


def annotation(wrong, right, before=""):
    return parameters(f"x: {wrong}", f"x: {right}", before)


def options(wrong, right, signature=""):
    return f"@app.operation(<<{wrong}|||{right}>>) #!\ndef run({signature}): ..."


def request(wrong, right):
    return (
        "@app.operation #!\nclass Run:\n    @dataclass\n    class Request:\n"
        f"        <<{wrong}|||{right}>>\n    def execute(self, request: Request): ..."
    )


FIRST = "@app.operation\ndef first(): ...\n"
SERVICE = "@app.service\ndef db() -> Db: ..."
# The code, words from the message, and source with <<the mistake|||the near miss>> and #! on the line reported.
CASES = [
    ("OP001", "already used by first", FIRST + options("'first'", "'second'")),
    ("OP002", "the command 'first'", FIRST + options("aliases=['First']", "aliases=['firsts']")),
    (
        "OP002",
        "could be a command or an argument",
        "@app.operation('run.fast')\ndef f(): ..." + parameters("x", "*, x"),
    ),
    ("OP003", "the tool name 'first'", FIRST + options("mcp='first'", "cli='first run'")),
    ("OP004", "two arguments are named 'a'", parameters("a, b: Annotated[int, Argument(mcp_name='a')]", "a, b")),
    ("OP004", "--a-b belongs to both", parameters("*, a_b, A_b", "*, a_b, ab")),
    ("OP004", "--no-a belongs to both", parameters("a=True, no_a=1", "a=1, no_a=1")),
    ("OP004", "two fields of Request", request("a: int; b: Annotated[int, Option(mcp_name='a')]", "a: int; b: int")),
    ("OP005", "'mcp serve' is built in", options("'mcp.serve'", "'mcp.status'")),
    ("OP006", "neither a command nor a tool", options("cli=False, hidden=True", "cli=False")),
    (
        "OP007",
        "both Argument and Option",
        annotation("Annotated[int, Argument(), Option()]", "Annotated[int, Option()]"),
    ),
    (
        "OP007",
        "count=True needs an int",
        annotation("Annotated[str, Option(count=True)]", "Annotated[int, Option(count=True)]"),
    ),
    (
        "OP007",
        "needs a list of words",
        annotation("Annotated[str, Argument(remainder=True)]", "Annotated[list[str], Argument(remainder=True)]"),
    ),
    (
        "OP007",
        "so y would get none",
        annotation(
            "Annotated[list[str], Argument(remainder=True)], y", "Annotated[list[str], Argument(remainder=True)], *, y"
        ),
    ),
    (
        "OP007",
        "x may take several words",
        annotation(
            "list[str], *y: Annotated[str, Argument(remainder=True)]",
            "str, *y: Annotated[str, Argument(remainder=True)]",
        ),
    ),
    ("OP018", "is not a command (did you mean first?)", "app = App('app', default=<<'frist'|||'first'>>) #!\n" + FIRST),
    (
        "OP018",
        "would never run",
        "app = App('app', default='first') #!\n" + FIRST + "app.operation('root', cli=<<''|||'root'>>)(first)",
    ),
    ("OP018", "gives -h two meanings", "app = App('app', builtins={'--yes': ['--yes', <<'-h'|||'-y'>>]}) #!\n"),
    ("OP007", "not a default", parameters("x: int = Option()", "x: int = 1")),
    ("OP007", "Env is not called", annotation("Annotated[str, Env]", "Annotated[str, Env('A')]")),
    ("OP007", "inside the type", annotation("list[Annotated[str, Env('A')]]", "Annotated[str, Env('A')] | None")),
    ("OP007", "inside the type", annotation("Optional['Key']", "Key", "Key = Annotated[str, Env('A')] | None")),
    ("OP007", "inside a record", annotation("R", "int", "@dataclass\nclass R:\n    a: Annotated[str, Env('A')]")),
    (
        "OP007",
        "follows the optional",
        parameters("a: Annotated[int, Argument()] = 1, *, b: Annotated[int, Argument()]", "a=1"),
    ),
    ("OP007", "a service cannot be", request("db: Inject[Db]", "key: Annotated[str, Env('A')]")),
    ("OP008", "Db is not a supported type", annotation("Db", "Inject[Db] | None", SERVICE)),
    ("OP008", "Db is not a supported type", "@app.operation #!\ndef run() -> <<list[Db]|||list>>: ..."),
    ("OP008", "field Request.context", request("context: Context", "context: str")),
    ("OP008", "Callable", annotation("Callable[[int], int]", "int")),
    ("OP008", "not a supported type", annotation("[int]", "list[int]")),
    ("OP008", "not a supported type", annotation("type[int]", "object")),
    ("OP008", "takes one type", annotation("list[int, str]", "tuple[int, str]")),
    ("OP008", "unpacks", annotation("tuple[int, *tuple[str, ...]]", "tuple[int, tuple[str, ...]]")),
    ("OP008", "cannot be hashed", annotation("set[tuple[list[int], ...]]", "set[tuple[int, ...]]")),
    ("OP008", "cannot be JSON keys", annotation("dict[tuple[int], int]", "dict[date, int]")),
    ("OP008", "can only be a result", annotation("collections.defaultdict[str, int]", "collections.Counter[str]")),
    ("OP008", "can only be a result", annotation("Iterator[int]", "typing.Iterable[int]")),
    ("OP008", "can only be a result", annotation("Image", "bytes")),
    ("OP008", "JSON cannot", annotation("Literal[b'a']", "Literal['a']")),
    ("OP008", "is abstract", annotation("R", "R", "@dataclass\nclass R(<<typing.Sized|||>>):\n    a: int")),
    ("OP009", "Gt is a type", annotation("Annotated[int, Gt]", "Annotated[int, Gt(0)]")),
    ("OP008", "is a Flag", annotation("enum.Flag('F', 'A')", "enum.Enum('F', 'A')")),
    ("OP008", "its own alternatives", annotation("A", "B", "A = Union[int, 'A']\nB = Union[int, list['B']]")),
    ("OP008", "without end", annotation("R", "R", "@dataclass\nclass R(Generic[T]):\n    a: '<<R[list[T]]|||R[T]>>'")),
    (
        "OP008",
        "one field",
        annotation(
            "R",
            "int",
            "class R(pydantic.BaseModel):\n    a: int = pydantic.Field(validation_alias=pydantic.AliasPath('b', 0))",
        ),
    ),
    ("OP008", "must be an iterator", "@app.operation #!\ndef run() -> <<int|||Iterator[int]>>: yield 1"),
    ("OP009", "gt does not apply to str", annotation("Annotated[int | str, Gt(0)]", "Annotated[int | None, Gt(0)]")),
    ("OP009", "cannot bound date", annotation("Annotated[date, Gt(0)]", "Annotated[date, Gt(date.min)]")),
    ("OP009", "cannot bound", annotation("Annotated[Decimal, Gt(Decimal('inf'))]", "Annotated[Decimal, Gt(0.5)]")),
    ("OP009", "cannot bound", annotation("Annotated[str, MinLen(-1)]", "Annotated[str, MinLen(0)]")),
    ("OP009", "cannot bound", annotation("Annotated[int, MultipleOf(0)]", "Annotated[int, MultipleOf(1)]")),
    (
        "OP009",
        "is invalid",
        annotation("Annotated[str, pydantic.Field(pattern='(')]", "Annotated[str, pydantic.Field(pattern='a')]"),
    ),
    (
        "OP009",
        "flags",
        annotation("pydantic.constr(pattern=re.compile('a', re.I))", "pydantic.constr(pattern='(?i)a')"),
    ),
    ("OP009", "names a zone", annotation("Annotated[datetime, Timezone(UTC)]", "Annotated[datetime, Timezone(...)]")),
    (
        "OP009",
        "cannot be combined",
        annotation("Annotated[pydantic.StrictInt, msgspec.Meta(gt=0)]", "Annotated[pydantic.StrictInt, Gt(0)]"),
    ),
    (
        "OP009",
        "takes an argument",
        parameters(
            "x: int = pydantic.Field(default_factory=lambda data: 1)", "x: int = pydantic.Field(default_factory=int)"
        ),
    ),
    ("OP010", "'Missing' cannot be evaluated", annotation("list['Missing']", "list['date']")),
    ("OP010", "nothing but itself", annotation("A", "int", "A = 'A'")),
    ("OP010", "Missing is not defined", annotation("R", "int", "class R(pydantic.BaseModel):\n    a: 'Missing'")),
    ("OP011", "no execute", request("a: int", "a: int").replace("execute", "<<run|||execute>>")),
    ("OP011", "not a record", request("a: int", "a: int").replace("request: Request", "request: <<int|||Request>>")),
    ("OP012", "no service provides Db", annotation("Inject[Db]", "int")),
    ("OP013", "Db -> Db", "@app.service #!\ndef db(<<other: Db|||>>) -> Db: ..."),
    (
        "OP014",
        "lives for one call",
        SERVICE + "\n@app.service(scope='<<app|||call>>') #!\ndef day(db: Db) -> date: ...",
    ),
    ("OP015", "does not say what it provides", "@app.service #!\ndef db()<<||| -> Db>>: ..."),
    ("OP015", "not a generator", "@app.middleware #!\ndef wrap(call: Call): <<pass|||yield>>"),
    ("OP016", "**x has no names", parameters("**x", "*x")),
    ("OP017", "cannot be part of a name", options("cli='a/b'", "cli='a b'")),
    ("OP017", "ASCII letters", options("'足す'", "'足す', mcp='add'")),
    ("OP017", "not an option name", annotation("Annotated[int, Option('The size.')]", "Annotated[int, Option('-s')]")),
    ("OP017", "environment variable", annotation("Annotated[str, Env('')]", "Annotated[str, Env('A')]")),
    ("OP018", "did you mean read_only?", options("readonly=True", "read_only=True")),
    ("OP018", "aliases=5", options("aliases=5", "aliases=None")),
    ("OP018", "complete=5", "@app.prompt(complete=<<5|||None>>) #!\ndef run(): ..."),
    ("OP007", "input's default", parameters("x: typing.TextIO = open", "x: typing.TextIO | None = None")),
    ("OP008", "inside another type", annotation("dict[str, typing.TextIO]", "list[typing.TextIO]")),
    ("OP008", "inside another type", annotation("typing.TextIO | int", "typing.TextIO | None")),
    ("OP008", "can give an input", annotation("Annotated[typing.TextIO, Env('A')]", "Annotated[str, Env('A')]")),
    ("OP008", "only be a parameter", "@app.operation #!\ndef run() -> <<typing.BinaryIO|||bytes>>: ..."),
    ("OP018", "streams=1", "@app.middleware(streams=<<1|||True>>) #!\ndef wrap(call: Call): yield"),
    ("OP018", "cannot be async", "<<async |||>>def show(result): ...\n" + options("formatter=show", "formatter=show")),
    ("OP019", "a plain function", options("confirm=lambda: 'Sure?'", "confirm=lambda arguments: 'Sure?'")),
    ("OP018", "formatter must take", options("formatter=lambda: ''", "formatter=str")),
    (
        "OP018",
        "Option was given 5",
        annotation("Annotated[int, Option(cli_name=5)]", "Annotated[int, Option(cli_name='5')]"),
    ),
    ("OP018", "has no parse", annotation("Db", "Db", "app.converter(Db, parse=<<None|||Db>>)")),
    ("OP019", "did you mean name?", options("confirm='{nme}?'", "confirm='{name}?'", "name")),
    ("OP019", "from the environment", options("confirm='{x}?'", "confirm='x?'", "x: Annotated[str, Env('A')]")),
    ("OP020", "include itself", "app.include(<<app|||App('other')>>) #!"),
    ("OP020", "no module", "app.include(<<'no_such_module:app'|||App('other')>>) #!"),
    ("OP021", "{nme} is not a parameter", "@app.resource('a://{<<nme|||name>>}') #!\ndef run(name=''): ..."),
    (
        "OP022",
        "typer.models.OptionInfo",
        parameters("x: bool = typer.Option(False)", "x: bool = False", "import typer"),
    ),
    ("OP101", "allow 64 characters", options("mcp='a' * 55", "mcp='a' * 54")),
    ("OP102", "description", options("description='a' * 9000", "description='a' * 900")),
    ("OP103", "'länge' is not", parameters("länge: int", "länge: Annotated[int, Argument(mcp_name='length')]")),
    ("OP103", "1 to 64", parameters("a" * 65, "a" * 64)),
    ("OP018", "tags='admin'", options("tags='admin'", "tags=['admin']")),
    ("OP018", "tags=['a,b']", options("tags=['a,b']", "tags={'a', 'b'}")),
    ("OP018", "not a dict of JSON", options("meta={'a': {1}}", "meta={'a': [1]}")),
    ("OP018", "prefix is reserved", options("meta={'dev.mcp/a': 1}", "meta={'com.example.mcp/a': 1}")),
    ("OP018", "icons= is not", options("icons=['icon.png']", "icons=[{'src': 'data:image/png;base64,AA=='}]")),
    ("OP018", "instructions=", "app = App('app', instructions=<<['a']|||'a'>>) #!"),
    ("OP018", "outlives a call", "@app.service(eager=True<<|||, scope='app'>>) #!\ndef db() -> Db: ..."),
    ("OP016", "must be the token", f"{SERVICE}\n@app.authenticator #!\ndef who(<<|||token, >>db: Db): ..."),
    ("OP012", "no service provides Db", "@app.health #!\ndef ready(<<db: Db|||>>): ..."),
    (
        "OP001",
        "the place of authenticator",
        "@app.authenticator\ndef first(token): ...\n@app.<<authenticator|||operation>> #!\ndef second(token): ...",
    ),
    (
        "OP104",
        "outermost app's own",
        "inner = App('inner')\napp.include(inner)\n@<<inner|||app>>.authenticator #!\ndef who(token): ...",
    ),
    (
        "OP105",
        "has another type",
        "@app.resource('ui://a', mime_type='text/html<<|||;profile=mcp-app>>')\ndef view() -> str: ...\n"
        "@app.operation(meta={'ui': {'resourceUri': 'ui://a'}}) #!\ndef run(): ...",
    ),
    ("OP105", "not a ui:// resource", options("meta={'ui': {'resourceUri': 'ui://a'}}", "meta={'ui': {}}")),
    (
        "OP106",
        "both read X-Api-Token",
        "from opfold import Credential\napp = App('app') #!\n@app.operation\n"
        "def run(a: Annotated[str, Credential('A')], b: Annotated[str, Credential('B'<<|||, 'X-B'>>)]): ...",
    ),
    ("OP107", "ctx has no type", "from opfold import Context\n@app.operation #!\ndef run(ctx<<|||: Context>>): ..."),
]


def found_in(made):
    return check(OperationRegistry(made.app))


@pytest.mark.parametrize(("code", "words", "source"), CASES, ids=[f"{code} {words}" for code, words, _ in CASES])
def test_diagnostic(in_memory, code, words, source):
    wrong, right = (PRELUDE + re.sub(r"<<(.*?)\|\|\|(.*?)>>", side, source) for side in (r"\1", r"\2"))
    made = in_memory(wrong)
    line = wrong[: wrong.index("#!")].count("\n") + 1
    [found] = found_in(made)
    assert (found.code, found.file, found.line) == (code, made.module.__file__, line), str(found)
    assert words in found.cause
    assert found.fix
    assert found_in(in_memory(right)) == []


def test_every_diagnostic_is_tested_and_documented():
    documented = re.findall(r"^\| (OP\d+) ", (ROOT / "docs" / "diagnostics.md").read_text(encoding="utf-8"), re.M)
    assert documented == list(CODES.values()) == sorted({code for code, _, _ in CASES})


BROKEN = PRELUDE + textwrap.dedent("""
    @dataclass
    class Inner:
        a: Db
        b: "Missing"

    @app.operation
    def good() -> int:
        return 1

    @app.operation(timeout=0)
    def bad(x: Db, y: Annotated[str, Gt(1)], z: list[Inner]) -> Db: ...

    @app.operation
    class Worse:
        @dataclass
        class Request:
            a: Db
            b: Db
        def execute(self, request: Request) -> "Missing": ...
""")


def test_check_reports_everything_in_one_pass(in_memory):
    made = in_memory(BROKEN)
    ran = opfold("check", f"{made.name}:app", cwd=made.folder)
    assert ran.code == 1
    assert sorted(re.findall(r"error (OP\d+): (\w+: [\w .]+)", ran.stderr)) == [
        ("OP008", "bad: parameter x"),
        ("OP008", "bad: parameter z"),
        ("OP008", "bad: result"),
        ("OP008", "worse: field Request.a"),
        ("OP008", "worse: field Request.b"),
        ("OP009", "bad: parameter y"),
        ("OP010", "bad: parameter z"),
        ("OP010", "worse: result"),
        ("OP018", "bad: timeout"),
    ]


def test_a_warning_does_not_fail_the_check(in_memory):
    made = in_memory(PRELUDE + "@app.operation('a' * 60)\ndef run(): ...")
    ran = opfold("check", f"{made.name}:app", cwd=made.folder)
    assert (ran.code, "warning OP101" in ran.stderr) == (0, True)


def test_a_call_shows_only_its_own_mistakes(in_memory, capsys):
    made = in_memory(BROKEN)
    assert made.agree("good").value == 1
    ran = made.run("worse")
    assert (ran.code, ran.stdout, ran.stderr.count("error OP")) == (1, "", 3)
    assert "bad:" not in ran.stderr
    assert "Traceback" not in ran.stderr
    with pytest.raises(DefinitionError) as caught:
        made.app.invoke("worse")
    assert [each.code for each in caught.value.diagnostics] == ["OP008", "OP008", "OP010"]
    assert list(made.client().tools()) == ["good"]
    assert "Traceback" not in capsys.readouterr().err


def test_a_broken_record_that_is_used_many_times_is_read_once(in_memory):
    records = "".join(f"@dataclass\nclass R{n + 1}:\n    a: R{n}\n    b: R{n}\n" for n in range(25))
    made = in_memory(f"{PRELUDE}R0 = Db\n{records}@app.operation\ndef run(x: R25): ...")
    assert len(found_in(made)) == 26

"""Nothing that an author writes can collide with a generated name, or break out of a literal."""

import ast
import builtins
import enum
import keyword
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opfold.compiler.codegen import KEYWORDS, RESERVED, Identifiers, Unit, is_plain_name, literal
from opfold.compiler.codegen.call import operation_unit
from opfold.compiler.codegen.package import spread, unit_module

TEXTS = ["it's", '"""', "a\nb", "a\rb", "\\", "{x}", "\0", "\u2028", "'); raise SystemExit #", "ﬁle", "file", "class"]
TEXTS += ["a.b", "a-b", "a_b", "A_B", "a b", "", "_", "__debug__", "1", "名前", "名字", "arg", "value"]
text = st.text(st.characters(exclude_categories=())) | st.sampled_from([*TEXTS, "\ud800", *keyword.kwlist])
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | text,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(text, inner),
    max_leaves=20,
)


@given(data)
def test_a_literal_gives_back_its_value(value):
    for source in (literal(value), spread(value)):
        assert repr(eval(source.encode())) == repr(value)


def test_a_literal_is_never_the_authors_own_repr():
    class Sly(str):
        def __repr__(self):
            return "1 / 0"

    assert eval(literal(Sly("a"))) == "a"
    with pytest.raises(TypeError):
        literal(enum.IntEnum("Level", "LOW").LOW)


@given(st.lists(text, max_size=30))
def test_names_are_distinct_identifiers(stems):
    names = Identifiers(RESERVED)
    taken = [*RESERVED, *map(names.take, stems * 2)]
    assert all(map(is_plain_name, taken))
    assert len({unicodedata.normalize("NFKC", name) for name in taken}) == len(taken)


def source_of(title):
    unit = Unit(title)
    unit.body.add("return None")
    return unit_module(unit)


@given(text | st.sampled_from(["coding: utf-7", "notes://a?encoding=b"]))
def test_a_title_stays_a_comment(title):
    assert ast.dump(ast.parse(source_of(title).encode())) == ast.dump(ast.parse(source_of("a")))
    assert "coding:" not in source_of(title)


TEMPLATE = """
import builtins as B_, dataclasses as D_, enum as E_, typing as T_, opfold as O_, pydantic as P_
app = O_.App("names", ignored_arguments=[])

@app.service
class {service}:
    def __init__(S_, {a}: T_.Annotated[B_.float, O_.Env("TEST_UNSET")] = 1.5):
        S_.number = {a}

Kind_ = {choice} = E_.Enum({choice!r}, {{"A": 1}})

@D_.dataclass
class {record}:
    {a}: B_.set[B_.int] | B_.float | None
    {b}: B_.tuple[Kind_, ...] = ()
Record_, Service_ = {record}, {service}

@app.operation("run")
def {function}(
    {a}: Record_, /, {b}: B_.bool, *, {c}: O_.Inject[Service_], Z_: B_.set[B_.int] = P_.Field(default_factory=B_.set)
) -> B_.tuple[Record_, B_.bool, B_.float, B_.set[B_.int]]:
    return {a}, {b}, {c}.number, Z_
"""
ORDINARY = {"service": "Db", "choice": "Kind", "record": "Row", "function": "go", "a": "x", "b": "y", "c": "z"}


def run_with(project, names):
    a, b = (unicodedata.normalize("NFKC", names[key]) for key in "ab")
    row = {a: [1], b: [1]}
    made = project(TEMPLATE.format(**names))
    assert made.agree("run", {a: row, b: True}).value == [row, True, 1.5, []], names
    assert made.agree("run", {a: {a: "x"}, b: 1}).error.exit_code == 2


def test_authors_may_use_every_name_that_generated_code_uses(project, in_memory):
    source = unit_module(operation_unit(in_memory(TEMPLATE.format(**ORDINARY)).app._load().operation("run")))
    used = {getattr(node, "id", None) or getattr(node, "arg", None) for node in ast.walk(ast.parse(source))}
    used |= {*RESERVED, "set", "print", "match", "_", "arg", "名前", "ﬁle", "self", "cls", "reach", "main"}
    words = sorted(used - {None, "app", "Z_", "Record_", "Service_", "Kind_"})
    assert {"ABSENT", "Invalid", "arg_x", "to_Row", "isinstance"} <= set(words)
    assert set(words) & set(dir(builtins))
    random.Random(1).shuffle(words)
    # Each word once as a global and once as a parameter.
    for start in range(0, len(words), 3):
        some = (words * 2)[start : start + 4]
        run_with(project, dict(zip(ORDINARY, some + some[:3], strict=True)))
    run_with(project, ORDINARY | {"function": "arg", "a": "_"})
    run_with(project, ORDINARY | {"function": "set", "b": "名前"})


def test_any_text_can_be_a_key_a_choice_a_default_or_help(project):
    made = project(f"""
        import enum, re
        from typing import Annotated, Literal, TypedDict
        from opfold import App, Option

        TEXTS = {TEXTS!r}
        app = App("texts", description=" ".join(TEXTS))
        Row = TypedDict("it's\\n", dict.fromkeys(TEXTS, int))
        Kind = enum.Enum("a kind", {{f"M{{number}}": text for number, text in enumerate(TEXTS)}})

        @app.operation("a.b", description="".join(TEXTS) + "\\ud800")
        def dotted(
            row: Row,
            words: list[Literal[tuple(TEXTS)]],
            *,
            kinds: Annotated[list[Kind], Option(help="".join(TEXTS), mcp_name="".join(TEXTS))],
            last: Literal["\\ud800'"] = "\\ud800'",
        ) -> tuple[Row, list[str], list[Kind], int]:
            return row, words, kinds, len(last)

        @app.operation("a-b", mcp="dashed")
        def dashed() -> str:
            return "dashed"

        @app.resource("notes://a?encoding=b")
        def notes() -> str:
            return "notes"
    """)
    row = {key: number for number, key in enumerate(TEXTS)}
    arguments = {"row": row, "words": TEXTS, "".join(TEXTS): TEXTS}
    assert made.agree("a.b", arguments).value == [row, TEXTS, TEXTS, 2]
    assert made.agree("a-b").value == "dashed"
    assert list(made.client().tools()["a_b"]["inputSchema"]["properties"]["row"]["properties"]) == TEXTS
    assert made.client().request("resources/read", {"uri": "notes://a?encoding=b"})["contents"][0]["text"] == "notes"
    shown = made.run("a", "b", "--help")
    assert shown.code == 0
    assert "--row.a-b" not in shown.stdout  # it could mean three fields


def test_every_keyword_is_known():
    assert {*keyword.kwlist, "__debug__"} == KEYWORDS

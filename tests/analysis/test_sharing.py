"""Operations share what has been read of an annotation, but only where it means the same."""

import sys
import types
from typing import Annotated, Literal, TextIO

import pytest

from opfold import App, DefinitionError, Option
from opfold.testing import Client


def app_with(*annotations):
    """Defined at the top level of one module, where annotations are shared."""
    module = {"app": App("shared"), "types": annotations}
    for number in range(len(annotations)):
        exec(f"@app.operation\ndef take{number}(value: types[{number}]): ...", module)
    return module["app"]


def schemas(app):
    return [repr(tool["inputSchema"]) for tool in Client(app).tools().values()]


@pytest.mark.parametrize(
    "annotations",
    [
        (Literal[1], Literal[True]),
        (list[Literal[0]], list[Literal[False]]),
        (int | str, str | int),
        (list[int | str], list[str | int]),
        (list[int], set[int], tuple[int]),
        (Annotated[int, "One."], Annotated[int, "Two."], int),
    ],
    ids=str,
)
def test_annotations_that_are_equal_or_alike_stay_apart(annotations):
    together = schemas(app_with(*annotations))
    assert together == [schemas(app_with(each))[0] for each in annotations]
    assert len(set(together)) == len(annotations)


@pytest.mark.parametrize(
    ("good", "bad", "code"),
    [
        (tuple[int, tuple[str, ...]], tuple[int, *tuple[str, ...]], "OP008"),
        (list[TextIO], dict[str, TextIO], "OP008"),
        (int, Annotated[int, Option(mcp=False)], "OP007"),
    ],
    ids=["unpacked", "input", "marker"],
)
def test_each_operation_reports_its_own_mistake(good, bad, code):
    app = app_with(good, bad, bad, good)
    assert app.operations["take0"].input_schema
    for id in ("take1", "take2"):
        with pytest.raises(DefinitionError, match=code):
            app.operations[id]
    assert app.operations["take3"].input_schema == app.operations["take0"].input_schema


def test_the_same_text_is_looked_up_in_each_module():
    app = App("shared")
    for name in ("int", "str"):
        exec(f"Id = {name}\n@app.operation\ndef take_{name}(a: 'Id', b: list['Id']): ...", {"app": app})
    assert app.operations["take_int"].input_schema["properties"]["b"]["items"] == {"type": "integer"}
    assert app.operations["take_str"].input_schema["properties"] == {
        "a": {"type": "string"},
        "b": {"type": "array", "items": {"type": "string"}},
    }


def test_a_converter_that_a_lazy_include_adds_applies_to_what_is_read_next(tmp_path, monkeypatch):
    (tmp_path / "sharing_part.py").write_text(
        "from opfold import App\nfrom sharing_main import app as main\n"
        "main.converter(str, parse=str.upper)\napp = App('part')\n@app.operation\ndef ping(): ...\n"
    )
    main = types.ModuleType("sharing_main")
    monkeypatch.setitem(sys.modules, "sharing_main", main)
    monkeypatch.syspath_prepend(tmp_path)
    source = "@app.operation\ndef first(text: str): return text\n@app.operation\ndef second(text: str): return text"
    app = main.app = App("shared")
    exec(source, vars(main))
    app.include("sharing_part:app", prefix="part")
    assert app.invoke("first", {"text": "a"}) == "a"
    app.invoke("part.ping")
    del sys.modules["sharing_part"]
    assert app.invoke("second", {"text": "a"}) == "A"


def test_records_that_mention_each_other_read_the_same_in_any_order(in_memory):
    source = """
        from dataclasses import dataclass
        from opfold import App
        app = App("shared")

        @dataclass
        class Team:
            members: list["Person"]

        @dataclass
        class Person:
            team: Team | None

        @app.operation
        def team(old: Team, new: Person) -> Team: ...
        @app.operation
        def person(old: Person, new: Team) -> Person: ...
        @app.operation
        def again(new: Person) -> Team: ...
    """
    listed = in_memory(source).client().tools()
    for id in ("again", "person", "team"):
        assert in_memory(source).app.operations[id].tool_definition() == listed[id]

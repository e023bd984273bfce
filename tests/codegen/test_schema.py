"""What a schema says of each kind of type."""

import json

import jsonschema
import pytest

from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.check import check

PRELUDE = """
import enum
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal
import pydantic
from annotated_types import Gt, Len, Predicate
from msgspec import Meta
from opfold import App, Option

app = App("schemas")
class Color(enum.Enum):
    RED = "red"
@dataclass
class Tree:
    next: "Tree | None" = None
"""
STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def published(in_memory, parameter, result="None"):
    return in_memory(f"{PRELUDE}@app.operation\ndef run(x: {parameter}) -> {result}: ...").client().tools()["run"]


@pytest.mark.parametrize(
    ("parameter", "schema"),
    [
        ("int | None = None", INTEGER),
        ("Annotated[int | None, pydantic.AfterValidator(abs)] = None", INTEGER),
        ("int | None", {"anyOf": [INTEGER, NULL]}),
        ("int | None = 3", {"anyOf": [INTEGER, NULL], "default": 3}),
        ("list[Color] = [Color.RED]", {"type": "array", "items": STRING | {"enum": ["red"]}, "default": ["red"]}),
        ("Annotated[int, Gt(0)]", INTEGER | {"exclusiveMinimum": 0}),
        ("int = pydantic.Field(2, le=5)", INTEGER | {"maximum": 5, "default": 2}),
        ("Annotated[list[int], Len(1, 2)]", {"type": "array", "items": INTEGER, "minItems": 1, "maxItems": 2}),
        ("Annotated[date, Gt(date(2027, 1, 1))]", STRING | {"format": "date"}),
    ],
)
def test_parameter(in_memory, parameter, schema):
    found = published(in_memory, parameter)["inputSchema"]["properties"]["x"]
    found.pop("description", None)
    assert found == schema


@pytest.mark.parametrize(
    ("parameter", "description"),
    [
        ("int | None = None", None),
        ("bool = False", "Default: false."),
        ("list[Color] = [Color.RED]", 'Default: ["red"].'),
        ("str = 'long' * 50", None),
        ("Annotated[int, Gt(0), 'How many']", "How many. Expects more than 0."),
        (
            "int | None = pydantic.Field(2, ge=1, le=5, description='N.')",
            "N. Expects at least 1 and at most 5. Default: 2.",
        ),
        ("Annotated[str, Predicate(str.isupper)]", "Expects a value that passes isupper."),
        ("Annotated[date, Gt(date(2027, 1, 1))]", "Expects a date as YYYY-MM-DD, more than 2027-01-01."),
        ("Annotated[list[bytes], Len(0, 2)]", "Expects at most 2 items, each item Base64 text."),
        ("dict[str, Annotated[int, Gt(0)]]", "Expects each value more than 0."),
        ("tuple[str, date]", "Expects item 2 a date as YYYY-MM-DD."),
        (
            "Annotated[int, Gt(0)] | date | bool",
            "Expects an integer (more than 0) or a date as YYYY-MM-DD or true or false.",
        ),
        ("pydantic.AnyUrl", "Expects the format uri."),
        ("Annotated[str, Option(env='KEY')] = 'hush'", None),
        ("pydantic.SecretStr = pydantic.SecretStr('hush')", "Expects the format password."),
    ],
)
def test_a_description_says_what_some_clients_hide(in_memory, parameter, description):
    assert published(in_memory, parameter)["inputSchema"]["properties"]["x"].get("description") == description


def test_a_result_does_not_repeat_its_keywords(in_memory):
    schema = published(in_memory, "int", "Annotated[int, Gt(0)]")["outputSchema"]
    assert schema["properties"]["result"] == INTEGER | {"exclusiveMinimum": 0}


def nested(depth, shape):
    """Classes that each mention the one before several times."""
    classes = [
        f"@dataclass\nclass C{n + 1}:\n    a: {shape.replace('T', f'C{n}')}\n    b: C{n} | None\n" for n in range(depth)
    ]
    return f"{PRELUDE}C0 = int\n{''.join(classes)}@app.operation\ndef run(x: C{depth}) -> C{depth}: return x"


@pytest.mark.parametrize("shape", ["T | None", "tuple[T, str] | None", "list[T] | list[str] | None"])
def test_a_reused_record_is_written_once_in_a_large_schema(in_memory, shape):
    assert "$ref" not in json.dumps(in_memory(nested(2, shape)).client().tools())
    client = in_memory(nested(25, shape)).client()
    tool = client.tools()["run"]
    good, bad = ({"a": None, "b": {"a": None, "b": inner}} for inner in (None, 1))
    assert client.call("run", {"x": good}).structured == good
    for schema, wrap in ((tool["inputSchema"], lambda x: {"x": x}), (tool["outputSchema"], dict)):
        assert len(json.dumps(schema)) < 15_000
        assert [jsonschema.Draft202012Validator(schema).is_valid(wrap(each)) for each in (good, bad)] == [True, False]


@pytest.mark.parametrize(
    ("source", "most", "cause"),
    [
        ("app.description = 'a' * {}", 4096, "instructions has 4,097 characters"),
        ("def run(): ...\nrun.__doc__ = 'a' * {}\napp.operation(run)", 4096, "description has 4,097 characters"),
        ("@app.operation\ndef run(x: Annotated[int, 'a' * {}]): ...", 4882, "schema has 5,001 bytes"),
        ("for n in range({}):\n    app.operation(f'run{{n}}')(lambda: 0)", 128, "129 tools"),
    ],
)
def test_check_warns_past_a_clients_limit(in_memory, source, most, cause):
    within, (past,) = (
        check(OperationRegistry(in_memory(PRELUDE + source.format(size)).app)) for size in (most, most + 1)
    )
    assert (within, past.code, past.is_warning) == ([], "OP102", True)
    assert cause in past.cause


def test_recursion_takes_a_reference(in_memory):
    schema = published(in_memory, "Tree")["inputSchema"]
    assert schema["properties"]["x"] == schema["$defs"]["Tree"]
    assert schema["$defs"]["Tree"]["properties"] == {"next": {"$ref": "#/$defs/Tree"}}


@pytest.mark.parametrize(
    ("pattern", "as_input", "as_result"),
    [
        (r"^[a-z\-_]+(?:\.[^/]{1,3}?)*$", True, True),
        (r"^(?!a)\d+[\w-]$", True, False),
        *((each, False, False) for each in (r"(?i)a", r"(?P<a>b)", r"a\Z", r"a\-b", r"a{,2}", r"a++", r"[]a]", r"a}")),
        *((each, False, False) for each in (r"(?=(a))*", r"(?<!a){2}", "[😀-😁]", r"[\w-]\A")),
    ],
)
def test_a_pattern_that_javascript_reads_differently_is_put_in_words(in_memory, pattern, as_input, as_result):
    annotation = f"Annotated[str, Meta(pattern={pattern!r})]"
    tool = published(in_memory, annotation, f"{annotation} | None")
    words = {"description": f"Expects text that matches {pattern}."}
    schemas = tool["inputSchema"]["properties"]["x"], tool["outputSchema"]["properties"]["result"]["anyOf"][0]
    keyword = {"pattern": pattern}
    assert schemas == (STRING | words | (keyword if as_input else {}), STRING | (keyword if as_result else words))

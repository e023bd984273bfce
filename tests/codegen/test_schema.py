"""What a schema says of each kind of type."""

import pytest

PRELUDE = """
import enum
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal
import pydantic
from annotated_types import Gt, Len, Predicate
from msgspec import Meta
from opfold import App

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
        ("Annotated[int, Gt(0), 'How many.']", INTEGER | {"exclusiveMinimum": 0, "description": "How many."}),
        (
            "int = pydantic.Field(2, le=5, description='N.')",
            INTEGER | {"maximum": 5, "description": "N.", "default": 2},
        ),
        ("Annotated[list[int], Len(1, 2)]", {"type": "array", "items": INTEGER, "minItems": 1, "maxItems": 2}),
        ("Annotated[str, Predicate(str.isupper)]", STRING | {"description": "Expects a value that passes isupper."}),
        (
            "Annotated[date, Gt(date(2027, 1, 1))]",
            STRING | {"format": "date", "description": "Expects more than 2027-01-01."},
        ),
    ],
)
def test_parameter(in_memory, parameter, schema):
    assert published(in_memory, parameter)["inputSchema"]["properties"]["x"] == schema


def test_only_recursion_takes_a_reference(in_memory):
    schema = published(in_memory, "Tree")["inputSchema"]
    assert schema["properties"]["x"] == schema["$defs"]["Tree"]
    assert schema["$defs"]["Tree"]["properties"] == {"next": {"$ref": "#/$defs/Tree"}}


@pytest.mark.parametrize(
    ("pattern", "as_input", "as_result"),
    [
        (r"^[a-z\-_]+(?:\.[^/]{1,3}?)*$", True, True),
        (r"^(?!a)\d+[\w-]$", True, False),
        *((each, False, False) for each in (r"(?i)a", r"(?P<a>b)", r"a\Z", r"a\-b", r"a{,2}", r"a++", r"[]a]", r"a}")),
    ],
)
def test_a_pattern_that_javascript_reads_differently_is_put_in_words(in_memory, pattern, as_input, as_result):
    annotation = f"Annotated[str, Meta(pattern={pattern!r})]"
    tool = published(in_memory, annotation, f"{annotation} | None")
    words = {"description": f"Expects text that matches {pattern}."}
    schemas = tool["inputSchema"]["properties"]["x"], tool["outputSchema"]["properties"]["result"]["anyOf"][0]
    assert list(schemas) == [STRING | ({"pattern": pattern} if kept else words) for kept in (as_input, as_result)]

"""Over generated signatures and values: the surfaces agree, and the schemas tell the truth."""

import json
import os
import random
import uuid

import pytest
from jsonschema import Draft202012Validator

PRELUDE = """
import enum
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NotRequired
from uuid import UUID

import attrs, msgspec, pydantic
from annotated_types import Ge, Interval, Len, Lt, MultipleOf
from typing_extensions import TypedDict
from opfold import App

app = App("generated")

class Model(pydantic.BaseModel, arbitrary_types_allowed=True):
    pass
class Color(enum.Enum):
    RED = "red"
    BRACKET = "[x"
class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2
@dataclass
class Tree:
    size: int
    branches: "list[Tree] | None" = None
"""
KEYS = ["str", "int", "Color", "Level", "date", "bool", "UUID"]
LEAVES = [
    *KEYS,
    *(
        "float",
        "bytes",
        "Decimal",
        "Path",
        "time",
        "datetime",
        "timedelta",
        "Any",
        "Tree",
        "Literal['a', '1', 2, None]",
    ),
    *("Annotated[int, Interval(gt=0, le=7)]", "Annotated[int, MultipleOf(2)]", "Annotated[float, Lt(1)]"),
    *("Annotated[str, Len(1, 2)]", "Annotated[str, msgspec.Meta(pattern='^[a-z]+$')]"),
]
RECORDS = ["@dataclass\nclass {}:", "@attrs.define\nclass {}:"]
RECORDS += [f"class {{}}({base}):" for base in ("TypedDict", "NamedTuple", "msgspec.Struct", "Model")]
TEXTS = ["", "a", "ab", "1", "-1", "1.5", "true", "null", "[1]", '{"a": 1}', "--x", "a=b", " ", "あ\n", "red", "low"]
NUMBERS = [0, 1, 2, 7, -3, 10**25, 2.0, 0.1, -1.5, 1e-7]
FORMATS = {
    "date": ["2027-01-02"],
    "date-time": ["2027-01-02T03:04:05Z", "2027-01-02t03:04:05.678+09:00"],
    "duration": ["P2D", "PT1H30M", "P1DT2S"],
    "uuid": [str(uuid.UUID(int=5))],
}
OPERATIONS = 80
SEED = int(os.environ.get("OPFOLD_TEST_SEED", 1))


class Signatures:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.source = PRELUDE
        self.count = 0

    def type(self, depth):
        pick, inner = self.random.choice, lambda: self.type(depth - 1)
        forms = [
            lambda: f"list[{inner()}]",
            lambda: f"Annotated[list[{inner()}], Len(1, 2)]",
            lambda: f"set[{pick(KEYS)}]",
            lambda: f"tuple[{inner()}, ...]",
            lambda: f"tuple[{inner()}, {inner()}]",
            lambda: f"dict[{pick(KEYS)}, {inner()}]",
            lambda: f"{inner()} | None",
            lambda: f"{inner()} | {inner()}",
            lambda: f"{inner()} | {inner()}",
            lambda: self.record(depth),
            lambda: self.record(depth),
        ]
        return pick(forms)() if depth and self.random.random() < 0.75 else pick(LEAVES)

    def record(self, depth):
        header, first, second = self.random.choice(RECORDS), self.type(depth - 1), self.type(depth - 1)
        optional = f"NotRequired[{second}]" if "TypedDict" in header else f"{second} | None = None"
        self.count += 1
        self.source += f"{header.format(f'Record{self.count}')}\n    a: {first}\n    b_c: {optional}\n"
        return f"Record{self.count}"

    def operation(self, name):
        first, second, third = (self.type(self.random.randrange(4)) for _ in range(3))
        self.source += (
            f"@app.operation\ndef {name}(x: {first}, *, y: {second}, z: {third} | None = None)"
            f" -> tuple[{first}, {second}, {third} | None]:\n    return x, y, z\n"
        )


def instance(schema, root, chance, noise):
    """A value in the shape that the schema describes. `noise` is the odds of any other value at each place."""
    pick = chance.choice
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if schema is True or not schema or chance.random() < noise:
        return pick([*TEXTS, *NUMBERS, True, False, None, [], [1, "a"], {}, {"a": 1}])
    if "anyOf" in schema:
        return instance(pick(schema["anyOf"]), root, chance, noise)
    if "enum" in schema:
        return pick(schema["enum"])

    def part(inner):
        return instance({} if inner is True else inner, root, chance, noise)

    kind = schema.get("type", "string")
    if kind == "array":
        size = chance.randint(schema.get("minItems", 0), schema.get("maxItems", 2))
        return [part(each) for each in schema.get("prefixItems", [schema["items"]] * size)]
    if "properties" in schema:
        wanted = [key for key in schema["properties"] if key in schema.get("required", ()) or chance.random() < 0.5]
        return {key: part(schema["properties"][key]) for key in wanted}
    if kind == "object":
        keys = [instance(schema.get("propertyNames", {"type": "string"}), root, chance, 0) for _ in range(2)]
        return {key: part(schema["additionalProperties"]) for key in keys[: chance.randrange(3)]}
    if "contentEncoding" in schema:
        return pick(["", "AP8="])
    pool = FORMATS.get(schema.get("format"), [*TEXTS, *NUMBERS, "03:04", "23:59:59.5Z", True, False, None])
    return pick([each for each in pool if Draft202012Validator({"type": kind, **schema}).is_valid(each)])


def parts(schema):
    yield schema
    inner = [schema.get(key) for key in ("items", "additionalProperties")]
    inner += [*schema.get("anyOf", ()), *schema.get("prefixItems", ())]
    inner += [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for each in inner:
        if isinstance(each, dict):
            yield from parts(each)


@pytest.fixture(scope="module")
def made(project):
    signatures = Signatures(SEED)
    for number in range(OPERATIONS):
        signatures.operation(f"op{number}")
    return project(signatures.source)


@pytest.fixture(scope="module")
def tools(made):
    return made.client().tools()


@pytest.mark.parametrize("number", range(OPERATIONS))
def test_surfaces_agree_and_schemas_hold(made, tools, number):
    name, chance = f"op{number}", random.Random(number)
    takes, gives = tools[name]["inputSchema"], Draft202012Validator(tools[name]["outputSchema"])
    for noise in (0, 0, 0, 0, 0.1, 0.1, 0.2, 0.4):
        arguments = {key: instance(each, takes, chance, noise) for key, each in takes["properties"].items()}
        outcome = made.agree(name, arguments)
        if outcome.error is None:
            gives.validate({"result": outcome.value})
        else:
            assert outcome.error.exit_code == 2, outcome.error
            assert noise or not Draft202012Validator(takes).is_valid(arguments), (arguments, outcome.error)


def test_schemas_are_valid_and_portable(tools):
    assert len(tools) == OPERATIONS
    for number, tool in enumerate(tools.values()):
        for root in (tool["inputSchema"], tool["outputSchema"]):
            if number % 4 == 0:  # slow
                Draft202012Validator.check_schema(root)
            assert root["type"] == "object"
            assert not {"anyOf", "oneOf", "allOf", "$ref"} & set(root)
            assert set(root.get("$defs", ())) <= {"Tree"}
            for schema in parts(root):
                assert isinstance(schema.get("type", ""), str)
                assert schema.get("type") != "array" or "items" in schema
                assert "type" in schema or not schema or {"anyOf", "enum", "$ref"} & set(schema)
                assert schema.get("default", 0) is not None
        optional = tool["inputSchema"]["properties"]["z"]
        assert {"type": "null"} not in optional.get("anyOf", ())
        assert tool["inputSchema"]["required"] == ["x", "y"]
        assert "date-time" not in json.dumps(tool["outputSchema"])

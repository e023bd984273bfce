"""A converter for a NewType or a TypedDict holds in a record's fields, even where the record itself lies in `Any`."""

import pytest

SOURCE = """
    from dataclasses import dataclass
    from typing import Any, NamedTuple, NewType, TypedDict
    import attrs, msgspec, pydantic
    from opfold import App

    app = App("tool")
    Password = NewType("Password", str)

    class Card(TypedDict):
        number: str

    app.converter(Password, parse=Password, dump=lambda password: "***")
    app.converter(Card, parse=lambda text: {"number": text}, dump=lambda card: card["number"][-2:])

    @dataclass
    class User:
        password: "Password"
        old: list[Password | None]
        card: Card
        more: Any = None

    class Model(pydantic.BaseModel):
        password: Password

    class Holder(pydantic.BaseModel):
        held: Any

    class Struct(msgspec.Struct):
        password: Password

    class Row(NamedTuple):
        password: Password

    @attrs.define
    class Attrs:
        password: Password

    class Foreign(list): ...

    @dataclass
    class Loose:
        name: int
        other: Foreign

    @dataclass
    class Unreadable:
        password: Password
        other: "Nowhere"

    VALUES = {
        "user": User("secret", ["secret", None], {"number": "1234"}, Row("secret")),
        "kinds": [Model(password="secret"), Struct("secret"), Row("secret"), Attrs("secret")],
        "held": Holder(held=[Attrs("secret")]),
        "loose": Loose("no number", Foreign([1])),
        "unreadable": Unreadable("secret", 1),
    }

    @app.operation
    def get(name: str) -> dict:
        return {"value": VALUES[name]}

    @app.operation
    def echo(card: Card) -> Card:
        return card
"""
MASKED = {"password": "***"}


@pytest.fixture(scope="module")
def tool(project):
    return project(SOURCE)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("user", MASKED | {"old": ["***", None], "card": "34", "more": MASKED}),
        ("kinds", [MASKED] * 4),
        ("held", {"held": [MASKED]}),
        ("loose", {"name": "no number", "other": [1]}),
    ],
)
def test_a_field_is_masked(tool, name, value):
    assert tool.agree("get", {"name": name}).value == {"value": value}


def test_a_record_that_cannot_be_masked_is_not_sent(tool):
    result = tool.call("get", {"name": "unreadable"})
    assert result.is_error and "a converter cannot be applied to Unreadable" in result.text


def test_a_typed_dict_can_have_a_converter(tool):
    assert tool.agree("echo", {"card": "1234"}).value == "34"

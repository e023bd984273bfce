"""Each supported type, alone and deep inside others, as an argument and as a result, on every surface."""

import json

import jsonschema
import pytest

PRELUDE = """
import collections, dataclasses, enum, ipaddress, os, typing
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, NotRequired, Optional, Required, Self
from typing import TypedDict, TypeVar, Union
from uuid import UUID

import attrs, msgspec, pydantic
from annotated_types import Ge, Gt, Interval, Le, Len, LowerCase, MaxLen, MinLen, MultipleOf, Predicate, Timezone
from msgspec import UNSET, Meta, UnsetType
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic_core import MISSING
from typing_extensions import TypeAliasType, TypedDict as ExtendedDict

from opfold import App

app = App("types")
seen = []
T, U = TypeVar("T"), TypeVar("U")
Small = TypeVar("Small", int, bool)
UserId = NewType("UserId", int)
Json = Union[int, str, None, list["Json"], dict[str, "Json"]]
Twice = TypeAliasType("Twice", tuple[T, T], type_params=(T,))
Nest = TypeAliasType("Nest", "T | list[Nest[T]]", type_params=(T,))

class Color(enum.Enum):
    RED = "red"
    DARK_RED = "dark red"
    CRIMSON = "red"
class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2
class Case(enum.Enum):
    A = "x"
    a = "X"
class Corner(enum.Enum):
    TOP = (0, 1)

@dataclass
class Box(Generic[T]):
    item: T
@dataclass
class Dates(Box[list[date]]):
    note: str = ""
@dataclass
class Swapped(Generic[T, U]):
    second: U
    first: T
@dataclass
class Bounded(Generic[Small]):
    item: Small
@dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: int = 0
@dataclass(kw_only=True)
class Job:
    tags: list[str] = field(default_factory=list)
    name: str
    date: "date | None" = None
@dataclass
class Scaled:
    size: int
    factor: InitVar[int] = 1
    area: int = field(init=False)
    count: typing.ClassVar[int] = 0
    def __post_init__(self, factor):
        if self.size < 0:
            raise ValueError("size is negative")
        self.area = self.size * factor
@dataclass
class Tree:
    children: list["Tree"] = field(default_factory=list)
@dataclass
class Chain:
    next: Optional[Self] = None
@dataclass
class Team:
    members: list["Member"]
@dataclass
class Member:
    teams: list[Team]

class Movie(TypedDict):
    year: NotRequired[int]
    title: str
class Film(Movie, total=False):
    seen: Required[date]
    stars: float
class Page(TypedDict, Generic[T]):
    rows: list[T]
class Days(Page[date]):
    pass
Odd = TypedDict("Odd", {"a-b": int, "a_b": int, "a.b": int, "class": int, "it's\\n": int})
class Span(NamedTuple):
    start: date
    days: int = 1
Loose = collections.namedtuple("Loose", "a")

@attrs.define
class Pet:
    _name: str
    age: int = attrs.field(default=1, validator=attrs.validators.ge(0))
    toys: list[str] = attrs.Factory(list)
@attrs.define
class Old:
    day = attrs.field(type=date)

class Cat(msgspec.Struct, tag=True, rename="camel"):
    lives_left: int = 9
class Dog(msgspec.Struct, tag=True, kw_only=True):
    tricks: list[str] = []
    name: str
class Patch(msgspec.Struct):
    name: str | None | UnsetType = UNSET
    tags: list[str] | UnsetType = UNSET
class Crate(msgspec.Struct, Generic[T]):
    item: T

class User(pydantic.BaseModel):
    user_name: str = Field(alias="userName", min_length=2)
    born: date | None = None
    friends: list["User"] = []
    @pydantic.field_validator("user_name")
    @classmethod
    def titled(cls, name):
        if name == "root":
            raise ValueError("that name is taken")
        return name.title()
class Bag(pydantic.BaseModel, Generic[T]):
    model_config = {"strict": True}
    item: T
@pydantic.dataclasses.dataclass
class Stock:
    count: Annotated[int, AfterValidator(lambda count: count + 1)]
@dataclass
class Plain:
    count: Annotated[int, AfterValidator(lambda count: count + 1)]
class Keyed(ExtendedDict):
    count: Annotated[int, AfterValidator(lambda count: count + 1)]

class Dated(ExtendedDict, Generic[T]):
    day: T
class Noted(Dated[date], Generic[T]):
    note: T
class Signed(Noted[int]):
    pass
def split(text: str):
    return text.split()
@attrs.define
class Words:
    words: list[str] = attrs.field(converter=split)
@dataclass(init=False)
class Sized:
    size: int
    def __init__(self, size: str):
        self.size = len(size)
class Partial(pydantic.BaseModel):
    size: int | MISSING = MISSING
Bumped = Annotated[int, AfterValidator(lambda count: count + 1)]
Even = Annotated[
    Annotated[int, pydantic.Tag("even")] | Annotated[float, pydantic.Tag("odd")],
    pydantic.Discriminator(lambda number: "odd" if int(number) % 2 else "even"),
]

class Money:
    def __init__(self, cents):
        if cents < 0:
            raise ValueError("money is never negative")
        self.cents = cents
    def __eq__(self, other):
        return self.cents == other.cents
app.converter(Money, parse=Money, dump=lambda money: money.cents, wire=int)

class Counted(TypedDict):
    x: int
class Named(TypedDict):
    x: str
@dataclass
class Circle:
    kind: Literal["circle"]
    radius: float
@dataclass
class Square:
    kind: Literal["square", "box"]
    side: float
"""

SAME = ...
DAY = "2027-01-02"
ID = "12345678-1234-5678-1234-567812345678"
BIG = 10**30 + 1

# The annotation, what is sent, the Python value that arrives, and its JSON as a result.
ACCEPTED = [
    ("str", '{"a": 1}', """'{"a": 1}'""", SAME),
    ("str", "", "''", SAME),
    ("str", "-あ\n", "'-あ\\n'", SAME),
    ("int", "7", "7", 7),
    ("int", 5.0, "5", 5),
    ("int", -BIG, str(-BIG), SAME),
    ("int", str(BIG), str(BIG), BIG),
    ("float", 2, "2.0", 2.0),
    ("float", "-1e3", "-1000.0", -1000.0),
    ("bool", "TRUE", "True", True),
    ("bool", False, "False", SAME),
    ("None", None, "None", SAME),
    ("bytes", "AP8=", "b'\\0\\xff'", SAME),
    ("bytearray", "AP8=", "bytearray(b'\\0\\xff')", SAME),
    ("Decimal", "0.10000000000000000000000000000000010", "Decimal('0.10000000000000000000000000000000010')", SAME),
    ("Decimal", 0.1, "Decimal('0.1')", "0.1"),
    ("Decimal", BIG, f"Decimal({BIG})", str(BIG)),
    ("Path", "a b", "Path('a b')", SAME),
    ("PurePosixPath", "a/b", "PurePosixPath('a/b')", SAME),
    ("os.PathLike[str]", "a", "Path('a')", SAME),
    ("UUID", ID, f"UUID('{ID}')", SAME),
    ("ipaddress.IPv4Address | ipaddress.IPv6Address", "::1", "ipaddress.IPv6Address('::1')", SAME),
    ("date", DAY, "date(2027, 1, 2)", SAME),
    ("time", "03:04", "time(3, 4)", "03:04:00"),
    ("datetime", f"{DAY} 03:04", "datetime(2027, 1, 2, 3, 4)", f"{DAY}T03:04:00"),
    ("datetime", f"{DAY}t03:04:05z", "datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)", f"{DAY}T03:04:05+00:00"),
    ("timedelta", "PT1H30M", "timedelta(minutes=90)", "PT5400S"),
    ("Color", "dark red", "Color.DARK_RED", SAME),
    ("Color", "dark_red", "Color.DARK_RED", "dark red"),
    ("Color", "Crimson", "Color.RED", "red"),
    ("Level", "2", "Level.HIGH", 2),
    ("Level", "low", "Level.LOW", 1),
    ("Case", "a", "Case.a", "X"),
    ("Corner", "top", "Corner.TOP", "TOP"),
    ("Literal['a', 1, True, None]", True, "True", SAME),
    ("Literal[1, 2]", "2", "2", 2),
    ("Literal['1', 1]", "1", "'1'", SAME),
    ("Literal[Color.RED]", "red", "Color.RED", SAME),
    ("Any", {"a": [1, "2", None, 1.5]}, "{'a': [1, '2', None, 1.5]}", SAME),
    ("UserId", "7", "7", 7),
    ("int | None", "null", "None", None),
    ("str | None", "null", "'null'", SAME),
    # Unions keep what they are sent.
    ("int | str", "7", "'7'", SAME),
    ("str | int", 7, "7", SAME),
    ("float | int", BIG, str(BIG), SAME),
    ("int | float", 5.0, "5.0", SAME),
    ("float | Decimal", BIG, f"Decimal({BIG})", str(BIG)),
    ("float | str", 1, "1.0", 1.0),
    ("int | bool", True, "True", SAME),
    ("bool | int", "1", "1", 1),
    ("date | str", DAY, f"'{DAY}'", SAME),
    ("date | datetime", f"{DAY}T03:00:00", "datetime(2027, 1, 2, 3)", SAME),
    ("Level | bool", "high", "Level.HIGH", 2),
    ("int | list[int]", "[1]", "[1]", [1]),
    ("str | list[str]", '["a"]', """'["a"]'""", SAME),
    ("list[int] | list[str]", ["1"], "['1']", SAME),
    ("list[float] | list[int]", [BIG], f"[{BIG}]", SAME),
    ("set[int] | list[int]", [2, 1, 1], "[2, 1, 1]", SAME),
    ("dict[int, int] | dict[str, int]", {"01": 1}, "{'01': 1}", SAME),
    ("Counted | Named", {"x": "1"}, "{'x': '1'}", SAME),
    ("Box[int] | Box[str]", {"item": "01"}, "Box('01')", SAME),
    ("Movie | Film", {"title": "a", "seen": DAY}, "{'title': 'a', 'seen': date(2027, 1, 2)}", SAME),
    ("Circle | Square", {"kind": "box", "side": 1.0}, "Square('box', 1.0)", SAME),
    ("Cat | Dog", {"type": "Dog", "name": "a"}, "Dog(name='a')", {"type": "Dog", "tricks": [], "name": "a"}),
    # Containers
    ("list[int]", "[1,2]", "[1, 2]", [1, 2]),
    ("list[int]", [], "[]", SAME),
    ("list[str]", ['["a"]'], """['["a"]']""", SAME),
    ("list[list[int]]", [[1], []], "[[1], []]", SAME),
    ("list", [1, "a"], "[1, 'a']", SAME),
    ("typing.List[int]", ["1"], "[1]", [1]),
    ("Sequence[date]", [DAY], "[date(2027, 1, 2)]", SAME),
    ("Iterable[int]", [1], "[1]", SAME),
    ("deque[int]", [1], "deque([1])", SAME),
    ("set[str]", ["b", "a", "b"], "{'a', 'b'}", ["a", "b"]),
    ("frozenset[Point]", [{"x": 1, "y": 2}], "frozenset([Point(1, 2)])", SAME),
    ("tuple[int, ...]", [1, 2], "(1, 2)", SAME),
    ("tuple[int, str]", [1, "2"], "(1, '2')", SAME),
    ("tuple[()]", [], "()", SAME),
    ("dict[str, int]", {"a=b": "1"}, "{'a=b': 1}", {"a=b": 1}),
    ("dict[int, bool]", {"-1": True}, "{-1: True}", SAME),
    ("Mapping[Level, date]", {"1": DAY}, "{Level.LOW: date(2027, 1, 2)}", SAME),
    ("dict[date, None]", {DAY: None}, "{date(2027, 1, 2): None}", SAME),
    ("OrderedDict[str, int]", {"a": 1}, "OrderedDict(a=1)", SAME),
    ("Counter[str]", {"a": 2}, "Counter('aa')", SAME),
    ("Json", {"a": [1, "2", None, {}]}, "{'a': [1, '2', None, {}]}", SAME),
    ("pydantic.JsonValue", {"a": [1, "2", None]}, "{'a': [1, '2', None]}", SAME),
    ("Twice[Level]", [1, 2], "(Level.LOW, Level.HIGH)", SAME),
    ("Nest[Level]", [1, [[2]]], "[Level.LOW, [[Level.HIGH]]]", SAME),
    # Records
    ("Point", '{"x": 1}', "Point(1, 0)", {"x": 1, "y": 0}),
    ("Point", {"x": 1, "y": None}, "Point(1, 0)", {"x": 1, "y": 0}),
    ("Job", {"name": "a", "date": DAY}, "Job(name='a', date=date(2027, 1, 2))", {"tags": [], "name": "a", "date": DAY}),
    ("Scaled", {"size": 2, "factor": 3}, "Scaled(2, 3)", {"size": 2, "area": 6}),
    ("Box", {"item": "1"}, "Box('1')", SAME),
    ("Dates", {"item": [DAY], "note": "a"}, "Dates([date(2027, 1, 2)], 'a')", SAME),
    ("Tree", {"children": [{"children": []}]}, "Tree([Tree()])", SAME),
    ("Chain", {"next": {"next": None}}, "Chain(Chain())", SAME),
    ("Team", {"members": [{"teams": [{"members": []}]}]}, "Team([Member([Team([])])])", SAME),
    (
        "Swapped[Team, Member]",
        {"second": {"teams": []}, "first": {"members": []}},
        "Swapped(Member([]), Team([]))",
        SAME,
    ),
    ("Movie", {"year": 1, "title": "a"}, "{'year': 1, 'title': 'a'}", SAME),
    ("Film", {"title": "a", "seen": DAY}, "{'title': 'a', 'seen': date(2027, 1, 2)}", SAME),
    ("Days", {"rows": [DAY]}, "{'rows': [date(2027, 1, 2)]}", SAME),
    ("Odd", (odd := {"a-b": 1, "a_b": 2, "a.b": 3, "class": 4, "it's\n": 5}), repr(odd), SAME),
    ("Span", {"start": DAY}, "Span(date(2027, 1, 2))", {"start": DAY, "days": 1}),
    ("Loose", {"a": [1]}, "Loose([1])", SAME),
    ("Pet", {"name": "a"}, "Pet('a')", {"name": "a", "age": 1, "toys": []}),
    ("Old", {"day": DAY}, "Old(date(2027, 1, 2))", SAME),
    ("Cat", {"livesLeft": 1}, "Cat(1)", {"type": "Cat", "livesLeft": 1}),
    ("Patch", {}, "Patch()", SAME),
    ("Patch", {"name": None, "tags": None}, "Patch(None)", {"name": None}),
    ("Crate[date]", {"item": DAY}, "Crate(date(2027, 1, 2))", SAME),
    (
        "User",
        {"userName": "ann", "friends": [{"userName": "bo", "born": DAY}]},
        "User(userName='Ann', friends=[User(userName='Bo', born=date(2027, 1, 2))])",
        {"userName": "Ann", "born": None, "friends": [{"userName": "Bo", "born": DAY, "friends": []}]},
    ),
    ("Bag[tuple[date, Point]]", {"item": [DAY, {"x": 1, "y": 2}]}, "Bag(item=(date(2027, 1, 2), Point(1, 2)))", SAME),
    ("pydantic.RootModel[list[int]]", ["1"], "pydantic.RootModel[list[int]]([1])", [1]),
    # A validator runs once, wherever it lies.
    ("Stock", {"count": 1}, "Stock(1)", {"count": 2}),
    ("Plain", {"count": 1}, "Plain(2)", {"count": 2}),
    ("Bag[Plain]", {"item": {"count": 1}}, "Bag(item=Plain(2))", {"item": {"count": 2}}),
    ("Bag[Keyed]", {"item": {"count": 1}}, "Bag(item={'count': 2})", {"item": {"count": 2}}),
    ("Bag[Stock]", {"item": {"count": 1}}, "Bag(item=Stock(1))", {"item": {"count": 2}}),
    ("Annotated[list[Bumped], MinLen(1), AfterValidator(sorted)]", [2, 1], "[2, 3]", [2, 3]),
    ("Even", 1, "1.0", 1.0),
    ("Partial", {}, "Partial()", SAME),
    ("pydantic.Secret[int]", 1, "pydantic.Secret[int](1)", "**********"),
    ("Signed", {"day": DAY, "note": "1"}, "{'day': date(2027, 1, 2), 'note': 1}", {"day": DAY, "note": 1}),
    ("Words", {"words": "a b"}, "Words('a b')", {"words": ["a", "b"]}),
    ("Sized", {"size": "ab"}, "Sized('ab')", {"size": 2}),
    ("Money", "5", "Money(5)", 5),
    ("pydantic.HttpUrl", "http://a.test", "pydantic.HttpUrl('http://a.test')", "http://a.test/"),
    ("pydantic.NaiveDatetime", f"{DAY}T03:00:00", "datetime(2027, 1, 2, 3)", SAME),
    ("pydantic.SecretStr", "a", "pydantic.SecretStr('a')", "**********"),
    ("Annotated[list[int], BeforeValidator(lambda text: text.split(';'))]", "1;2", "[1, 2]", [1, 2]),
    # Constraints, at their edges
    ("Annotated[int, Interval(ge=1, le=1)]", 1, "1", SAME),
    ("Annotated[float, MultipleOf(0.1)]", 0.3, "0.3", SAME),
    ("Annotated[Decimal, Ge(0.1)]", "0.1", "Decimal('0.1')", SAME),
    ("Annotated[int | None, Field(gt=0)]", None, "None", SAME),
    ("Annotated[str, Meta(pattern='^\\\\w$', max_length=1)]", "é", "'é'", SAME),
    ("Annotated[date, Gt(date(2027, 1, 1))]", DAY, "date(2027, 1, 2)", SAME),
    ("Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]", " a ", "'a'", "a"),
]

# The annotation, what is sent, and the message.
REFUSED = [
    ("str", 7, "value: expected a string, got 7"),
    ("str", None, "value: expected a string, got null"),
    ("int", True, "value: expected an integer, got true"),
    ("int", 5.5, "value: expected an integer, got 5.5"),
    ("int", 1e300, "value: expected an integer written out in digits, got 1e+300"),
    ("float", "あ", 'value: expected a number, got "あ"'),
    ("float", "nan", "expected a finite number"),
    ("float", 10**400, "expected a finite number"),
    ("float", False, "expected a number"),
    ("bool", 1, "expected true or false"),
    ("bytes", "a b", "expected Base64 text"),
    ("Decimal", "NaN", "expected a decimal number"),
    ("Decimal", "1e999999999", "at most 4300 digits"),
    ("Path", "", "expected a path"),
    ("UUID", "1", "expected a UUID"),
    ("ipaddress.IPv4Address", "1", "Expected 4 octets"),
    ("date", "02/01/2027", "expected a date as YYYY-MM-DD"),
    ("date", 20270102, "expected a date"),
    ("datetime", 1700000000, "expected a date and time"),
    ("pydantic.AwareDatetime", "1700000000", "expected a date and time"),
    ("timedelta", 5, "expected a duration"),
    ("Bag[datetime]", {"item": 1700000000}, "value.item: expected a date and time"),
    ("Color", "blue", 'expected one of "red", "dark red", got "blue"'),
    ("Level", True, "expected one of 1, 2, got true"),
    ("Literal['a']", "A", 'expected "a"'),
    ("int | list[int]", "a", "expected an integer or a list"),
    ("int | list[int]", ["a"], "value[0]: expected an integer"),
    ("Circle | Square", {"kind": "square", "radius": 1}, "value.side: missing"),
    ("list[int]", [1, "a", None], 'value[1]: expected an integer, got "a"\n  value[2]: expected an integer, got null'),
    ("Circle | Square", {"kind": "oval"}, 'value.kind: expected one of "circle", "square", "box", got "oval"'),
    ("list[int]", "[1,", "in valid JSON"),
    ("tuple[int, int]", [1], "expected a list of 2, got a list of 1"),
    ("set[Any]", [[1]], "a set can hold"),
    ("dict[int, int]", {"a": 1}, "expected a key that is an integer"),
    ("dict[int, int]", {"1": 1, "01": 2}, "means the same as an earlier key"),
    ("Bounded", {"item": "a"}, "value.item: expected an integer or true or false"),
    ("Job", {"nme": "a"}, "value.name: missing; expected a string\n  value.nme: unknown field; did you mean name?"),
    ("Span", [DAY, 1], "expected an object"),
    ("Film", {"title": "a"}, "value.seen: missing"),
    ("Scaled", {"size": 1, "area": 1}, "value.area: unknown field"),
    ("Scaled", {"size": -1}, "value: size is negative"),
    ("Pet", {"name": "a", "age": -1}, "value: 'age' must be >= 0"),
    ("Cat", {"type": "Dog"}, 'value.type: expected "Cat"'),
    ("User", {"userName": "a"}, "value.userName: expected at least 2 characters"),
    ("User", {"user_name": "ann"}, "did you mean userName?"),
    ("User", {"userName": "ann", "friends": [{"userName": "root"}]}, "value.friends[0].userName: that name is taken"),
    ("Money", -1, "value: money is never negative"),
    ("pydantic.HttpUrl", "a", "valid URL"),
    ("Annotated[int, Gt(0)]", 0, "expected more than 0, got 0"),
    ("pydantic.PositiveInt", "0", "expected more than 0"),
    ("Annotated[int | None, Meta(lt=3)]", 3, "expected less than 3"),
    ("Annotated[Annotated[int, Ge(5)], Ge(1)]", 3, "expected at least 5"),
    ("Annotated[int, Field(multiple_of=2)]", BIG, "expected a multiple of 2"),
    ("Annotated[Decimal, Le(Decimal('0.1'))]", "0.10000000000000000000000000000000001", "expected at most 0.1"),
    ("Annotated[Decimal, Field(decimal_places=1)]", "0.11", "no more than 1 decimal place"),
    ("Annotated[str, Field(pattern='^a$')]", "a\n", "expected text that matches ^a$"),
    ("Annotated[list[int], Len(1, 2)]", [], "expected at least 1 item"),
    ("Annotated[set[int], MinLen(2)]", [1, 1], "expected at least 2 items"),
    ("Annotated[deque[int], MaxLen(1)]", [1, 1], "expected at most 1 item"),
    ("Annotated[dict[str, int], MaxLen(0)]", {"a": 1}, "expected at most 0 keys"),
    ("Annotated[bytes, MaxLen(1)]", "AP8=", "expected at most 1 byte"),
    ("Annotated[datetime, Timezone(...)]", DAY, "expected a value with a UTC offset"),
    ("Annotated[datetime, Gt(datetime(2000, 1, 1, tzinfo=UTC))]", DAY, "expected more than 2000-01-01T00:00:00+00:00"),
    ("LowerCase[str]", "A", "passes islower"),
    ("Annotated[str, Predicate(int)]", "a", "passes int"),
    ("Annotated[str, BeforeValidator(str.strip), MaxLen(1)]", "ab", "at most 1"),
    ("Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]", " ", "at least 1"),
]

ANNOTATIONS = list(dict.fromkeys(case[0] for case in ACCEPTED + REFUSED))
OPERATIONS = """
@app.operation
def alone{0}(value: {1}) -> {1}:
    seen.append(value)
    return value

@app.operation
def deep{0}(*, outer: dict[str, list[Box[{1}]]]) -> dict[str, list[Box[{1}]]]:
    seen.append(outer["a"][0].item)
    return outer
"""
SOURCE = PRELUDE + "".join(OPERATIONS.format(*each) for each in enumerate(ANNOTATIONS))


@pytest.fixture(scope="module")
def made(project):
    return project(SOURCE)


@pytest.fixture(scope="module")
def tools(made):
    return made.client().tools()


def buried(value):
    return {"a": [{"item": value}]}


def assert_arrived(made, python):
    wanted = eval(python, vars(made.module))
    assert made.module.seen
    for value in made.module.seen:
        if hasattr(wanted, "model_dump"):
            assert value.model_dump() == wanted.model_dump()
        else:
            assert (type(value), value) == (type(wanted), wanted)
            assert isinstance(value, set) or "object at" in repr(value) or repr(value) == repr(wanted)
    made.module.seen.clear()


@pytest.mark.parametrize(("annotation", "sent", "python", "result"), ACCEPTED, ids=[case[0] for case in ACCEPTED])
def test_accepted(made, tools, annotation, sent, python, result):
    number, result = ANNOTATIONS.index(annotation), sent if result is SAME else result
    made.module.seen.clear()
    for name, arguments, wanted in (
        (f"alone{number}", {"value": sent}, result),
        (f"deep{number}", {"outer": buried(sent)}, buried(result)),
    ):
        outcome = made.agree(name, arguments)
        assert outcome.error is None
        assert json.dumps(outcome.value) == json.dumps(wanted)
        assert_arrived(made, python)
        if "outputSchema" in tools[name]:
            jsonschema.Draft202012Validator(tools[name]["outputSchema"]).validate(made.call(name, arguments).structured)


@pytest.mark.parametrize(("annotation", "sent", "message"), REFUSED, ids=[case[0] for case in REFUSED])
def test_refused(made, annotation, sent, message):
    number = ANNOTATIONS.index(annotation)
    made.module.seen.clear()
    error = made.agree(f"alone{number}", {"value": sent}).error
    assert (error.exit_code, message in error.message) == (2, True), error.message
    assert "outer.a[0].item" in made.agree(f"deep{number}", {"outer": buried(sent)}).error.message
    assert made.module.seen == []


def test_postponed_annotations_mean_the_same(in_memory):
    plain, postponed = in_memory(SOURCE), in_memory("from __future__ import annotations\n" + SOURCE)
    assert len(plain.client().tools()) == 2 * len(ANNOTATIONS)
    assert postponed.client().tools() == plain.client().tools()

"""Partials, methods, wrappers and `**kwargs`."""

import json

import pytest

from opfold.compiler.analysis.registry import OperationRegistry
from opfold.compiler.check import check

SOURCE = '''
import functools
from functools import partial
from typing import Annotated, Required, TypedDict, Unpack
from opfold import App, Call, Option

app = App("functions")

def passing(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

def forecast(unit: str, city: str, api_key: str, days: int = 1) -> str:
    return f"{unit} {city} {len(api_key)} {days}"

bound = partial(forecast, "C", api_key="made-up-value")
app.operation("plain")(bound)
app.operation("named")(functools.update_wrapper(partial(forecast, "C", api_key="made-up-value"), forecast))
app.operation("wrapped")(passing(bound))
app.operation("cached")(functools.cache(bound))
app.operation("twice")(partial(passing(partial(forecast, "C")), api_key="made-up-value"))

class Look(TypedDict, total=False):
    """Attributes:
        fill: What to pad with.
    """
    width: Required[Annotated[int, Option("-w", help="In columns.")]]
    fill: str
    note: str | None
    loud: bool

@app.operation
def centre(text: str, **look: Unpack[Look]) -> dict[str, object]:
    return dict(look)

seen = []

@app.middleware
def watch(call: Call):
    seen.append(dict(call.arguments))
    yield

app.operation("dotted")(partial(centre, fill="."))
'''


@pytest.fixture(scope="module")
def made(project):
    return project(SOURCE)


@pytest.mark.parametrize("tool", ["plain", "named", "wrapped", "cached", "twice"])
def test_what_a_partial_binds_is_no_parameter(made, tool):
    listed = made.client().tools()[tool]
    assert list(listed["inputSchema"]["properties"]) == ["city", "days"]
    assert "made-up" not in json.dumps(listed) + made.run(tool, "--help").stdout
    assert made.run(tool, "Oslo").stdout == "C Oslo 13 1\n"
    assert made.call(tool, {"city": "Oslo", "api_key": "mine"}).is_error


def test_unpacked_keywords_are_options(made):
    assert made.run("centre", "hi", "-w", "6", "--json").json == {"width": 6}
    assert made.module.seen[-1] == {"text": "hi", "width": 6}
    assert made.run("centre", "hi", "-w", "6", "--loud", "--json").json == {"width": 6, "loud": True}
    assert made.call("centre", {"text": "", "width": 1, "note": None}).structured == {"width": 1, "note": None}
    schema = made.client().tools()["centre"]["inputSchema"]
    assert schema["required"] == ["text", "width"]
    assert schema["properties"]["fill"]["description"] == "What to pad with."
    assert made.run("centre", "hi").code == 2
    assert made.call("dotted", {"text": "", "width": 1}).structured == {"width": 1, "fill": "."}
    assert made.call("dotted", {"text": "", "width": 1, "fill": "-"}).is_error


def wrapper(parameters):
    return (
        f"def timed(f):\n def wrapper({parameters}): f()\n return wrapper\n@app.operation('a')\n@timed\ndef a(x): ..."
    )


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("class A:\n @app.operation\n def a(self, x: int): ...", "unbound method"),
        ("class A:\n @app.operation\n def a(self: 'A'): ...", "unbound method"),
        ("class A:\n @classmethod\n @app.operation\n def a(cls): ...", "unbound method"),
        ("class A:\n def a(self, cls): ...\napp.operation(A().a)", None),
        ("class A:\n def a(self, cls): ...\napp.operation('a')(partial(A.a, A()))", None),
        ("class A:\n @staticmethod\n @app.operation\n def a(cls: str): ...", None),
        ("@app.operation\ndef a(cls): ...", None),
        (wrapper("*args, **kwargs"), "without functools.wraps"),
        (wrapper("*args: Any"), "without functools.wraps"),
        (wrapper("*args: int"), None),
        ("def a(x): ...\napp.operation('a')(partial(a, y=1))", "binds y"),
        ("@app.operation\ndef a(**more: Unpack[dict]): ...", "no names"),
        ("@app.operation(confirm='{x}?')\ndef a(**more: Unpack[TypedDict('T', {'x': int}, total=False)]): ...", "left"),
    ],
)
def test_signatures(in_memory, source, words):
    start = "from functools import partial\nfrom typing import *\nfrom opfold import App\napp = App('app')\n"
    causes = [each.cause for each in check(OperationRegistry(in_memory(start + source).app))]
    assert [words in cause for cause in causes] == [True] if words else causes == []


def test_a_decorated_partial_has_its_functions_docstring(in_memory):
    made = in_memory(
        "import functools\nfrom opfold import App\napp = App('app')\n"
        "def find(city: str, key: str):\n    'Find a city.'\n"
        "app.operation('find')(functools.cache(functools.partial(find, key='made-up')))\n"
    )
    assert made.app.operations["find"].description == "Find a city."

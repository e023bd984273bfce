"""An app that decides at import what it is, and the ways to change its mind. Wheels and executables use it too."""

import sys

from support import run

# For each change, a command line whose outcome it alters.
CHANGES = {
    "option": "wipe",
    "name": "greet Ada",
    "flag": "greet Ada -l",
    "choice": "paint blue",
    "enum": "size huge",
    "default": "repeat",
    "one default of two": "pair",
    "nested limit": 'order --json-args {"cart":{"lines":[{"count":7}]}}',
    "model limit": "pay --payment.amount 50",
    "postponed limit": "ship 50",
    "service": "whoami",
    "converter": "price 5",
    "middleware": "repeat",
    "removed": "reset",
    "added": "extra",
    "app option": "repeat --json",
    "lazy name": "far away",
    "lazy middleware": "far away",
}
SOURCES = {
    "variable": 'os.environ.get("MOOD_CHANGE", "")',
    "file": 'Path(__file__).with_name("change.txt").read_text()',
    "date": f"dict(enumerate({list(CHANGES)}, 2200)).get(date.fromtimestamp(time.time()).year, '')",
    "child": 'from_a_child(Path(__file__).with_name("change.txt"))',
}
DECIDING = """
import os, time
from datetime import date
from pathlib import Path
READER = ["cmd", "/c", "type"] if os.name == "nt" else ["cat"]
def from_a_child(file):
    import subprocess
    return subprocess.check_output([*READER, str(file)], text=True)
CHANGE = {}
def when(change, changed, usual):
    return changed if CHANGE == change else usual
"""
MAIN = """
import enum
from dataclasses import dataclass
from typing import Annotated, Literal
import msgspec
from annotated_types import Le
from opfold import App, Call, Inject, OperationError, Option
from mood.deciding import CHANGE, when

app = App("mood", builtins=when("app option", {"--json": False}, {}))
app.include("mood.far:app", prefix="far")

@app.operation(confirm=when("option", "Wipe production?", None))
def wipe() -> str:
    return "wiped"

@app.operation(when("name", "welcome", "greet"))
def greet(name: str, *, loud: Annotated[bool, Option(when("flag", "-s", "-l"))] = False) -> str:
    return name.upper() if loud else name

@app.operation
def paint(colour: Literal[when("choice", ("red", "blue"), ("red",))]) -> str:
    return colour

Size = enum.Enum("Size", {name: name for name in when("enum", ["small", "huge"], ["small"])})

@app.operation
def size(size: Size) -> str:
    return size.value

@app.operation
def repeat(times: int = when("default", 5, 2)) -> int:
    return times

@app.operation
def pair(x: int = 1, y: int = when("one default of two", 2, 1)) -> list[int]:
    return [x, y]

@dataclass
class Line:
    count: Annotated[int, Le(when("nested limit", 5, 10))]

@dataclass
class Cart:
    lines: list[Line]

@app.operation
def order(cart: Cart) -> int:
    return len(cart.lines)

class Payment(msgspec.Struct):
    amount: Annotated[int, msgspec.Meta(le=when("model limit", 10, 100))]

@app.operation
def pay(*, payment: Payment) -> int:
    return payment.amount

MOST = when("postponed limit", 10, 100)

@app.operation
def ship(weight: "Annotated[int, Le(MOST)]") -> int:
    return weight

class User(str):
    pass

def guest() -> User:
    return User("guest")

def admin() -> User:
    return User("admin")

app.service(when("service", admin, guest))

@app.operation
def whoami(user: Inject[User]) -> str:
    return str(user)

class Money:
    def __init__(self, cents):
        self.cents = cents

app.converter(Money, parse=when("converter", lambda text: Money(int(text) * 100), lambda text: Money(int(text))))

@app.operation
def price(amount: Money) -> int:
    return amount.cents

def read_only(call: Call):
    raise OperationError("Read-only.")
    yield

if CHANGE == "middleware":
    app.middleware(read_only)
if CHANGE != "removed":
    app.operation("reset")(lambda: "reset")
if CHANGE == "added":
    app.operation("extra")(lambda: "extra")
"""
FAR = """
from opfold import App
from mood import main
from mood.deciding import CHANGE, when

app = App("far")
app.operation(when("lazy name", "near", "away"))(lambda: "away")
if CHANGE == "lazy middleware":
    main.app.middleware(main.read_only)
"""
START = """
import sys, time
year = int(sys.argv.pop(1))
if year:
    time.time = lambda: (year - 1970 + 0.5) * 365.2425 * 86400
if sys.argv.pop(1) == "app":
    from mood.main import app
    app.run()
from mood.gen import main
code = main()
print(*["compiler"] * ("opfold.compiler" in sys.modules), file=open("loaded", "w"))
sys.exit(code)
"""


def write(folder, source):
    files = {"__init__.py": "", "deciding.py": DECIDING.format(SOURCES[source]), "main.py": MAIN, "far.py": FAR}
    (folder / "mood").mkdir(parents=True)
    for name, text in (files | {"change.txt": ""}).items():
        (folder / "mood" / name).write_text(text)
    (folder / "start.py").write_text(START)


def words(change, folder):
    """The change's command line. What follows --json-args is moved to a file."""
    argv = CHANGES[change].split()
    if "--json-args" in argv:
        (folder / "arguments.json").write_text(argv.pop())
        argv.append("arguments.json")
    return argv


def outcome(folder, kind, source, change, argv):
    """`kind` is "app" or "written". `change` may be empty."""
    (folder / "mood/change.txt").write_text(change if source in ("file", "child") else "")
    year = 2200 + list(CHANGES).index(change) if change and source == "date" else 0
    env = {"MOOD_CHANGE": change} if change and source == "variable" else {}
    return run(sys.executable, "start.py", year, kind, *argv, cwd=folder, env=env)

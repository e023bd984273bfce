"""The generated source itself: stable, specialised, and visible in tracebacks."""

import os
import sys
import traceback
from pathlib import Path

import pytest
from support import run

from opfold.testing.command import program_of

GOLDEN = Path(__file__).parent / "golden"
PRINT = """
import sys, shop
from opfold.compiler.codegen.call import operation_unit
from opfold.compiler.codegen.package import unit_module
sys.stdout.buffer.write(unit_module(operation_unit(shop.app._load().operation(sys.argv[1], "run"))).encode())
"""
SOURCE = """
from dataclasses import dataclass
from opfold import App

app = App("ordinary")

@dataclass
class Row:
    id: int
    name: str
    score: float
    active: bool | None = None

@app.operation
def scalars(a: int, b: float, c: str, d: bool = False, e: int | None = None, f: str = "f") -> int:
    return 1 // a

@app.operation
def rows(rows: list[Row]) -> list[Row]:
    return rows
"""


@pytest.mark.parametrize("id", ["math.add", "order.place", "order.track", "staff.refund"])
def test_the_source_is_the_same_under_any_hash_seed(id):
    """After a deliberate change, run this with OPFOLD_UPDATE_GOLDEN=1 and read the difference."""
    golden = GOLDEN / f"{id}.txt"
    for seed in ("1", "2"):
        ran = run(sys.executable, "-B", "-c", PRINT, id, cwd=GOLDEN, env={"PYTHONHASHSEED": seed})
        assert ran.code == 0, ran.stderr
        if os.environ.get("OPFOLD_UPDATE_GOLDEN"):
            golden.write_text(ran.stdout, encoding="utf-8")
        assert ran.stdout == golden.read_text(encoding="utf-8")


def functions_run(made, id, arguments):
    call, names = program_of(made.subject).compiled(id).call, []
    before = sys.getprofile()
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        call(arguments, None)
    finally:
        sys.setprofile(before)
    return names


def test_ordinary_values_are_checked_inline(project):
    made = project(SOURCE)
    assert functions_run(made, "scalars", {"a": 1, "b": 2.5, "c": "c", "d": True, "e": 3}) == ["call", "scalars"]
    row = {"id": 1, "name": "a", "score": 0.5, "active": True}
    reading, writing = ["convert_list", *["to_Row", "__init__"] * 2], ["encode", "convert_list", "from_Row", "from_Row"]
    assert functions_run(made, "rows", {"rows": [row, row]}) == ["call", *reading, "rows", *writing]


def test_a_traceback_shows_the_generated_line(project):
    made = project(SOURCE)
    line = "result: Any = scalars(a=arg_a, b=arg_b"
    with pytest.raises(ZeroDivisionError) as caught:
        made.app.invoke("scalars", {"a": 0, "b": 1, "c": "c"})
    assert line in "".join(traceback.format_exception(caught.value))

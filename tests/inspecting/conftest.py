import pytest

from opfold.compiler import InMemory
from opfold.tool.manifest.describing import describe

PRELUDE = """
from __future__ import annotations
import os
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict
import pydantic
from annotated_types import Ge, Gt, Le, Lt, MaxLen, MinLen, MultipleOf, Predicate
from msgspec import Meta
from opfold import App, Argument, Env, Inject, Option
app = App("demo")
"""


@pytest.fixture(scope="module")
def made(in_memory):
    return lambda source: in_memory(PRELUDE + source)


@pytest.fixture(scope="module")
def described(made):
    return lambda source: describe(InMemory(made(source).app, detail="write"))

"""Streamable HTTP: both eras on one endpoint, as a plain ASGI app. `serving` runs it on uvicorn."""

from collections.abc import Mapping
from typing import Any

from opfold.mcp.http.endpoint import Endpoint
from opfold.mcp.settings import Settings
from opfold.runtime import Program


def application(program: Program, settings: Mapping[str, Any]) -> Endpoint:
    return Endpoint(program, Settings(program.about["serve"], settings))

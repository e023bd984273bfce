from typing import Annotated

import pytest

from opfold import App, DefinitionError, Option

PLAIN, MIRRORED = {"type": "string"}, {"type": "string", "x-mcp-header": "Region"}


def defined(annotation, schema):
    app = App("tool")

    @app.operation(input_schema={"type": "object", "properties": {"region": schema}})
    def where(region: annotation) -> str:
        return region

    return app


def test_a_hand_written_schema_must_name_the_headers_that_are_checked():
    marked = Annotated[str, Option(header="Region")]
    for annotation, schema in ((str, PLAIN), (marked, MIRRORED)):
        assert defined(annotation, schema).invoke("where", {"region": "a"}) == "a"
    for annotation, schema in ((str, MIRRORED), (marked, PLAIN), (str, {"properties": {"inner": MIRRORED}})):
        with pytest.raises(DefinitionError, match="OP007"):
            defined(annotation, schema).invoke("where", {"region": "a"})

"""Only what describes parameters leaves a description."""

import pytest

from opfold import App
from opfold.testing import Client

WARNING = "Warning: this cannot be undone."
CASES = {
    "after Args": (f"Drop.\n\nArgs:\n    table (str): Its\n        name.\n\n{WARNING}", f"Drop.\n\n{WARNING}"),
    "right after Args": (f"Drop.\nArgs:\n    table: Its name.\n{WARNING}", f"Drop.\n\n{WARNING}"),
    "among Args": (f"Drop.\n\nArgs:\n    gone: Old.\n    {WARNING}\n    table: Its name.", f"Drop.\n\n{WARNING}"),
    "prose among Args": ("Drop.\n\nArgs:\n    table: Its\n    name.\n\n    Be careful.", "Drop.\n\nBe careful."),
    "a type with brackets": ("Drop.\n\nArgs:\n    table (Callable[(a), b] (old)): Its name.", "Drop."),
    "a dash": ("Drop.\n\nArgs:\n    * `table`, **rest -- Its name.", "Drop."),
    "an address": ("Drop.\n\nArgs:\n    table: Its name.\n\n    https://example.com", "Drop.\n\nhttps://example.com"),
    "Args first": (f"Args:\n    table: Its name.\n\n{WARNING}", WARNING),
    "flush": (f"Drop.\n\nArgs:\n- table: Its name.\n{WARNING}", f"Drop.\n\n{WARNING}"),
    "other sections": (
        f"Drop.\n\nExample:\n\n    drop a\n\n{WARNING}\n\nArgs:\n    table: Its name.\n\nRaises:\n    OSError: Gone.",
        f"Drop.\n\nExample:\n\n    drop a\n\n{WARNING}\n\nRaises:\n    OSError: Gone.",
    ),
    "NumPy": (
        f"Drop.\n\nParameters\n----------\ngone : int\ntable : str\n    Its name.\n\nNotes\n-----\n{WARNING}",
        f"Drop.\n\nNotes\n-----\n{WARNING}",
    ),
    "Sphinx": (
        f"Drop.\n\n:param str table: Its\n    name.\n:type table: str\n:returns: Nothing.\n\n{WARNING}",
        f"Drop.\n\n:returns: Nothing.\n\n{WARNING}",
    ),
    "Epydoc": (f"Drop.\n\n@param table: Its name.\n\n{WARNING}", f"Drop.\n\n{WARNING}"),
    "Click": (
        "\b\nDrop.\n\nExample:\n\n\b\n    drop a\n\\b\n    drop b\n\f\n:param table: Its name.",
        "Drop.\n\nExample:\n\n    drop a\n    drop b",
    ),
}


@pytest.mark.parametrize(("written", "description"), CASES.values(), ids=CASES)
def test_description(written, description):
    def drop(table: str): ...

    drop.__doc__ = written.replace("\n", "\n    ") + "\n    "
    app = App("tables")
    app.operation(drop)
    tool = Client(app).tools()["drop"]
    assert tool["description"] == description
    assert tool["inputSchema"]["properties"]["table"]["description"] == "Its name."

"""The `opfold` command, itself an Opfold app. `run` is defined here, so that it imports none of the others."""

import sys

from opfold import App, __version__
from opfold.convert.scalars import Undecodable

app = App(
    "opfold",
    version=__version__,
    description='Check, generate, run and package Opfold apps. APP is "package.module:app", or a file such as demo.py.',
    builtins={"mcp": False},
)
app.include("opfold.tool.generating:app")
app.include("opfold.tool.inspecting:app")
app.include("opfold.tool.packaging:app")
app.converter(Undecodable, parse=Undecodable)  # for words that are passed on, text or not


@app.operation
def run(app: str, *arguments: Undecodable) -> None:
    """Run an app, keeping what its imports print out of an MCP server's output.

    Args:
        app: The app, as module:attribute or a file.
        arguments: Its own command line.
    """
    from opfold.launching import load_app
    from opfold.tool.targets import Finding

    words = list(map(str, arguments))
    with Finding(app) as target:
        loaded = load_app(target, words)
    loaded.run(words)


def main() -> None:
    argv = sys.argv[1:]
    if argv[:1] == ["run"] and len(argv) > 2 and not argv[1].startswith("-"):
        argv.insert(2, "--")  # what follows the app is the app's own
    app.run(argv)

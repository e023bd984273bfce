"""`App`: the definitions, and the way from them to each surface."""

import sys

from opfold.calls.state import AppState
from opfold.definition import Definitions, RunAtImport, is_locating
from opfold.process import GcPaused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any, Literal, NoReturn, TypeVar, Unpack

    from opfold.calls.invoking import InvokeOptions
    from opfold.cli import CommandLine
    from opfold.compiler import InMemory
    from opfold.compiler.descriptors import Operations
    from opfold.program import Program

    T = TypeVar("T")


def expect_server() -> None:
    """The app's module is being imported. If it is about to serve, what it prints must stay out of the protocol."""
    words = sys.argv[1:]
    has_settings = bool(words) and words[0].startswith("-")
    starts = range(len(words) if has_settings else 1)
    if any(words[start : start + 2] == ["mcp", "serve"] for start in starts) and not is_locating.get():
        from opfold.process.streams import divert_prints

        divert_prints()


class App(Definitions):
    """Holds definitions, and serves them as commands, MCP tools and Python calls."""

    _loaded: "InMemory | None" = None
    _written: "Program | None" = None  # set if a written package has imported this app
    _command_line: "CommandLine | None" = None

    @property
    def _state(self) -> AppState:
        state: AppState = vars(self).get("_own_state") or vars(self).setdefault("_own_state", AppState())
        return state

    def _load(self) -> "InMemory":
        if self._loaded is None:
            with GcPaused():
                from opfold.compiler import InMemory

            self._loaded = self._loaded or InMemory(self, self._state)
        return self._loaded

    def _cli(self) -> "CommandLine":
        if self._command_line is None:
            with GcPaused():
                from opfold.cli import CommandLine

                program = self._load()
            self._command_line = self._command_line or CommandLine(program)
        return self._command_line

    def run(self, argv: "Sequence[str] | None" = None) -> "NoReturn":
        """Run the command line, clean up, and exit."""
        if is_locating.get():
            raise RunAtImport
        sys.exit(self._cli().run(argv))

    def main(self, argv: "Sequence[str] | None" = None) -> int:
        """Run one command, writing to the current `sys.stdout` and `sys.stderr`, and return its exit code."""
        return (self._command_line or self._cli()).main(argv)

    async def main_async(self, argv: "Sequence[str] | None" = None) -> int:
        """`main`, for a host that already runs an event loop."""
        from opfold.cli.hosted import main_async

        return await main_async(self._cli(), argv)

    def invoke(
        self, id: str, arguments: "Mapping[str, Any] | None" = None, **options: "Unpack[InvokeOptions]"
    ) -> "Any":
        """Check `arguments` as MCP does, run the operation, and return its Python result."""
        return self._invoke(self._written or self._loaded or self._load(), self._including, id, arguments, options)

    async def invoke_async(
        self, id: str, arguments: "Mapping[str, Any] | None" = None, **options: "Unpack[InvokeOptions]"
    ) -> "Any":
        """`invoke` for async code. A sync operation runs on the app's thread for sync calls."""
        import opfold.calls.invoking as invoking

        return await invoking.invoke_async(self._written or self._load(), self._including, id, arguments, options)

    def _invoke(self, *call: "Any") -> "Any":
        """Help has no use for the dispatcher. Once that is imported, its function takes this method's place."""
        from opfold.calls.invoking import invoke

        vars(self)["_invoke"] = invoke
        return invoke(*call)

    def _including(self) -> list[AppState]:
        return [app._state for app in self._includers if isinstance(app, App)]

    @property
    def operations(self) -> "Operations":
        """Read-only descriptors of every operation. Iterate over them, or index by id."""
        return self._load().descriptors()

    def asgi(self, *, settings: "Mapping[str, Any] | None" = None, **options: "Any") -> "Any":
        """The Streamable HTTP endpoint as an ASGI app. `options` are those of `mcp serve`."""
        from opfold.mcp.http import application

        return application(self._load(), options | {"settings": settings})

    def override(self, cls: "type[T]", replacement: object) -> "AbstractContextManager[None]":
        """Inside the `with` block, calls get `replacement` as the service `cls`."""
        from contextlib import contextmanager

        return contextmanager(self._overriding)(cls, replacement)

    def _overriding(self, cls: object, replacement: object) -> "Iterator[None]":
        """This app's own services are replaced in the apps that include it too, even those that load it later."""
        from contextlib import ExitStack

        from opfold.calls.overrides import Override

        own = [each.target for each in self._by_kind.get("service", ())]
        with ExitStack() as stack:

            def apply_in(app: Definitions) -> None:
                if isinstance(app, App):
                    stack.enter_context(Override(app._state, cls, replacement, None if app is self else own))

            for app in (self, *self._includers):
                apply_in(app)
            self._on_inclusion.append(apply_in)
            stack.callback(self._on_inclusion.remove, apply_in)
            yield

    def notify_changed(self, what: "Literal['tools', 'resources', 'prompts']") -> None:
        """Tell listening MCP clients to fetch a list again."""
        if what not in ("tools", "resources", "prompts"):
            raise ValueError('what must be "tools", "resources" or "prompts"')
        self._notify(what, None)

    def notify_updated(self, uri: str) -> None:
        """Tell the MCP clients that subscribed to a resource that it has changed."""
        self._notify("resource", uri)

    def _notify(self, what: str, uri: str | None) -> None:
        for state in {self._state, *self._including()}:
            state.notify(what, uri)

    def close(self) -> None:
        """Clean up app-scoped services now, rather than at exit. In async code, `await app.close_async()`."""
        self._state.close()

    async def close_async(self) -> None:
        await self._state.close_async()

"""What authors write. `App` records definitions, and hands them to a surface when one is called."""

import sys

from opfold.runtime import Uncollected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any, Literal, NoReturn, TypeVar, Unpack, overload

    from opfold.cli import CommandLine
    from opfold.definition.options import OperationOptions, PromptOptions, ResourceOptions
    from opfold.loader import InMemory
    from opfold.loader.descriptors import Operations
    from opfold.runtime.invoking import Flag, Progress
    from opfold.runtime.shared import Shared

    F = TypeVar("F", bound=Callable[..., Any])
    T = TypeVar("T")

IGNORED_ARGUMENTS = ("wait_for_previous", "toolCallId")

# The state of written programs that started before their app was imported, by (module, attribute).
waiting_for_app: "dict[tuple[str, str], Shared]" = {}
# The modules of written programs' apps. An operation's own module may hold only a part of the definitions.
to_import: list[str] = []
# The modules that are being imported only to find an app in them.
being_searched: list[str] = []


class Definition:
    """One use of a decorator, or of `include` or `converter`, exactly as written."""

    def __init__(self, kind: str, target: "Any", name: "Any", options: "Mapping[str, Any]", frame: "Any") -> None:
        self.kind = kind
        self.target = target
        self.name = name
        self.options = options
        self.file: str = frame.f_code.co_filename
        self.line: int = frame.f_lineno
        self.module: str = frame.f_globals.get("__name__", "")
        # Postponed annotations inside a function can name its locals, which are gone by the time we read them.
        self.locals: dict[str, Any] = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)


class App:
    """Holds definitions. Its decorators only record, and return the function or class unchanged."""

    def __init__(
        self,
        name: str,
        version: str = "0.0.0",
        description: str = "",
        *,
        builtins: "Mapping[str, str | Literal[False] | None] | None" = None,
        resolver: "Callable[[Any], Any] | None" = None,
        parallel: bool = False,
        ignored_arguments: "Iterable[str]" = IGNORED_ARGUMENTS,
        serve: "Mapping[str, Any] | None" = None,
    ) -> None:
        self.name = name
        self.version = version
        self.description = description
        self.builtins = dict(builtins or {})
        self.resolver = resolver
        self.parallel = parallel
        self.ignored_arguments = tuple(ignored_arguments)
        self.serve = dict(serve or {})
        self._origin = Definition("app", self, name, {}, sys._getframe(1))
        self._exposed: list[Definition] = []  # operations, resources, prompts and includes, in order
        self._by_kind: dict[str, list[Definition]] = {}  # services, middleware and converters
        self._includers: list[App] = []  # the running apps that have this one inside
        self._state: Shared | None = None
        self._loaded: InMemory | None = None
        self._command_line: CommandLine | None = None

    # Defining

    if TYPE_CHECKING:

        @overload
        def operation(self, id: F, /) -> F: ...
        @overload
        def operation(self, id: str | None = None, **options: Unpack[OperationOptions]) -> Callable[[F], F]: ...

    def operation(self, id: "Any" = None, **options: "Any") -> "Any":
        """Define an operation from a function, or from a class with an `execute` method."""
        return self._decorator("operation", id, options)

    if TYPE_CHECKING:

        @overload
        def service(self, provider: F, /) -> F: ...
        @overload
        def service(
            self, /, *, scope: Literal["call", "app"] = "call", provides: object = None
        ) -> Callable[[F], F]: ...

    def service(self, provider: "Any" = None, /, *, scope: str = "call", provides: object = None) -> "Any":
        """Define a service from a class, or from a function or generator that provides its return type."""
        return self._decorator("service", provider, {"scope": scope, "provides": provides})

    def middleware(self, function: "F") -> "F":
        """Wrap every call in a generator that takes a `Call` and yields once."""
        self._record("middleware", function, None, {}, sys._getframe(1))
        return function

    def resource(self, uri: str, **options: "Unpack[ResourceOptions]") -> "Callable[[F], F]":
        """Define an MCP resource, or a template if the URI has `{variables}`."""
        return self._decorator("resource", uri, options)  # type: ignore[no-any-return]

    if TYPE_CHECKING:

        @overload
        def prompt(self, name: F, /) -> F: ...
        @overload
        def prompt(self, name: str | None = None, **options: Unpack[PromptOptions]) -> Callable[[F], F]: ...

    def prompt(self, name: "Any" = None, **options: "Any") -> "Any":
        """Define an MCP prompt."""
        return self._decorator("prompt", name, options)

    def converter(
        self, cls: "type[T]", *, parse: "Callable[[Any], T]", dump: "Callable[[T], Any]" = str, wire: object = str
    ) -> None:
        """Let a type of your own travel as the type `wire`. `parse` raises ValueError for a bad value."""
        self._record("converter", cls, None, {"parse": parse, "dump": dump, "wire": wire}, sys._getframe(1))

    def include(self, other: "App | str", prefix: str = "") -> None:
        """Add another app's definitions. `"package.module:app"` is imported only when needed."""
        self._record("include", other, prefix, {}, sys._getframe(1))

    def _decorator(self, kind: str, name: "Any", options: "Mapping[str, Any]") -> "Any":
        if callable(name):
            return self._record(kind, name, None, options, sys._getframe(2))
        return lambda target: self._record(kind, target, name, options, sys._getframe(1))

    def _record(self, kind: str, target: "T", name: "Any", options: "Mapping[str, Any]", frame: "Any") -> "T":
        place = self._by_kind.setdefault(kind, []) if kind in ("service", "middleware", "converter") else self._exposed
        place.append(Definition(kind, target, name, options, frame))
        for app in (self, *self._includers):
            if app._loaded is not None:
                app._loaded.refresh(kind)
        return target

    def _definitions(self) -> list[Definition]:
        return [*self._exposed, *(each for kind in self._by_kind.values() for each in kind)]

    def _options_at(self, module: str, line: int, name: str) -> "list[Any]":
        """How written code reaches a lambda that was given as an option."""
        return [each.options.get(name) for each in self._definitions() if (each.module, each.line) == (module, line)]

    # Running

    @property
    def _shared(self) -> "Shared":
        if self._state is None:
            from opfold.runtime.shared import Shared

            mine = [
                shared
                for (module, name), shared in waiting_for_app.copy().items()
                if getattr(sys.modules.get(module), name, None) is self
            ]
            self._state = vars(self).setdefault("_first_state", mine[0] if mine else Shared())  # threads may race here
        return self._state

    def _load(self) -> "InMemory":
        if self._loaded is None:
            if "opfold.loader" not in sys.modules:
                with Uncollected():
                    __import__("opfold.loader")
            from opfold.loader import InMemory

            while to_import:
                __import__(to_import.pop())
            self._loaded = self._loaded or InMemory(self)
        return self._loaded

    def _cli(self) -> "CommandLine":
        from opfold.cli import CommandLine

        self._command_line = self._command_line or CommandLine(self._load())
        return self._command_line

    def run(self, argv: "Sequence[str] | None" = None) -> "NoReturn":
        """Run the command line, clean up, and exit."""
        if being_searched:  # it would run with another program's arguments
            raise SystemExit(self)
        sys.exit(self._cli().run(argv))

    def main(self, argv: "Sequence[str] | None" = None) -> int:
        """Run one command, writing to the current `sys.stdout` and `sys.stderr`, and return its exit code."""
        return (self._command_line or self._cli()).main(argv)

    async def main_async(self, argv: "Sequence[str] | None" = None) -> int:
        """`main`, for a host that already runs an event loop."""
        from opfold.cli.hosted import main_async

        return await main_async(self._cli(), argv)

    def invoke(
        self,
        id: str,
        arguments: "Mapping[str, Any] | None" = None,
        *,
        surface: str = "python",
        state: "Any" = None,
        progress: "Progress | None" = None,
        cancel: "Flag | None" = None,
        confirmed: bool = False,
    ) -> "Any":
        """Check `arguments` as MCP does, run the operation, and return its Python result."""
        import opfold.runtime.invoking as python

        host = python.PythonHost(surface, state, progress, cancel, confirmed)
        return python.invoke(self._loaded or self._load(), id, arguments, host)

    async def invoke_async(
        self,
        id: str,
        arguments: "Mapping[str, Any] | None" = None,
        *,
        surface: str = "python",
        state: "Any" = None,
        progress: "Progress | None" = None,
        cancel: "Flag | None" = None,
        confirmed: bool = False,
    ) -> "Any":
        """`invoke` for async code. A sync operation runs on the app's worker thread."""
        import opfold.runtime.invoking as python

        host = python.PythonHost(surface, state, progress, cancel, confirmed)
        return await python.invoke_async(self._loaded or self._load(), id, arguments, host)

    @property
    def operations(self) -> "Operations":
        """Read-only descriptors of every operation. Iterate over them, or index by id."""
        return self._load().descriptors()

    def asgi(self, **settings: "Any") -> "Any":
        """The Streamable HTTP endpoint as an ASGI app. `settings` are the options of `mcp serve`."""
        from opfold.mcp.http import application

        return application(self._load(), settings)

    def override(self, cls: "type[T]", replacement: object) -> "AbstractContextManager[None]":
        """Inside the `with` block, calls get `replacement` as the service `cls`."""
        from opfold.runtime.overrides import override

        return override(self._shared, cls, replacement)

    def notify_changed(self, what: "Literal['tools', 'resources', 'prompts']") -> None:
        """Tell listening MCP clients to fetch a list again."""
        if what not in ("tools", "resources", "prompts"):
            raise ValueError('what must be "tools", "resources" or "prompts"')
        self._notify(what, None)

    def notify_updated(self, uri: str) -> None:
        """Tell the MCP clients that subscribed to a resource that it has changed."""
        self._notify("resource", uri)

    def _notify(self, what: str, uri: str | None) -> None:
        for shared in {app._state for app in (self, *self._includers)}.union(waiting_for_app.values()):
            if shared is not None:
                shared.notify(what, uri)

    def close(self) -> None:
        """Clean up app-scoped services now, rather than at exit. In async code, `await app.close_async()`."""
        self._shared.close()

    async def close_async(self) -> None:
        await self._shared.close_async()

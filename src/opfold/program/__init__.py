"""The contract between generated code and the surfaces."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from opfold.calls.services import Provider
    from opfold.calls.state import AppState
    from opfold.program.lookups import Lookups
    from opfold.program.tables import Background, Shape
else:
    Lookups = object


BUILTIN = "opfold:"  # begins the id of each built-in command
SERVE = BUILTIN + "serve"  # the id of the built-in command that serves MCP

FORMAT = 3
"""The version of everything that written code relies on: its tables, and the names that it imports from Opfold."""


class Compiled:
    """One operation, ready to call.

    `call(arguments, job)` checks the arguments, runs the operation and gives `(result, JSON data)`; it is a coroutine
    function if `is_async`.
    """

    def __init__(
        self,
        id: str,
        call: "Callable[[Any, Any], Any]",
        encode: "Callable[[Any], Any]",
        *,
        shape: "Shape",
        is_async: bool = False,
        parallel: bool = False,
        background: "Background" = False,
        timeout: float | None = None,
        is_tool: bool = False,
        services: "tuple[Provider, ...]" = (),
        exact: bool = False,
        scopes: tuple[str, ...] = (),
        headers: tuple[tuple[str, str], ...] = (),
        ignored: tuple[str, ...] = (),
        paged: bool = False,
        mcp_formatter: "Callable[[Any], str] | None" = None,
        path_inputs: "Mapping[str, bool] | None" = None,
        mime_type: str | None = None,
        meta: "Mapping[str, Any] | None" = None,
        choices: tuple[tuple[str, tuple[str, ...]], ...] = (),
        completers: tuple[str, ...] = (),
    ) -> None:
        self.id = id
        self.call = call
        self.encode = encode
        self.shape = shape
        self.is_async = is_async
        self.parallel = parallel
        self.background = background
        self.timeout = timeout
        self.is_tool = is_tool  # MCP offers it as a tool
        self.app_services = [each for service in services for each in service.app_services()]
        self.has_async_services = any(service.waits for service in services)
        self.is_guarded = bool(scopes or timeout or self.app_services)  # the dispatcher has work before it starts
        self.exact = exact  # takes a Decimal, so its numbers must not pass through a float
        self.scopes = scopes
        self.headers = headers  # (argument, name after "Mcp-Param-")
        self.ignored = ignored  # the extra arguments that it drops
        self.paged = paged
        self.mcp_formatter = mcp_formatter
        self.path_inputs = path_inputs  # the inputs that NAME_path may stand for, and whether each is a list
        # For prompts and resources
        self.mime_type = mime_type
        self.meta = meta  # a resource's contents repeat it
        self.choices = choices  # (argument, its values)
        self.completers = completers  # the arguments that have a function to complete them


class Program(Lookups):
    """An app as its surfaces see it."""

    def __init__(self, app_state: "AppState") -> None:
        self.app_state = app_state
        self.generation = 0  # grows when the definitions change, so that a surface drops what it has looked up
        self._ready: dict[str, Compiled] = {}

    def forget(self) -> None:
        """The definitions have changed."""
        self._ready.clear()
        self.generation += 1

    def prepare(self) -> None:
        """Import the app, if that is still to do. A server calls this before its event loop runs."""

    def compiled(self, id: str) -> Compiled:
        """Raises KeyError for an unknown id, and DefinitionError for a broken operation."""
        if id not in self._ready:
            self._ready[id] = self._link(id)
        return self._ready[id]

    def _link(self, id: str) -> Compiled:
        raise NotImplementedError


def reach(start: "Any", *steps: str | int) -> "Any":
    """Follow attributes, keys and indexes from something imported to something that has no name of its own."""
    for step in steps:
        start = start[step] if isinstance(step, int) or isinstance(start, dict) else getattr(start, step)
    return start

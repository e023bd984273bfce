"""What generated code and every surface share. Here are the interfaces between the two: `Program` and `Host`.

Written code imports from this package, so changing a name or a signature that it uses needs a new `FORMAT`.
"""

import sys

from opfold.runtime.errors import BadResult, Invalid, Unavailable, too_deep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from opfold.runtime.asking import Form
    from opfold.runtime.context import Caller
    from opfold.runtime.errors import TimedOut
    from opfold.runtime.services import Provider
    from opfold.runtime.shared import Shared

    Data = Mapping[str, Any]

LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

FORMAT = 1
"""The version of everything that written code relies on: its tables, and the names that it imports from here."""


class Host:
    """A surface's side of a call. The defaults are those of a caller that offers nothing."""

    surface = "python"
    state: "Any" = None
    caller: "Caller | None" = None
    loop: "AbstractEventLoop | None" = None  # where a sync call's async services run, if not on the shared loop
    confirmed = False
    asks_again = False  # whether a bad answer is asked for again, and not a failure
    formats = False  # whether the caller wants a formatter's text
    how_to_confirm = "Pass confirmed=True to allow it."
    cancelled = False

    def capabilities(self) -> "Mapping[str, Any]":
        return {}

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        pass

    def log(self, level: str, message: str) -> None:
        if level != "debug":
            from opfold.runtime.wording import inert

            print(f"{level}: {inert(message)}", file=sys.stderr)

    def limit(self, seconds: float, error: "TimedOut") -> None:
        """A sync call with a timeout starts. A host that can answer while it still runs does so with `error`."""

    def settle(self) -> None:
        """The outcome is about to be committed: from now on, neither cancel the call nor time it out."""

    async def ask(self, requests: "Mapping[str, Data]", blocking: bool) -> "Mapping[str, Any]":
        """Answer MCP client requests by key. With `blocking`, wait without suspending."""
        raise Unavailable("This operation has a question, and there is nobody to ask.")


class Compiled:
    """One operation, ready to call.

    `call(arguments, host)` checks the arguments, runs the operation and gives `(result, JSON data)`; it is a coroutine
    function if `is_async`. `shape` says what the declared result is: "text", "object", "value" (anything else, which
    structured content wraps), "content" or "untyped".
    """

    def __init__(
        self,
        id: str,
        call: "Callable[[Any, Any], Any]",
        encode: "Callable[[Any], Any]",
        *,
        shape: str,
        is_async: bool = False,
        parallel: bool = False,
        exact: bool = False,
        scopes: tuple[str, ...] = (),
        headers: tuple[tuple[str, str], ...] = (),
        ignored: tuple[str, ...] = (),
        mime_type: str | None = None,
        choices: tuple[tuple[str, tuple[str, ...]], ...] = (),
        completers: tuple[str, ...] = (),
    ) -> None:
        self.id = id
        self.call = call
        self.encode = encode
        self.shape = shape
        self.is_async = is_async
        self.parallel = parallel
        self.exact = exact  # takes a Decimal, so its numbers must not pass through a float
        self.scopes = scopes
        self.headers = headers  # (argument, name after "Mcp-Param-")
        self.ignored = ignored  # the extra arguments that it drops
        # For prompts and resources
        self.mime_type = mime_type
        self.choices = choices  # (argument, its values)
        self.completers = completers  # the arguments that have a function to complete them


class Program:
    """An app as its surfaces see it. The emitter named beside each table documents its keys."""

    about: "Data"  # "name", "version", "description", "flags" (each built-in flag's role) and "serve"

    def __init__(self) -> None:
        self.ready: dict[str, Compiled] = {}
        self.routes: dict[str, Any] = {}  # the command line's cache of the commands that it has resolved
        self.tools: dict[str, Compiled] = {}  # MCP's, likewise

    @property
    def shared(self) -> "Shared":
        raise NotImplementedError

    def close(self) -> None:
        """Clean up, if anything was ever shared."""
        if "opfold.runtime.shared" in sys.modules:
            self.shared.close()

    def compiled(self, id: str) -> Compiled:
        """Raises KeyError for an unknown id, and DefinitionError for a broken operation."""
        if id not in self.ready:
            self.ready[id] = self._link(id)
        return self.ready[id]

    def _link(self, id: str) -> Compiled:
        raise NotImplementedError

    def precheck(self, id: str) -> "Callable[[Any], object] | None":
        """A check of the arguments that imports none of the author's modules, where that saves an import."""
        return None

    def commands(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        """Operation ids by command ("math add"): at least the one that `words` start with, or else those below them."""
        raise NotImplementedError

    def summaries(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        """The summary of each group, and of each command that help shows: at least of those below `words`."""
        raise NotImplementedError

    def command(self, id: str) -> "Data":
        """codegen.command.grammar"""
        raise NotImplementedError

    def manual(self, id: str) -> "Data":
        """codegen.manual.manual"""
        raise NotImplementedError

    def find(self, kind: str, name: str) -> str | None:
        """The id behind an MCP "tool", "prompt", "resource" or "template"."""
        raise NotImplementedError

    def offers(self, kind: str) -> bool:
        """Whether there may be anything of that kind."""
        raise NotImplementedError

    def catalog(self, kind: str) -> "list[Any]":
        """The MCP listing of that kind: codegen.catalog.entry"""
        raise NotImplementedError

    def variables(self) -> list[tuple[str, bool, str]]:
        """The environment variables that MCP calls read: name, whether one is required, and help."""
        raise NotImplementedError

    def provider(self, id: str, cls: object) -> "Provider":
        """The service `cls` as that operation sees it, for `context.service`."""
        raise NotImplementedError

    def form(self, id: str, annotation: object) -> "Form":
        """The form for `context.ask`."""
        raise NotImplementedError

    def references(self, id: str) -> "Mapping[str, Any]":
        """The author's objects that an operation's code uses, for those that no import reaches."""
        raise NotImplementedError


class Uncollected:
    """For a block of imports. They make many objects and no garbage, so spare the collector its search of them."""

    def __enter__(self) -> None:
        import gc

        self._gc = gc if gc.isenabled() and not gc.get_freeze_count() else None
        if self._gc is not None:
            gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._gc is not None:
            self._gc.freeze()
            self._gc.unfreeze()  # which leaves them all in the oldest generation
            self._gc.enable()


def checked(convert: "Callable[[Any], Any]") -> "Callable[[Any], Any]":
    """The `encode` of an operation, from the converter of its result type."""

    def encode(result: "Any") -> "Any":
        try:
            return convert(result)
        except Invalid as error:
            raise BadResult(error) from None
        except RecursionError:
            raise BadResult(too_deep()) from None

    return encode


def reach(start: "Any", *steps: str | int) -> "Any":
    """Follow attributes, keys and indexes from something imported to something that has no name of its own."""
    for step in steps:
        start = start[step] if isinstance(step, int) or isinstance(start, dict) else getattr(start, step)
    return start

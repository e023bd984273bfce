"""A surface's side of a call."""

import sys

from opfold.errors import OperationError, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path
    from typing import Any, Protocol

    from opfold.calls.consumer import Consumer
    from opfold.calls.context import Caller, ClientInfo
    from opfold.calls.job import Job
    from opfold.calls.settings import Settings

    Credential = tuple[str | None, str] | None  # its value and where the caller gives it; None for the environment
    Requests = Mapping[str, Mapping[str, Any]]  # MCP requests to the client, by key

    class Flag(Protocol):
        def is_set(self) -> bool: ...

    class PathGuard(Protocol):
        def admit(self, path: Path) -> Path:
            """The path that the operation gets for one that the caller sent. Raises Invalid to refuse it."""


LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_PLAIN_HEADERS = ("accept", "connection", "content-", "host", "mcp-method", "mcp-name", "mcp-protocol", "user-agent")
FALLBACK = "The operation failed, and its changes were rolled back. This result is a fallback."
KEPT = "The operation had succeeded before this failure, and its changes were kept."
NO_HEADERS: "Mapping[str, str]" = type(type.__dict__)({})  # a MappingProxyType, without importing `types`


def lacking_scopes(caller: "Caller | None", scopes: tuple[str, ...]) -> str:
    """In words, or empty if the caller has them all. With no caller, the user is local and lacks none."""
    return "" if caller is None else " and ".join([scope for scope in scopes if scope not in caller.scopes])


class CallChannel:
    """Who is calling, and the way back to them. The defaults are those of a caller that offers nothing."""

    surface = "python"
    state: "Any" = None  # a host's own object
    caller: "Caller | None" = None
    client: "ClientInfo | None" = None
    is_http = False
    headers = NO_HEADERS
    roots: "PathGuard | None" = None  # with None, the caller may name any path
    is_model = False  # the arguments come from an MCP client, so none may be an option with mcp=False
    settings: "Settings | None" = None  # None if only the environment and the default config file give any
    inherits_settings = True  # from the call around it
    cancel_flag: "Flag | None" = None  # for a host that cancels by setting a flag
    confirmed = False  # whether `confirm=` is approved beforehand
    asks_again = False  # whether a bad answer is asked for again, and not a failure
    formats = False  # whether the caller wants a formatter's text
    how_to_confirm = "Pass confirmed=True to allow it."

    @property
    def confirms_nested_calls(self) -> bool:
        return self.confirmed

    def capabilities(self) -> "Mapping[str, Any]":
        """What the caller can be asked, in MCP's terms."""
        return {}

    def authorize(self, scopes: tuple[str, ...]) -> None:
        """Raise unless the caller may run what needs these scopes."""
        if lacking := lacking_scopes(self.caller, scopes):
            raise OperationError(f"The caller lacks the scope {lacking}.")

    def serves(self, id: str) -> bool:
        """False for a tool that the server's filters leave out."""
        return True

    def secrets(self) -> "dict[str, object]":
        """What a log must not show of this call, by name."""
        headers = {name: value for name, value in self.headers.items() if not name.startswith(_PLAIN_HEADERS)}
        return {**headers, "token": self.caller and self.caller.token}

    def credential(self, variable: str, header: str) -> "Credential":
        """Over HTTP it is the request's alone: the server's environment is somebody else's."""
        if not self.is_http:
            return None
        value = self.headers.get(header, "").strip()
        if header.lower() != "authorization":
            return value, f"the header {header}"
        scheme, *rest = value.split() or [""]
        token = rest[0] if scheme.lower() == "bearer" and len(rest) == 1 else None
        return token, "the header Authorization: Bearer"

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        pass

    def log(self, level: str, message: str) -> None:
        if level != "debug":
            from opfold.text import escape_controls

            print(f"{level}: {escape_controls(message)}", file=sys.stderr)

    def consumer(self, job: "Job", is_formatted: bool) -> "Consumer | None":
        """What takes this call's iterator result item by item. With None, it is collected as a list.

        This is not asked if middleware, a limit or a formatter needs the whole list. With `is_formatted`, the consumer
        is given the formatter's pieces.
        """
        return None

    def formatted(self, value: object) -> "Any":
        """The call's data, from what its formatter returned."""
        return str(value)

    def before_commit(self, result: "Any", data: "Any") -> None:
        """The call has its outcome, and its services are still open. Raise if the caller cannot be given that."""

    def note_rollback(self) -> None:
        """The result that follows is one that middleware gave in place of a failure."""
        self.log("warning", FALLBACK)

    def note_commit(self) -> None:
        """The failure that follows came from middleware, after the operation had committed."""
        self.log("warning", KEPT)

    def before_clean_up(self) -> None:
        """The call is about to use services, which need their clean-up however it ends."""

    async def ask(self, requests: "Requests", blocking: bool) -> "Mapping[str, Any]":
        """Give the result of each request, by its key. With `blocking`, wait without suspending."""
        raise Unavailable("This operation has a question, and there is nobody to ask.")

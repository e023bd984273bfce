"""The failures that a call can end in."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class OperationError(Exception):
    """A failure meant for the caller: exit code 1, or an `isError` result."""

    exit_code = 1

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class UsageError(OperationError):
    """The caller asked for something wrong: exit code 2."""

    exit_code = 2


class Unavailable(OperationError):
    """Something that the operation needs is missing or down: exit code 3."""

    exit_code = 3


class Declined(OperationError):
    """The user answered no to a confirmation or a question."""


class TimedOut(OperationError):
    """The operation ran past its `timeout=`."""


class Cancelled(OperationError):
    """The caller no longer wants the result."""

    exit_code = 130

    def __init__(self, message: str = "The call was cancelled.") -> None:
        super().__init__(message)


class ProtocolError(OperationError):
    """A JSON-RPC error, which an MCP client gets in place of a result. On other surfaces it is an OperationError."""

    def __init__(self, code: int, message: str, data: "Any" = None) -> None:
        if not isinstance(code, int):
            raise TypeError("ProtocolError takes an integer code, and then a message")
        super().__init__(message)
        self.args = code, message
        self.code = code
        self.data = data

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class DefinitionError(Exception):
    """The author's definitions are wrong. Holds the numbered diagnostics."""

    def __init__(self, diagnostics: "list[Any]") -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


def outcome_of(error: BaseException) -> str:
    """What a log or a span calls a failure: the nearest of its classes that the author can know by name."""
    for cls in type(error).__mro__:
        if cls.__module__ == __name__ or not str(cls.__module__).startswith("opfold."):
            break
    return cls.__name__


def is_clean_exit(error: BaseException | None) -> bool:
    return isinstance(error, SystemExit) and error.code in (0, None)

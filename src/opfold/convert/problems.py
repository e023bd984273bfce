"""What a converter raises for a bad value, and the errors that those add up to."""

from opfold.convert import ABSENT, MAX_PROBLEMS
from opfold.errors import OperationError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from typing import Any


class Problem:
    """One bad value: where it is, what was expected and what came. Each surface words it."""

    def __init__(self, expected: str, got: object, reason: str | None = None) -> None:
        self.path: tuple[str | int, ...] = ()
        self.expected = expected
        self.got = got
        self.reason = reason  # a validator's own words, in place of expected and got
        self.known: tuple[str, ...] | None = None  # set when the last step of the path is an unknown name
        self.secret = False

    def under(self, step: str | int) -> "Problem":
        moved = Problem(self.expected, self.got, self.reason)
        moved.path, moved.known, moved.secret = (step, *self.path), self.known, self.secret
        return moved


class Invalid(Exception):
    """Raised by a converter. Containers add their step to each path on the way out."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems

    def at(self, step: str | int, found: list[Problem] | None, secret: bool = False) -> list[Problem]:
        """Add these problems, as found under `step`, to `found`."""
        problems = self.problems
        if secret:
            # Deeper steps and a validator's words can quote the value.
            first = problems[0]
            problems = (Problem("a valid value" if first.path or not first.expected else first.expected, first.got),)
            problems[0].secret = True
        return [*(found or ()), *[problem.under(step) for problem in problems]][:MAX_PROBLEMS]


def expected(what: str, got: object) -> Invalid:
    return Invalid(Problem(what, got))


def invalid(reason: str) -> Invalid:
    """For a fault that is not "expected this, got that"."""
    return Invalid(Problem("", None, reason))


def unknown(
    given: "Mapping[Any, Any]", known: tuple[str, ...], bad: list[Problem] | None, ignored: "Collection[str]" = ()
) -> list[Problem] | None:
    """Add a problem for each name that is neither known nor ignored."""
    for key in given:
        if bad and len(bad) == MAX_PROBLEMS:
            break
        if key not in known and key not in ignored:
            problem = Problem("", ABSENT)
            problem.known = known
            bad = Invalid(problem).at(str(key), bad)
    return bad


class BadArguments(UsageError):
    """Arguments failed their checks, so the operation did not run."""

    def __init__(self, problems: list[Problem] | tuple[Problem, ...]) -> None:
        import opfold.convert.wording as wording

        super().__init__(wording.describe_arguments(problems))
        self.problems = problems


def refuse_unknown(given: "Mapping[Any, Any]", known: tuple[str, ...], also: "Collection[str]") -> None:
    """Raise for any argument but these. A message suggests only those that are `known`."""
    if bad := unknown(given, known, None, also):
        raise BadArguments(bad)


class BadResult(OperationError):
    """The operation returned something other than its declared type."""

    def __init__(self, error: Invalid) -> None:
        from opfold.convert.wording import describe_result

        super().__init__(describe_result(error.problems))


def too_deep() -> Invalid:
    return invalid("nested too deeply, or contains itself")


def checked(convert: "Callable[[Any], Any]") -> "Callable[[Any], Any]":
    """The `encode` of an operation, from the converter of its result type."""

    def encode(result: "Any") -> "Any":
        try:
            data = convert(result)
        except Invalid as error:
            raise BadResult(error) from None
        except RecursionError:
            raise BadResult(too_deep()) from None
        if type(data).__name__ == "Reply":  # by name, so that other results do not import `content`
            data.raise_if_error()
        return data

    return encode

"""The Python surface: `app.invoke` and `app.invoke_async`, from a host or from inside another call."""

from sys import modules

from opfold.calls.channel import CallChannel
from opfold.calls.dispatch import run_async, run_job
from opfold.calls.job import Job, current
from opfold.errors import Unavailable, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Mapping, Sequence
    from contextlib import AbstractContextManager
    from typing import Any, TypedDict

    from opfold.calls.channel import Credential, Flag, Requests
    from opfold.calls.context import Caller
    from opfold.calls.state import AppState
    from opfold.program import Program

    Including = Callable[[], Sequence[AppState]]  # gives the states of the apps that include the invoked one
    Arguments = Mapping[str, Any] | None
    Content = Mapping[str, Any] | None
    Ask = Callable[[str, Mapping[str, Any]], Content | Awaitable[Content]]

    class InvokeOptions(TypedDict, total=False):
        surface: str
        state: Any
        progress: Callable[[float, float | None, str | None], object] | None
        cancel: Flag | None
        confirmed: bool
        caller: Caller | None
        ask: Ask | None
        separate: bool
        settings: Mapping[str, Any] | None
        credentials: Mapping[str, str | None] | None


_OPTIONS = frozenset(
    ("surface", "state", "progress", "cancel", "confirmed", "caller", "ask", "separate", "settings", "credentials")
)
_NO_OPTIONS = CallChannel()


class HostChannel(CallChannel):
    """What a host passed to `invoke`. For a nested call, whatever was not passed is the outer call's."""

    credentials: "Mapping[str, str] | None" = None  # by variable

    def __init__(self, options: "InvokeOptions", outer: Job | None) -> None:
        if unknown := options.keys() - _OPTIONS:
            raise TypeError(f"invoke() got an unexpected keyword argument {min(unknown)!r}")
        self._outer = outer
        self._inherited = inherited = _NO_OPTIONS if outer is None else outer.channel
        self._progress, self._ask = options.get("progress"), options.get("ask")
        self.surface = options.get("surface", inherited.surface)
        self.is_model = options.get("surface") == "mcp"  # not inherited: an operation's own code is no model
        self.state = options.get("state", inherited.state)
        self.caller = options.get("caller") or inherited.caller
        self.cancel_flag = options.get("cancel")
        self.confirmed = options.get("confirmed") is True or inherited.confirms_nested_calls
        if outer is not None:
            self.client, self.is_http, self.headers = inherited.client, inherited.is_http, inherited.headers
            if options.get("surface") == "mcp":  # the arguments are a model's, and not the author's
                self.roots = outer.outermost.channel.roots
            self.asks_again = inherited.asks_again and self._ask is None
            is_host = type(inherited) in (CallChannel, HostChannel)
            self.how_to_confirm = "Pass ask= to answer it." if is_host else inherited.how_to_confirm

    @property
    def confirms_nested_calls(self) -> bool:
        """`confirmed=True` approves one question, which the host has seen. `--yes` approves them all."""
        return self._inherited.confirms_nested_calls

    def _way_back(self) -> CallChannel:
        """The outer call's channel, for as long as its caller is listening."""
        return _NO_OPTIONS if self._outer is None or self._outer.is_over else self._inherited

    def capabilities(self) -> "Mapping[str, Any]":
        return self._way_back().capabilities() if self._ask is None else {"elicitation": {}}

    def authorize(self, scopes: tuple[str, ...]) -> None:
        if self.caller is self._inherited.caller:
            self._inherited.authorize(scopes)
        else:
            super().authorize(scopes)

    def serves(self, id: str) -> bool:
        return self._inherited.serves(id)

    def credential(self, variable: str, header: str) -> "Credential":
        if self.is_model or variable in (self.credentials or ()):
            return (self.credentials or {}).get(variable), "credentials="
        return self._inherited.credential(variable, header)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if self._progress is not None:
            self._progress(done, total, message)
        elif self._outer is not None and not self._outer.reports_progress:  # two scales would make nonsense
            self._way_back().progress(done, total, message)

    def log(self, level: str, message: str) -> None:
        self._way_back().log(level, message)

    def before_clean_up(self) -> None:
        self._way_back().before_clean_up()

    async def ask(self, requests: "Requests", blocking: bool) -> "Mapping[str, Any]":
        if self._ask is None:
            return await self._way_back().ask(requests, blocking)
        return {key: await self._answer(self._ask, request) for key, request in requests.items()}

    async def _answer(self, ask: "Ask", request: "Mapping[str, Any]") -> "Mapping[str, Any]":
        params = request.get("params", {})
        if "requestedSchema" not in params:
            raise Unavailable(f"This operation needs {request['method']}, which only an MCP client can answer.")
        content: Any = ask(params["message"], params["requestedSchema"])
        if hasattr(content, "__await__"):
            from opfold.calls.waiting import on_loop

            asking = current.get()
            assert asking is not None
            content = await on_loop(asking, _awaited(content), asking.loop)
        if content is not None and not hasattr(content, "keys"):  # False must not pass for an empty approval
            raise TypeError(f"ask= must give the form's content as a mapping, or None to decline, not {content!r}")
        return {"action": "decline"} if content is None else {"action": "accept", "content": dict(content)}


async def _awaited(awaitable: "Awaitable[Any]") -> "Any":
    return await awaitable


def _is_filtered(outer: Job, program: "Program", id: str) -> bool:
    return outer.program.app_state is program.app_state and not outer.channel.serves(id)


def invoke(
    program: "Program", including: "Including", id: str, arguments: "Arguments", options: "InvokeOptions"
) -> "Any":
    job = _job_for(program, including, id, arguments, options)
    if "opentelemetry.trace" not in modules or (span := _span(job)) is None:
        return run_job(job)[0]
    with span:
        return run_job(job)[0]


async def invoke_async(
    program: "Program", including: "Including", id: str, arguments: "Arguments", options: "InvokeOptions"
) -> "Any":
    job = _job_for(program, including, id, arguments, options)
    if "opentelemetry.trace" not in modules or (span := _span(job)) is None:
        return (await run_async(job))[0]
    with span:
        return (await run_async(job))[0]


def _span(job: Job) -> "AbstractContextManager[None] | None":
    import opfold.calls.tracing as tracing

    return tracing.invocation(job) if tracing.has_provider() else None


def _job_for(
    program: "Program", including: "Including", id: str, arguments: "Arguments", options: "InvokeOptions"
) -> Job:
    try:
        # Built-in commands, prompts and resources have a colon. A host may pass on an id that a model chose.
        operation = None if ":" in id else program.compiled(id)
    except KeyError as error:
        if options.get("surface") != "mcp":  # the message suggests ids, hidden ones too
            raise UsageError(error.args[0]) from None
        operation = None
    outer = current.get()
    if operation is not None and options.get("surface") == "mcp":  # on a model's behalf, so only what it is offered
        is_offered = operation.is_tool and (outer is None or not _is_filtered(outer, program, id))
        operation = operation if is_offered else None
    if operation is None:
        raise UsageError(f"There is no operation {id!r}.")
    if type(arguments) is not dict:
        if arguments is not None and not hasattr(arguments, "keys"):
            raise UsageError(f"The arguments must be a mapping, not {type(arguments).__name__}.")
        arguments = dict(arguments or ())
    if outer is None:
        job = Job(program, operation, arguments, HostChannel(options, None) if options else _NO_OPTIONS)
        job.including = including
        return _supplied(job, options) if options else job
    # An app that the running one includes uses that one's services and threads. Any other keeps its own.
    state = outer.program.app_state
    is_one_app = state is program.app_state or state in including()
    job = Job(outer.program if is_one_app else program, operation, arguments, HostChannel(options, outer))
    job.outer, job.is_plain = outer, False
    if not outer.is_forked and (outer.has_failed or not outer.is_over):  # what a failed call left must not commit
        job.joins = is_one_app and not options.get("separate")
        job.loop, job.is_served = (outer.loop, outer.is_served) if is_one_app else (None, False)
    return _supplied(job, options) if options else job


def _supplied(job: Job, options: "InvokeOptions") -> Job:
    """Lay the host's settings and credentials over those that the call would have had."""
    if job.channel.cancel_flag is not None:
        job.is_plain = False
    if (settings := options.get("settings")) is not None:
        from opfold.calls.settings import settings_of

        job.settings = settings_of(job).give(settings)
    if (credentials := options.get("credentials")) is not None:
        from opfold.calls.credentials import by_variable

        assert isinstance(job.channel, HostChannel)
        job.channel.credentials = by_variable(job.program, credentials)
    return job

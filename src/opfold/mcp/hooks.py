"""The calls that a server makes of its own accord: to the authenticator, health functions and eager services."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING

from opfold.calls.channel import CallChannel
from opfold.calls.context import Caller
from opfold.calls.dispatch import run_async, run_job
from opfold.calls.job import Job
from opfold.errors import DefinitionError, OperationError, Unavailable
from opfold.mcp.log import internal_failure, log

if TYPE_CHECKING:
    from opfold.calls.channel import Credential
    from opfold.calls.job import Outcome
    from opfold.mcp.server import Server
    from opfold.program.tables import Hook


class HookChannel(CallChannel):
    """No client is waiting on the other side. An authenticator has the headers of the request that it checks."""

    surface = "mcp"

    def __init__(self, server: Server, headers: Mapping[str, str] | None) -> None:
        self.settings = server.options.app_settings
        if headers is not None:
            self.is_http, self.headers = True, headers

    def credential(self, variable: str, header: str) -> Credential:
        """With no request there is no user, and the server's environment must not stand in for one."""
        return super().credential(variable, header) if self.is_http else (None, "a user's request")


def ids_of(server: Server, kind: Hook) -> Sequence[str]:
    return server.program.about.get("hooks", {}).get(kind, ())


def health_checks(server: Server) -> Sequence[str]:
    """Their ids. This imports the lazy includes, which may have checks of their own."""
    server.program.commands()
    return ids_of(server, "health")


def job_for(server: Server, id: str, headers: Mapping[str, str] | None = None, token: str | None = None) -> Job:
    program = server.program
    job = Job(program, program.compiled(id), {} if token is None else {"token": token}, HookChannel(server, headers))
    if token is not None:
        job.credentials = {token: "token"}
    return job


async def run_served(job: Job, lane: str | None = None, size: int = 1) -> Outcome:
    """Run it for the server on this loop. In a `lane` of its own, a sync function never waits behind operations."""
    job.is_served = True
    if lane is not None:
        job.lane = job.program.app_state.threads().lane(lane, size)
    return await run_async(job)


def caller_from(result: object, token: str) -> Caller | None:
    """An authenticator may keep its callers and hand them out again, so the token goes into a copy."""
    if result is None:
        return None
    if not isinstance(result, Caller) or type(result.subject) is not str or not result.subject:
        raise TypeError("An authenticator must return None, or a Caller whose subject is text and not empty.")
    caller = copy(result)
    caller.token = token
    return caller


def is_healthy(id: str, ending: Outcome | BaseException) -> bool:
    """Why it is not goes to the log alone."""
    name = id.partition(":")[2]
    if isinstance(ending, OperationError):
        log(f"the health check {name} failed: {ending.message}")
    elif isinstance(ending, BaseException):
        log(f"the health check {name} failed: {internal_failure(ending)}")
    elif ending[0] is False:
        log(f"the health check {name} returned False.")
    else:
        return True
    return False


@contextmanager
def _starting(id: str) -> Iterator[None]:
    stopped = f"The server cannot start without the service {id.partition(':')[2]}"
    try:
        yield
    except OperationError as error:
        raise Unavailable(f"{stopped}: {error.message}", error.hint) from None
    except DefinitionError:
        raise
    except Exception as error:
        raise Unavailable(f"{stopped}: {type(error).__name__}: {error}") from error


def _eager(server: Server) -> Sequence[str]:
    return ids_of(server, "eager") if server.options.eager else ()


def make_eager_services(server: Server) -> None:
    """On this thread, which must be the one that runs sync operations."""
    for id in _eager(server):
        with _starting(id):
            run_job(job_for(server, id))


async def make_eager_services_async(server: Server) -> None:
    for id in _eager(server):
        with _starting(id):
            await run_served(job_for(server, id))

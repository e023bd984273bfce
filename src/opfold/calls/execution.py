"""The order of a call that has more to it than a function: confirmation, middleware, services, and the result."""

from __future__ import annotations

from opfold.calls.context import Call, Context
from opfold.calls.lifetimes import start
from opfold.calls.scope import Rollback, after_its_end, has_rollback, service, spoil
from opfold.convert import ABSENT
from opfold.errors import is_clean_exit
from opfold.process import end_forked_child

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from opfold.calls.job import Job, Outcome
    from opfold.calls.lifetimes import Lifetime
    from opfold.calls.questions import Form
    from opfold.calls.services import Provider
    from opfold.program import Program


class Plan:
    """What generated code knows about an operation, for `execute`."""

    def __init__(
        self,
        program: Program,
        id: str,
        encode: Callable[[Any], Any],
        *,
        may_await: bool = False,
        drains: bool = False,
        convert_item: Callable[[Any], Any] | None = None,
        read_only: bool = False,
        needs: tuple[Provider, ...] = (),
        middleware: tuple[Provider, ...] = (),
        confirm: str | Callable[[Mapping[str, Any]], str | None] | None = None,
        formatter: Callable[[Any, Context], Any] | None = None,
        formatter_streams: bool = False,
    ) -> None:
        self.program = program
        self.id = id
        self.encode = encode
        self.may_await = may_await  # a sync wrapper around an async function
        self.drains = drains  # the result is an iterator
        self.convert_item = convert_item  # set if that iterator may be streamed
        self.read_only = read_only
        self.needs = needs
        self.middleware = middleware
        self.confirm = confirm
        self.formatter = formatter
        self.formatter_streams = formatter_streams  # it is a generator, which takes the iterator itself
        self._providers = {provider.provides: provider for provider in needs}
        self._forms: list[tuple[object, Form]] = []

    def provider(self, cls: object) -> Provider:
        if cls not in self._providers:
            self._providers[cls] = self.program.provider(self.id, cls)
        return self._providers[cls]

    def form(self, annotation: object) -> Form:
        for known, form in self._forms:
            if known == annotation:
                return form
        form = self.program.form(self.id, annotation)
        self._forms = [*self._forms[-15:], (annotation, form)]  # bounded: a Literal may be built anew for each call
        return form

    def services(self) -> tuple[Provider, ...]:
        """Those that its middleware and its parameters name."""
        return (*(need for middleware in self.middleware for need in middleware.needs), *self.needs)


async def execute(plan: Plan, job: Job, arguments: Mapping[str, Any], body: Callable[..., Any]) -> Outcome:
    """Run `body(context, *services)`, and give its result with the result's encoding. The dispatcher commits."""
    context = Context(plan, job, arguments)
    if plan.confirm is not None and not job.channel.confirmed:
        from opfold.calls.questions import confirm

        await confirm(job, plan.confirm, context.arguments)
    if plan.middleware:
        result = await _through_middleware(context, body)
    else:
        result = await _operate(context, body)
    if job.consumer is not None:
        return None, job.consumer.data
    if job.has_exited and result is None:
        return None, ABSENT
    data = plan.encode(result)
    if plan.formatter is not None and job.channel.formats:
        given = iter(result) if plan.formatter_streams and result is not None else result
        data = job.channel.formatted(plan.formatter(given, context))
    return result, data


async def _operate(context: Context, body: Callable[..., Any]) -> Any:
    plan, job = context._plan, context._job
    try:
        services = []
        for need in plan.needs:
            services.append(await service(job, need))
        result = body(context, *services)
        if job.operation.is_async:
            if not plan.drains or hasattr(result, "__await__"):  # an async generator is not awaited
                result = await result
        elif plan.may_await and hasattr(result, "__await__"):
            from opfold.calls.waiting import wait

            result = wait(job, job.program.app_state, result, job.loop)
        if plan.drains:
            from opfold.calls.streams import delivered

            result = await delivered(context, result)
    except BaseException as raised:
        error = job.explain(raised)
        if job.is_forked:
            end_forked_child(error)
        if not is_clean_exit(error):
            raise error from error.__cause__
        job.has_exited, result = True, None
    finally:
        if job.task is not None:
            job.shield()
    if job.is_forked:
        end_forked_child(None)
    return result


async def _operate_and_commit(context: Context, body: Callable[..., Any]) -> Any:
    """Middleware is outside the operation's own services, so that it sees a failed commit as a failure."""
    job = context._job
    outer_services = 0 if job.scope is None else len(job.scope.open)
    if job.scope is not None and outer_services:
        job.scope.asked = {}
    result = error = None
    try:
        result = await _operate(context, body)
        if has_rollback(job):
            if reason := after_its_end(job.why_stop()):
                raise reason
            if job.consumer is not None:
                job.channel.before_commit(None, job.consumer.data)
            elif result is not None or not job.has_exited:
                job.channel.before_commit(result, context._plan.encode(result))  # a bad result must roll back
    except BaseException as raised:
        error = raised
        if job.joins:
            spoil(job, error)  # even if middleware recovers from it
    if (scope := job.scope) is not None:
        has_own = len(scope.open) > outer_services
        error = await scope.close(job, error, outer_services)
        asked, scope.asked = scope.asked or {}, None
        if not context._plan.read_only:
            shares = any(each.involves(held.provider.provides) for each in asked.values() for held in scope.open)
            scope.has_committed = error is None and has_own and not shares
            if error is not None and (has_own or shares):
                scope.rollback = Rollback(error, shares)
    job.stop_clock()  # middleware may recover from a timeout, and its time from here on does not count
    if error is not None:
        raise error
    return result


async def _account_for_rollback(job: Job) -> None:
    """The middleware has ended with a result. That must not pass for the success of work that was rolled back."""
    scope, outer = job.scope, job.outer
    if scope is None or (rollback := scope.rollback) is None:
        earlier = outer and outer.operation.id == job.operation.id and outer.scope and outer.scope.rollback
        if earlier and not (earlier.is_pending and job.joins):
            earlier.is_made_good = True
        return
    if rollback.is_pending and (error := await scope.close(job, rollback.error)) and error is not rollback.error:
        raise error
    if not rollback.is_made_good:
        job.exit_code = job.exit_code or 1
        job.channel.note_rollback()


async def _through_middleware(context: Context, body: Callable[..., Any]) -> Any:
    plan, job = context._plan, context._job
    call = Call(context, context.arguments)
    entered: list[Lifetime] = []
    failure: BaseException | None = None
    try:
        for middleware in plan.middleware:
            given = [call]
            for need in middleware.needs:
                given.append(await service(job, need))
            lifetime = await start(job, middleware.bound(job) if middleware.readers else middleware, given)
            lifetime.share_variables()
            if lifetime.generator is not None:
                entered.append(lifetime)
            if call.result is not ABSENT:
                break
            if lifetime.generator is None:
                raise RuntimeError(f"The middleware {middleware.source!r} neither yielded nor set call.result")
        else:
            call.result = await _operate_and_commit(context, body)
    except BaseException as error:
        failure = job.explain(error)
        if job.consumer is not None and not job.consumer.has_delivered:
            job.consumer = None  # another result may still take its place
        job.shield()
    while entered:
        if failure is not None:
            call.result = ABSENT
        raised = await entered.pop().finish(job, failure)
        # Middleware recovers from a failure by catching it and setting a result, and not by exiting.
        has_recovered = call.result is not ABSENT and isinstance(failure, Exception)
        if job.consumer is not None and job.consumer.has_delivered:
            has_recovered = False  # half a result must not pass for a whole one
        if failure is None or not is_clean_exit(raised):
            failure = raised or (None if has_recovered else failure)
    if (job.scope is not None or job.outer is not None) and (failure is None or is_clean_exit(failure)):
        await _account_for_rollback(job)
    if failure is not None:
        raise failure
    if not plan.drains or call.result is None:
        return call.result
    if job.consumer is not None:
        raise RuntimeError("A middleware with streams=True has set call.result, but the result was already streamed")
    from opfold.calls.streams import collected

    return await collected(job, call.result)

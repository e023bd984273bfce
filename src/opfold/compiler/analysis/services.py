"""Services and middleware: who provides what, and whether the wiring holds."""

from __future__ import annotations

from opfold.calls.context import Call
from opfold.compiler.analysis import Mistake, did_you_mean, name_of
from opfold.compiler.analysis.fields import read_field
from opfold.compiler.analysis.signature import peel, read_signature
from opfold.compiler.analysis.types import TypeReader
from opfold.compiler.model import Record, Service, reference
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from opfold.compiler.analysis.signature import Parameter, Signature
    from opfold.compiler.model import Ref, ServiceForm
    from opfold.definition import Definition, Definitions

_MANAGERS = {"AbstractContextManager": False, "AbstractAsyncContextManager": True}
_ITERATORS = ("Iterator", "Iterable", "Generator", "AsyncIterator", "AsyncIterable", "AsyncGenerator")


def _malformed(cause: str, fix: str) -> Mistake:
    return Mistake("malformed-service", cause, fix)


def subject(definition: Definition) -> str:
    return f"{definition.kind} {name_of(definition.target)}"


def _shape(signature: Signature) -> tuple[ServiceForm, bool, Any]:
    """A provider function's form, whether it is async, and the type that it provides."""
    provided = peel(signature.result, signature.scope, aliases=False)[0]
    origin = getattr(getattr(provided, "__origin__", None), "__name__", None)
    yields = signature.inner.endswith("generator")
    if origin in _MANAGERS or (yields and origin in _ITERATORS):
        provided = peel(provided.__args__[0], signature.scope, aliases=False)[0]
    if yields:
        # @contextmanager wraps a generator in a plain function.
        form: ServiceForm = "generator" if signature.outer == signature.inner else "manager"
        return form, signature.inner == "async_generator", provided
    if origin in _MANAGERS:
        return "manager", _MANAGERS[origin], provided
    return "plain", "coroutine" in (signature.outer, signature.inner), provided


def provided_by(definition: Definition) -> Any:
    if definition.options["provides"] is not None:
        return definition.options["provides"]
    if isinstance(definition.target, type):
        return definition.target
    provided = _shape(read_signature(reference(definition.target), definition.locals))[2]
    if provided is ABSENT or provided is type(None):
        raise _malformed("does not say what it provides", "Annotate its return type.")
    return provided


class Wiring:
    """The services that the operations of the last app in `apps` can use: its own, then those of its includers."""

    def __init__(self, apps: Sequence[Definitions], types: TypeReader) -> None:
        self._apps = apps
        self._types = types
        self._providers: dict[Any, list[Definition]] = {}
        self._unreadable: list[Mistake] = []
        self._done: dict[object, Service] = {}
        self._chain: list[Any] = []
        for app in apps:
            own: dict[Any, list[Definition]] = {}
            for definition in app._by_kind.get("service", ()):
                try:
                    own.setdefault(provided_by(definition), []).append(definition)
                except Mistake as mistake:
                    mistake.origin = (definition, subject(definition))
                    self._unreadable.append(mistake)
            self._providers |= own

    def find(self, wanted: Any, optional: bool = False) -> Service | None:
        if wanted in self._done:
            return self._done[wanted]
        path = " -> ".join(map(name_of, [*self._chain, wanted]))
        if wanted in self._chain:
            raise Mistake("service-cycle", f"services need each other: {path}", "Take one of these needs out.")
        if wanted not in self._providers:
            resolver = next((app.resolver for app in reversed(self._apps) if app.resolver is not None), None)
            if optional:
                return None
            if resolver is None:
                hint = did_you_mean(name_of(wanted), map(name_of, self._providers))
                cause = f"no service provides {name_of(wanted)}{hint}" + (f", needed as {path}" if self._chain else "")
                fix = "Register one with @app.service, or give the app a resolver."
                raise self._unreadable[0] if self._unreadable else Mistake("missing-service", cause, fix)
            from inspect import iscoroutinefunction

            signature = Record("resolver", (), make=reference(resolver))
            service = Service(reference(wanted, "service"), signature, "resolver", iscoroutinefunction(resolver))
        else:
            *others, definition = self._providers[wanted]
            self._chain.append(wanted)
            try:
                if others:
                    cause = f"{name_of(others[0].target)} provides {name_of(wanted)} too"
                    raise _malformed(cause, "Keep one, or tell them apart with NewType.")
                service = self._service(definition, wanted)
            except Mistake as mistake:
                mistake.origin = mistake.origin or (definition, subject(definition))
                raise
            finally:
                self._chain.pop()
        self._done[wanted] = service
        return service

    def own_definitions(self) -> list[Definition]:
        """The services and middleware of the last app."""
        return [each for kind in ("service", "middleware") for each in self._apps[-1]._by_kind.get(kind, ())]

    def read(self, definition: Definition) -> Service:
        service = self.find(provided_by(definition)) if definition.kind == "service" else self.middleware(definition)
        assert service is not None
        return service

    def constructor(self, cls: Ref, definition: Definition) -> Record:
        from opfold.compiler.analysis.members import constructor_parameters
        from opfold.compiler.analysis.records import class_hints, kind_of

        hints = class_hints(cls.value, definition.locals, self._types) if kind_of(cls.value) else {}
        return self.needs(cls, constructor_parameters(cls, kind_of(cls.value), definition.locals, hints))

    def needs(self, target: Ref, parameters: Sequence[Parameter]) -> Record:
        fields = []
        for parameter in parameters:
            if not parameter.kind.endswith("star"):
                try:
                    fields.append(read_field(self._types, parameter, "constructor", self.find))
                except Mistake as mistake:
                    raise mistake.inside(f"parameter {parameter.name}") from None
        needs = Record(target.name, tuple(filter(None, fields)), make=target)
        if self._types.detail != "run" and any(field.is_supplied for field in needs.fields):
            from opfold.compiler.analysis.documentation import document_fields

            document_fields(self._types, needs, target.value)
        return needs

    def _service(self, definition: Definition, provides: Any) -> Service:
        target, scope = reference(definition.target), definition.options["scope"]
        if scope not in ("call", "app"):
            raise Mistake("bad-option", f"scope={scope!r} is not a scope", 'Use "call" or "app".')
        form: ServiceForm = "plain"
        is_async = False
        if isinstance(definition.target, type):
            needs = self.constructor(target, definition)
        else:
            signature = read_signature(target, definition.locals)
            form, is_async, _ = _shape(signature)
            needs = self.needs(target, signature.parameters)
        for field in needs.fields:
            if field.source not in ("service", "env", "setting", "credential"):
                fix = "Take it in the operation, and pass the service what it needs."
                raise _malformed(
                    f"parameter {field.name}: a service takes only services, Env, Setting and Credential", fix
                )
            if scope == "app" and field.source == "credential":
                cause = f"it lives as long as the app, but the credential {field.name} belongs to one call"
                raise Mistake("scope-mismatch", cause, 'Remove scope="app", or pass the credential to its methods.')
            if scope == "app" and field.service and not field.service.per_app and field.service.form != "resolver":
                cause = (
                    f"it lives as long as the app, but needs {field.service.signature.name}, which lives for one call"
                )
                raise Mistake("scope-mismatch", cause, 'Give both scope="app", or neither.')
        return Service(reference(provides, "service"), needs, form, is_async, scope == "app")

    def middleware(self, definition: Definition) -> Service:
        try:
            target = reference(definition.target)
            signature = read_signature(target, definition.locals)
            form, is_async, _ = _shape(signature.replace(result=None))
            first = signature.parameters[0] if signature.parameters else None
            if first is None or peel(first.annotation, first.scope)[0] not in (Call, ABSENT):
                raise _malformed("its first parameter must be the Call", "Write `def name(call: Call):`.")
            if form == "plain":
                raise _malformed("is not a generator", "Put `yield` where the operation should run.")
            parameters = [first.replace(annotation=Call), *signature.parameters[1:]]
            if not isinstance(streams := definition.options["streams"], bool):
                raise Mistake("bad-option", f"streams={streams!r} is not valid", "Give True or False.")
            return Service(None, self.needs(target, parameters), form, is_async, streams=streams)
        except Mistake as mistake:
            mistake.origin = mistake.origin or (definition, subject(definition))
            raise

"""Signatures and annotations, read without importing `inspect` or `typing`."""

import sys

from opfold.compiler.analysis import is_instance, loaded, unresolved
from opfold.compiler.model import Ref, changed_copy
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any, Literal

    from opfold.compiler.model import Awaits, Type

    ParameterKind = Literal["positional_only", "either", "keyword_only", "star", "double_star"]
    FunctionKind = Literal["plain", "coroutine", "generator", "async_generator"]

SELF = "<self>"  # among a scope's locals, the class that `Self` stands for

_Function = type(lambda: None)
GenericAlias, UnionType = type(list[int]), type(int | None)  # as in `types`, which would be one more import
_VARARGS, _VARKEYWORDS, _GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x04, 0x08, 0x20, 0x80, 0x200


class AnnotationScope:
    """Where the names in an annotation are looked up."""

    def __init__(self, globals: "dict[str, Any]", locals: "Mapping[str, Any]", variables: "Mapping[Any, Type]") -> None:
        self.globals = globals
        self.locals = locals
        self.variables = variables  # type variables

    replace = changed_copy

    def evaluate(self, text: str) -> "Any":
        try:
            return eval(text, self.globals, self.locals)
        except Exception as error:
            raise unresolved(f"{text!r} cannot be evaluated: {error}") from None


class Parameter:
    def __init__(
        self, name: str, kind: "ParameterKind", annotation: "Any", scope: AnnotationScope, default: "Ref | None"
    ) -> None:
        self.name = name
        self.kind = kind
        self.annotation = annotation  # ABSENT when there is none
        self.scope = scope
        self.default = default

    replace = changed_copy


class Signature:
    function: "Any" = None  # that inside any wrappers, if it is a plain one whose first parameter is not bound
    bound: "Sequence[str]" = ()  # the keywords that a partial gives

    def __init__(
        self, parameters: "Sequence[Parameter]", result: "Any", scope: AnnotationScope, outer: "Any", inner: "Any"
    ) -> None:
        self.parameters = parameters
        self.result = result
        self.scope = scope
        self.outer = _form(outer)  # what a call gives
        self.inner = self.outer if inner is outer else _form(inner)  # the same for the function inside any wrappers

    replace = changed_copy

    @property
    def awaits(self) -> "Awaits":
        if self.outer == "coroutine":
            return "always"
        return "maybe" if self.inner == "coroutine" else "never"


def special_form(annotation: "Any") -> str | None:
    """The name of the `typing` form that this annotation subscripts, such as "Literal"."""
    if type(annotation) is type:
        return None
    if isinstance(annotation, UnionType):
        return "Union"
    origin = getattr(annotation, "__origin__", None)
    return getattr(origin, "_name", None) if type(origin).__module__ in ("typing", "typing_extensions") else None


def peel(annotation: "Any", scope: "AnnotationScope", aliases: bool = True) -> "tuple[Any, list[Any], AnnotationScope]":
    """Resolve text and strip wrappers. Gives the type, its metadata from the inside out, and its own scope."""
    metadata: list[Any] = []
    steps = 0
    while type(annotation) not in (GenericAlias, UnionType) and not isinstance(annotation, type):
        if (steps := steps + 1) > 100:
            raise unresolved("the annotation stands for nothing but itself")
        if isinstance(annotation, str):
            annotation = scope.evaluate(annotation)
        elif hasattr(annotation, "__forward_arg__"):
            if module := sys.modules.get(annotation.__forward_module__):
                scope = scope.replace(globals=vars(module))
            annotation = annotation.__forward_arg__
        elif hasattr(annotation, "__metadata__"):
            metadata[:0] = annotation.__metadata__
            annotation = annotation.__origin__
        elif special_form(annotation) in ("Required", "NotRequired", "ReadOnly", "Final"):
            metadata.append(annotation.__origin__)
            annotation = annotation.__args__[0]
        elif type(annotation).__name__ == "InitVar":
            annotation = annotation.type
        elif aliases and type(annotation).__name__ == "TypeAliasType":
            annotation, scope = alias_value(annotation, scope)
        elif aliases and hasattr(annotation, "__supertype__"):
            annotation = annotation.__supertype__
        else:
            return type(None) if annotation is None else annotation, metadata, scope
    return annotation, metadata, scope


def alias_value(alias: "Any", scope: "AnnotationScope") -> "tuple[Any, AnnotationScope]":
    if alias is loaded("pydantic.types", "JsonValue"):
        return object, scope
    try:
        return alias.__value__, scope_of(alias, scope.locals).replace(variables=scope.variables)
    except Exception as error:
        raise unresolved(f"the alias {alias.__name__} cannot be evaluated: {error}") from None


def unset_value(annotation: "Any") -> "Any":
    """The value that a member of a union stands for, if it only says "left out". Otherwise ABSENT."""
    if annotation is loaded("msgspec", "UnsetType"):
        return loaded("msgspec", "UNSET")
    return annotation if annotation is loaded("pydantic_core", "MISSING") else ABSENT


def annotations_of(owner: "Any") -> "Mapping[str, Any]":
    try:
        try:
            return getattr(owner, "__annotations__", None) or {}
        except NameError:  # from Python 3.14 on, this is where they are evaluated
            annotationlib = __import__("annotationlib")
            # Each annotation then fails by itself, and only if it is used.
            return dict(annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF))
    except Exception as error:
        raise unresolved(f"its annotations cannot be evaluated: {error}") from None


def _visible(owner: "Any", module: "Mapping[str, Any]", names: "Mapping[str, Any]") -> "Mapping[str, Any]":
    """Locals hide a module's names only from what was itself defined in a function."""
    if not names or "<locals>" in owner.__qualname__:
        return names
    builtins = vars(sys.modules["builtins"])
    return {name: value for name, value in names.items() if name not in module and name not in builtins}


def scope_of(owner: "Any", names: "Mapping[str, Any]") -> AnnotationScope:
    module = getattr(owner, "__globals__", None) or getattr(sys.modules.get(owner.__module__), "__dict__", {})
    for variable in getattr(owner, "__type_params__", ()):
        names = {**names, variable.__name__: variable}
    return AnnotationScope(module, names, {})


def _form(function: "Any") -> "FunctionKind":
    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    if flags & _COROUTINE:
        return "coroutine"
    if flags & _GENERATOR:
        return "generator"
    return "async_generator" if flags & _ASYNC_GENERATOR else "plain"


def read_signature(target: Ref, names: "Mapping[str, Any]") -> Signature:
    """`names` are the locals that its annotations may use."""
    function = target.value
    path: tuple[str, ...] = ()
    while "__signature__" not in (held := getattr(function, "__dict__", ())):
        if type(function) is not _Function and is_instance(function, "functools", "partial"):
            from opfold.compiler.analysis.callables import without_bound

            inner = read_signature(target.child(function.func, target.name, *path, "func"), names)
            return without_bound(inner.replace(outer=_form(target.value)) if path else inner, function)
        # A bound method shows the attributes of its function, whose first parameter it has filled.
        if "__wrapped__" not in held or hasattr(function, "__self__"):
            break
        function = function.__wrapped__
        path += ("__wrapped__",)
    if type(function) is not _Function or "__signature__" in held:
        return _by_inspection(target, names)

    code = function.__code__
    annotations = annotations_of(function)
    if names and "." not in function.__qualname__:
        names = _visible(function, function.__globals__, names)
    scope = scope_of(function, names)
    variables, count, defaults = code.co_varnames, code.co_argcount, function.__defaults__ or ()
    parameters: list[Parameter] = []
    for index, name in enumerate(variables[:count], len(defaults) - count):
        kind: ParameterKind = "positional_only" if len(parameters) < code.co_posonlyargcount else "either"
        default = target.child(defaults[index], f"{name}_default", *path, "__defaults__", index) if index >= 0 else None
        parameters.append(Parameter(name, kind, annotations.get(name, ABSENT), scope, default))
    end = count + code.co_kwonlyargcount
    keywords, named = variables[count:end], function.__kwdefaults__ or {}
    if code.co_flags & _VARARGS:
        parameters.append(Parameter(variables[end], "star", annotations.get(variables[end], ABSENT), scope, None))
        end += 1
    for name in keywords:
        default = target.child(named[name], f"{name}_default", *path, "__kwdefaults__", name) if name in named else None
        parameters.append(Parameter(name, "keyword_only", annotations.get(name, ABSENT), scope, default))
    if code.co_flags & _VARKEYWORDS:
        name = variables[end]
        parameters.append(Parameter(name, "double_star", annotations.get(name, ABSENT), scope, None))
    signature = Signature(parameters, annotations.get("return", ABSENT), scope, target.value, function)
    signature.function = function
    return signature


def _by_inspection(target: Ref, names: "Mapping[str, Any]") -> Signature:
    from opfold.compiler.analysis.callables import inspected

    found, result, outer, inner = inspected(target.value)
    scope = scope_of(inner if hasattr(inner, "__module__") else object, names)
    parameters = [
        Parameter(name, kind, annotation, scope, None if default is ABSENT else Ref(default, f"{name}_default"))
        for name, kind, annotation, default in found
    ]
    return Signature(parameters, result, scope, outer, inner)


def read_method(cls: Ref, name: str, names: "Mapping[str, Any]") -> Signature:
    """A method's signature without `self`. Its annotations may name what the class holds."""
    owner = next(base for base in cls.value.__mro__ if name in vars(base))
    method = cls.child(getattr(cls.value, name), name, name)
    signature = read_signature(method, class_names(owner, names))
    unbound = name == "__new__" or not isinstance(vars(owner)[name], (staticmethod, classmethod))
    if unbound and signature.parameters and signature.parameters[0].kind != "star":
        return signature.replace(parameters=signature.parameters[1:])
    return signature


def class_names(cls: type, names: "Mapping[str, Any]") -> "dict[str, Any]":
    """The names that annotations in a class body can use. Not its fields: `date: date = None` must find the type."""
    outer: Any = sys.modules.get(cls.__module__)
    found = dict(_visible(cls, getattr(outer, "__dict__", {}), names))
    owners = []
    for part in cls.__qualname__.rpartition("<locals>.")[2].split(".")[:-1]:
        outer = found[part] if part in found else getattr(outer, part, None)
        owners.append(outer)
    for owner in (*(each for each in owners if isinstance(each, type)), cls):
        fields = vars(owner).get("__annotations__") or ()
        for name, value in vars(owner).items():
            is_type = isinstance(value, type) or hasattr(value, "__args__") or hasattr(value, "__value__")
            if is_type and name not in fields:
                found[name] = value
    found |= {variable.__name__: variable for variable in getattr(cls, "__type_params__", ())}
    return found | {cls.__name__: cls, SELF: cls}

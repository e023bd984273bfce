"""Signatures and annotations, read without importing `inspect` or `typing`."""

import sys

from opfold.compiler.analysis import Mistake, loaded
from opfold.compiler.model import Frozen, Ref
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from opfold.compiler.model import Awaits, Type

    ParameterKind = Literal["positional_only", "either", "keyword_only", "star", "double_star"]
    FunctionKind = Literal["plain", "coroutine", "generator", "async_generator"]

SELF = "<self>"  # among a scope's locals, the class that `Self` stands for

_Function = type(lambda: None)
_UnionType = type(int | None)
_VARARGS, _VARKEYWORDS, _GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x04, 0x08, 0x20, 0x80, 0x200


class AnnotationScope(Frozen):
    """Where the names in an annotation are looked up."""

    globals: "dict[str, Any]"
    locals: "Mapping[str, Any]"
    variables: "Mapping[Any, Type]"  # type variables

    def evaluate(self, text: str) -> "Any":
        try:
            return eval(text, self.globals, self.locals)
        except Exception as error:
            raise unresolved(f"{text!r} cannot be evaluated: {error}") from None


class Parameter(Frozen):
    name: str
    kind: "ParameterKind"
    annotation: "Any"  # ABSENT when there is none
    scope: AnnotationScope
    default: Ref | None


class Signature(Frozen):
    parameters: tuple[Parameter, ...]
    result: "Any"
    scope: AnnotationScope
    outer: "FunctionKind"  # what a call gives
    inner: "FunctionKind"  # the same for the function inside any wrappers
    function: "Any" = None  # that function, if it is a plain one whose first parameter is not bound
    bound: tuple[str, ...] = ()  # the keywords that a partial gives

    @property
    def awaits(self) -> "Awaits":
        if self.outer == "coroutine":
            return "always"
        return "maybe" if self.inner == "coroutine" else "never"


def unresolved(cause: str) -> Mistake:
    fix = "Import or define the name at the top level of that module, and not only under TYPE_CHECKING."
    return Mistake("unresolved-annotation", cause, fix)


def special_form(annotation: "Any") -> str | None:
    """The name of the `typing` form that this annotation subscripts, such as "Literal"."""
    if type(annotation) is type:
        return None
    if isinstance(annotation, _UnionType):
        return "Union"
    origin = getattr(annotation, "__origin__", None)
    return getattr(origin, "_name", None) if type(origin).__module__ in ("typing", "typing_extensions") else None


def peel(annotation: "Any", scope: "AnnotationScope", aliases: bool = True) -> "tuple[Any, list[Any], AnnotationScope]":
    """Resolve text and strip wrappers. Gives the type, its metadata from the inside out, and its own scope."""
    metadata: list[Any] = []
    steps = 0
    while not isinstance(annotation, type):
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
    names = dict(names)
    for variable in getattr(owner, "__type_params__", ()):
        names[variable.__name__] = variable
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
    partial = loaded("functools", "partial")
    while not _states_signature(function):
        if partial is not ABSENT and isinstance(function, partial):
            inner = read_signature(target.child(function.func, target.name, *path, "func"), names)
            return _without_bound(inner.replace(outer=_form(target.value)) if path else inner, function)
        # A bound method shows the attributes of its function, whose first parameter it has filled.
        if "__wrapped__" not in getattr(function, "__dict__", ()) or hasattr(function, "__self__"):
            break
        function = function.__wrapped__
        path += ("__wrapped__",)
    if type(function) is not _Function or _states_signature(function):
        return _by_inspection(target, names)

    code = function.__code__
    annotations = annotations_of(function)
    is_method = "." in function.__qualname__
    scope = scope_of(function, names if is_method else _visible(function, function.__globals__, names))
    count, keywords = code.co_argcount, code.co_kwonlyargcount
    defaults = function.__defaults__ or ()
    parameters = []

    def add(name: str, kind: "ParameterKind", default: "Any" = ABSENT, *steps: str | int) -> None:
        reference = None if default is ABSENT else target.child(default, f"{name}_default", *path, *steps)
        parameters.append(Parameter(name, kind, annotations.get(name, ABSENT), scope, reference))

    for position, name in enumerate(code.co_varnames[:count]):
        index = position - count + len(defaults)
        kind: ParameterKind = "positional_only" if position < code.co_posonlyargcount else "either"
        add(name, kind, defaults[index] if index >= 0 else ABSENT, "__defaults__", index)
    extras = iter(code.co_varnames[count + keywords :])
    if code.co_flags & _VARARGS:
        add(next(extras), "star")
    for name in code.co_varnames[count : count + keywords]:
        add(name, "keyword_only", (function.__kwdefaults__ or {}).get(name, ABSENT), "__kwdefaults__", name)
    if code.co_flags & _VARKEYWORDS:
        add(next(extras), "double_star")
    result = annotations.get("return", ABSENT)
    return Signature(tuple(parameters), result, scope, _form(target.value), _form(function), function)


def _states_signature(function: object) -> bool:
    return "__signature__" in getattr(function, "__dict__", ())


def _without_bound(signature: Signature, partial: "Any") -> Signature:
    """What a partial binds is the author's, and may be a secret. Callers neither see it nor replace it."""
    placeholder = loaded("functools", "Placeholder")
    given, keywords = list(partial.args), set(partial.keywords)
    left = []
    is_past_keyword = False  # after one that is bound by keyword, nothing can be passed by position
    for each in signature.parameters:
        if each.kind in ("positional_only", "either") and given:
            if given.pop(0) is placeholder:
                left.append(each.replace(kind="positional_only"))
        elif each.kind in ("either", "keyword_only") and each.name in keywords:
            keywords.remove(each.name)
            is_past_keyword |= each.kind == "either"
        elif each.kind == "star":
            given.clear()
            if not is_past_keyword:
                left.append(each)
        else:
            if each.kind == "double_star":
                keywords.clear()
            left.append(each.replace(kind="keyword_only") if is_past_keyword and each.kind == "either" else each)
    if given or keywords:
        extra = min(keywords) if keywords else "more arguments"
        raise Mistake("unsupported-signature", f"binds {extra}, which its function cannot take", "Correct the partial.")
    function = None if partial.args else signature.function
    return signature.replace(parameters=tuple(left), function=function, bound=(*signature.bound, *partial.keywords))


def _by_inspection(target: Ref, names: "Mapping[str, Any]") -> Signature:
    """For bound methods, callable objects and functions that state their own signature."""
    import inspect

    try:
        signature = inspect.signature(target.value)
    except NameError as error:
        raise unresolved(f"its annotations cannot be evaluated: {error}") from None
    except (TypeError, ValueError) as error:
        raise Mistake("unsupported-signature", f"has no signature: {error}", "Wrap it in a function.") from None
    outer = target.value
    if not inspect.isroutine(outer) and not isinstance(outer, type) and not hasattr(outer, "__wrapped__"):
        outer = outer.__call__
    inner = inspect.unwrap(outer)
    scope = scope_of(inner if hasattr(inner, "__module__") else object, names)
    kinds: tuple[ParameterKind, ...] = ("positional_only", "either", "star", "keyword_only", "double_star")
    parameters = tuple(
        Parameter(
            name,
            kinds[each.kind],
            ABSENT if each.annotation is each.empty else each.annotation,
            scope,
            None if each.default is each.empty else Ref(each.default, f"{name}_default"),
        )
        for name, each in signature.parameters.items()
    )
    result = ABSENT if signature.return_annotation is signature.empty else signature.return_annotation
    return Signature(parameters, result, scope, _form(outer), _form(inner))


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

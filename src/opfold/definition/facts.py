"""A digest of all that can be read from some objects without calling them, to tell whether two imports made the same.

This knows Python, and no option or marker by name, so whatever is added to a definition is covered. It reads more than
the compiler does. The price of a needless mismatch is only that code is generated in memory.

Values are another matter. Generated code fetches a default from the live function, and a default may be a secret, so
only its type goes into the digest. The same holds for a class's plain attributes and for a callable object's state.
"""

import sys
from _imp import source_hash

from opfold.definition import Definition, Definitions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Mapping
    from typing import Any

_MOST = 200_000  # facts; a graph that is larger than this is no definition
_ATOMS = {type(None), bool, int, float, str, bytes, type(...)}
_CONTAINERS = (dict, list, tuple, set, frozenset, type(type.__dict__))
_Function, _Module = type(lambda: None), type(sys)
_Slot, _Property = type(vars(_Function)["__globals__"]), type(vars(_Function)["__code__"])  # of a class in C
_SHAPE = 0x04 | 0x08 | 0x20 | 0x80 | 0x200  # the code flags for *args, **kwargs, generators and coroutines

LIBRARIES = {"opfold", "pydantic", "pydantic_core", "msgspec", "attr", "attrs", "annotated_types", "typing_extensions"}
"""Like the standard library's, their classes and functions are the same in every import."""

_DECLARING = ("opfold.definition", "pydantic.fields", "typing", "types")  # as a default, their objects are no value
_WHERE = ("file", "position", "module", "locals")
_CALLED = ("__new__", "__init__", "__call__", "execute")  # the methods whose signatures generated code relies on
_TYPES = ("__value__", "__supertype__", "__bound__", "__constraints__", "__default__", "type", "service")
# Caches, copies of other attributes, and what only some versions of Python keep.
_NOISE = {
    *("__dict__", "__weakref__", "__module__", "__slotnames__", "__signature__", "__orig_class__", "__annotations__"),
    *("__firstlineno__", "__static_attributes__", "__annotate_func__", "__annotations_cache__", "__dataclass_params__"),
    *("_value2member_map_", "_hashable_values_", "_unhashable_values_", "_unhashable_values_map_"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__", "__pydantic_parent_namespace__"),
    *("__pydantic_setattr_handlers__", "_attributes_set", "_original_assignment"),
    "cls_ref",  # in each of pydantic's validators, the address of its class
}


class Doubt(Exception):
    """The objects cannot be read to their end."""


class Scope:
    """Where a postponed annotation finds its names: in a module, and perhaps in a class or a function."""

    def __init__(self, module: "dict[str, Any]", inner: "Mapping[str, Any]") -> None:
        self.module = module
        self.inner = inner


class Facts:
    """Equal digests mean that `objects` correspond place by place, which is how written code finds what it calls."""

    def __init__(self, own: "Container[str]") -> None:
        self._own = own  # the author's top-level modules, which may have the name of a standard one
        self._facts: list[object] = []
        self._places: dict[object, int] = {}
        self.objects: list[Any] = []

    def continued(self) -> "Facts":
        """A copy that can take more."""
        other = Facts(self._own)
        other._facts, other._places, other.objects = [*self._facts], {**self._places}, [*self.objects]
        return other

    def add(self, thing: object, names: "Mapping[str, Any]") -> None:
        """`names` are the locals that its annotations may use. Raises Doubt."""
        try:
            self._read(thing, Scope({}, names))
        except Exception as error:  # which includes a RecursionError
            raise Doubt from error

    def digest(self) -> str:
        return source_hash(0, ascii(self._facts).encode()).hex()

    def places_of(self, thing: object) -> tuple[int, ...]:
        """A value has several places if it is the default of several parameters."""
        return tuple(place for place, each in enumerate(self.objects) if each is thing)

    def is_library(self, thing: "Any") -> bool:
        """Whether a class or a function is one that a known library has under its own name."""
        module = str(getattr(thing, "__module__", None))
        top = module.partition(".")[0]
        if top not in LIBRARIES and (top not in sys.stdlib_module_names or top in self._own):
            return False
        return top == "builtins" or getattr(sys.modules.get(module), getattr(thing, "__name__", ""), None) is thing

    def _is_new(self, thing: object, key: object = None) -> bool:
        """Note what has been met before by its place, so that the digest tells which things are one."""
        place = self._places.setdefault(key or id(thing), len(self.objects))
        if place < len(self.objects):
            self._facts.append((place,))
            return False
        if len(self._facts) > _MOST:
            raise Doubt
        self.objects.append(thing)
        return True

    def _read(self, thing: "Any", scope: Scope) -> None:
        cls = type(thing)
        if cls in _ATOMS:
            self._facts.append(thing)
        elif cls in _CONTAINERS:
            self._items(thing, scope)
        elif _is_alias(thing):
            self._type(thing, scope)
        elif not self._is_new(thing):
            pass
        elif cls is _Function:
            self._function(thing, scope)
        elif isinstance(thing, type):
            self._class(thing, scope)
        elif cls is _Module:
            self._facts.append(thing.__name__)
        elif cls is Definition:  # but for its file and line
            held = {name: value for name, value in vars(thing).items() if name not in _WHERE}
            self._items(held, Scope({}, thing.locals))
        elif isinstance(thing, Definitions):
            self._read(thing.name, scope)
        elif callable(thing) and cls.__module__ not in ("typing", "typing_extensions"):
            self._callable(thing, scope)
        else:
            self._instance(thing, scope)

    def _items(self, items: "Any", scope: Scope) -> None:
        self._facts += (type(items).__name__, len(items))
        if hasattr(items, "keys"):
            items = [part for pair in items.items() for part in pair]
        for item in sorted(items, key=repr) if isinstance(items, (set, frozenset)) else items:
            if type(item) in _ATOMS:
                self._facts.append(item)
            else:
                self._read(item, scope)

    def _value(self, value: "Any", scope: Scope) -> None:
        cls = type(value)
        if isinstance(value, type) or _is_alias(value) or cls.__module__.startswith(_DECLARING):
            self._read(value, scope)
        else:
            self._facts += (cls.__name__, cls.__hash__ is None, value is True)
            self.objects.append(value)

    def _attributes(self, attributes: "Iterable[tuple[str, Any]]", scope: Scope) -> None:
        for name, value in attributes:
            self._facts.append(name)
            bare = name.strip("_")
            if bare == "default":
                self._value(value, scope)
            elif bare.endswith("defaults") and value:
                for key, default in value.items() if isinstance(value, dict) else enumerate(value):
                    self._facts.append(key)
                    self._value(default, scope)
            else:
                self._read(value, scope)
        self._facts.append(())

    def _type(self, annotation: "Any", scope: Scope) -> None:
        """In an annotation, text stands for what it evaluates to."""
        if isinstance(annotation, str):
            self._text(annotation, scope)
        elif type(annotation) in (tuple, list):
            self._facts.append(len(annotation))
            for each in annotation:
                self._type(each, scope)
        elif not _is_alias(annotation):
            self._read(annotation, scope)
        elif hasattr(annotation, "__forward_arg__"):
            module = sys.modules.get(annotation.__forward_module__)
            self._text(annotation.__forward_arg__, Scope(vars(module), scope.inner) if module else scope)
        elif hasattr(annotation, "__metadata__"):
            self._facts.append("Annotated")
            self._type(annotation.__origin__, scope)
            self._items(annotation.__metadata__, scope)
        else:
            origin = getattr(annotation, "__origin__", None)
            is_form = type(origin).__module__.startswith("typing") and hasattr(origin, "_name")
            name = getattr(origin, "_name", None) if is_form else None
            self._read(name or origin, scope)
            self._facts.append(getattr(annotation, "__unpacked__", False) is True)
            (self._items if name == "Literal" else self._type)(getattr(annotation, "__args__", ()), scope)

    def _text(self, text: str, scope: Scope) -> None:
        """A name may be both the module's and a local. Either could be the one meant, so both are read."""
        inner = {name: value for name, value in scope.inner.items() if name in text}
        self._facts.append(text)
        for names in ({}, inner) if inner else ({},):
            try:
                meant = eval(text, scope.module, names)
            except Exception:
                self._facts.append(None)
                continue
            if self._is_new((meant, scope), (text, id(scope.module), *map(id, names.values()))):
                self._type(meant, scope)

    def _annotations(self, owner: "Any", scope: Scope) -> None:
        try:
            annotations = _if_dict(getattr(owner, "__annotations__", None))
        except NameError:  # from Python 3.14 on, this is where they are evaluated
            library = __import__("annotationlib")
            annotations = library.get_annotations(owner, format=library.Format.FORWARDREF)
        self._facts.append(len(annotations))
        for name, annotation in annotations.items():
            self._facts.append(name)
            self._type(annotation, scope)

    def _function(self, function: "Any", outer: Scope) -> None:
        if self.is_library(function):
            self._facts += (function.__module__, function.__name__)
            return
        code, scope = function.__code__, _scope_of(function, outer.inner)
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & 0x04) + bool(code.co_flags & 0x08)
        self._facts += (function.__name__, code.co_flags & _SHAPE, code.co_varnames[:count])
        self._facts += (code.co_posonlyargcount, code.co_argcount, _words(function.__doc__))
        self._annotations(function, scope)
        defaults = [("defaults", function.__defaults__), ("defaults", function.__kwdefaults__)]
        self._attributes(defaults, scope)
        self._wrapping(function, scope)

    def _wrapping(self, wrapper: "Any", scope: Scope) -> None:
        self._read(getattr(wrapper, "__wrapped__", None), scope)
        if (signature := getattr(wrapper, "__signature__", None)) is not None:
            for each in signature.parameters.values():
                self._facts += (each.name, int(each.kind))
                self._type(each.annotation, scope)
                self._value(each.default, scope)
            self._type(signature.return_annotation, scope)

    def _callable(self, thing: "Any", scope: Scope) -> None:
        """A method, a partial, or an object with `__call__`. What is bound to it is state, and may be a secret."""
        self._read(type(thing), scope)
        self._facts += (getattr(thing, "__name__", None), len(getattr(thing, "args", ())))
        self._attributes([("defaults", getattr(thing, "keywords", None))], scope)
        self._read(getattr(thing, "__func__", None) or getattr(thing, "func", None), scope)
        self._wrapping(thing, scope)

    def _class(self, cls: "Any", outer: Scope) -> None:
        self._facts.append(cls.__qualname__)
        if self.is_library(cls):
            self._facts += (cls.__module__.partition(".")[0], getattr(cls, "_member_names_", None))
            return
        held = vars(cls)
        fields = _if_dict(held.get("__annotations__"))
        names = {**outer.inner, **_enclosing_names(cls), **{name: held[name] for name in held if name not in fields}}
        scope = _scope_of(cls, names | {cls.__name__: cls})
        self._items(cls.__bases__, scope)
        self._annotations(cls, scope)
        libraries = [base for base in cls.__mro__[1:-1] if self.is_library(base)]
        declared = []
        for name, value in sorted(held.items()):
            if name in _CALLED:
                declared.append((name, value))
            elif name in _NOISE or (name[:1] == "_" and hasattr(type(value), "__get__")):
                pass
            elif name == "__doc__":
                # That of a dataclass is made from its defaults.
                self._facts.append(None if str(value).startswith(f"{cls.__name__}(") else _words(value))
            elif name[:1] == name[-1:] == "_" or any(name in vars(base) for base in libraries):
                declared.append((name, value))
            elif name[:1] != "_" or isinstance(value, type) or _is_alias(value):
                self._facts.append(name)
                self._value(value, scope)
        for metaclass in type(cls).__mro__[:-2]:  # one in C, such as msgspec's, keeps what it knows out of `vars`
            kept = [name for name, each in vars(metaclass).items() if type(each) in (_Slot, _Property)]
            declared += [(name, getattr(cls, name, None)) for name in kept if name not in _NOISE]
        self._attributes(declared, scope)

    def _instance(self, thing: "Any", scope: Scope) -> None:
        cls = type(thing)
        self._read(cls, scope)
        attributes = dict(getattr(thing, "__dict__", None) or {})
        # If its state is in C, as a Decimal's is, its text says it. Its properties may make new objects without end.
        is_text = not hasattr(thing, "__dict__") and not hasattr(cls, "__slots__") and " at 0x" not in repr(thing)
        readable = (_Slot,) if is_text else (_Slot, _Property)
        self._facts.append(is_text and repr(thing))
        for base in cls.__mro__[:-1]:
            if base in _ATOMS:
                self._facts.append(vars(base)["__repr__"](thing))
            elif base in _CONTAINERS:
                self._items(thing, scope)
            else:
                slots = [name for name, each in vars(base).items() if type(each) in readable and name[:2] != "__"]
                attributes |= {name: getattr(thing, name, None) for name in slots}
        if cls.__module__.startswith((*_DECLARING, "dataclasses")):
            for name in _TYPES:
                self._type(getattr(thing, name, None), _scope_of(thing, scope.inner) if name[0] == "_" else scope)
        if hasattr(cls, "__is_annotated_types_grouped_metadata__"):  # its limits are what it yields, not what it holds
            self._items(list(thing), scope)
        found = [(name, value) for name, value in attributes.items() if name not in _NOISE]
        found = [(name, value) for name, value in found if value is not None or name == "default"]
        if cls.__module__.startswith("opfold."):
            self._items(dict(found), scope)  # whatever one of ours holds is a fact, even if it is named "default"
        else:
            self._attributes(found, scope)


def _is_alias(thing: object) -> bool:
    """Such as `list[int]`, `int | None` or a forward reference. Equal ones may or may not be one object."""
    if type(thing).__module__ not in ("typing", "types", "typing_extensions", "annotationlib", "collections.abc"):
        return False
    return hasattr(thing, "__args__") or hasattr(thing, "__origin__") or hasattr(thing, "__forward_arg__")


def _if_dict(annotations: object) -> "dict[str, Any]":
    """In a class of functions, such as Cython's, `__annotations__` is a descriptor for its instances."""
    return annotations if isinstance(annotations, dict) else {}


def _words(docstring: object) -> str | None:
    """Python 3.13 and later strip a docstring's indentation."""
    return " ".join(docstring.split()) if isinstance(docstring, str) else None


def _scope_of(owner: "Any", names: "Mapping[str, Any]") -> Scope:
    module = getattr(owner, "__globals__", None) or getattr(sys.modules.get(owner.__module__), "__dict__", {})
    if parameters := getattr(owner, "__type_params__", None):
        names = {**names, **{variable.__name__: variable for variable in parameters}}
    return Scope(module, names)


def _enclosing_names(cls: type) -> "dict[str, Any]":
    names: dict[str, Any] = {}
    owner: object = sys.modules.get(cls.__module__)
    for part in cls.__qualname__.split(".")[:-1]:
        owner = getattr(owner, part, None)
        names |= vars(owner) if isinstance(owner, type) else {}
    return names

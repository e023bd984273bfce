"""The generator: model in, Python source out.

Here are the tools that every emitter writes with: lines, names, literals and the module that
holds them. They know nothing of operations.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from opfold.compiler.model import Ref

# Every name that generated code imports from Opfold, by module. Changing one needs a new `program.FORMAT`.
IMPORTS = {
    "opfold.calls": "drive",
    "opfold.calls.credentials": "CredentialReader",
    "opfold.calls.execution": "Plan execute",
    "opfold.calls.paths": "paths_as_made paths_as_sent to_caller_path",
    "opfold.calls.questions": "Form",
    "opfold.calls.services": "Provider",
    "opfold.calls.settings": "SettingReader",
    "opfold.convert": "ABSENT",
    "opfold.convert.anything": "any_result from_any to_any",
    "opfold.convert.choices": "from_choice optional to_choice",
    "opfold.convert.containers": (
        "as_frozenset as_set custom custom_result dict_of fresh from_list from_object in_order key_text list_of "
        "renamed to_fields to_list to_object tuple_of validation_problems"
    ),
    "opfold.convert.content": "from_content",
    "opfold.convert.environment": "fallback_variable optional_variable required_variable switch",
    "opfold.convert.inputs": "Reading to_binary_input to_text_input",
    "opfold.convert.limits": "limited",
    "opfold.convert.problems": "BadArguments Invalid checked expected refuse_unknown too_deep unknown",
    "opfold.convert.scalars": (
        "from_bool from_float from_int from_none from_str to_bool to_float to_int to_none to_str"
    ),
    "opfold.convert.unions": "one_of",
    "opfold.convert.values": (
        "from_bytes from_date from_datetime from_decimal from_path from_time from_timedelta from_uuid to_bytes "
        "to_date to_datetime to_decimal to_path to_time to_timedelta to_uuid"
    ),
    "opfold.program": "Compiled reach",
}
_MODULE_OF = {name: module for module, names in IMPORTS.items() for name in names.split()}

# As `keyword.kwlist` has them, which would be one more import.
KEYWORDS = {
    *("False", "None", "True", "__debug__", "and", "as", "assert", "async", "await", "break", "class", "continue"),
    *("def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is"),
    *("lambda", "nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with", "yield"),
}
# The builtins and fixed names that emitters write. Locals that hold a field all start with LOCAL instead.
RESERVED = (
    *("bool", "dict", "float", "frozenset", "getattr", "int", "isinstance", "len", "list", "str", "tuple", "type"),
    *("RecursionError", "ValueError", "Any", "TYPE_CHECKING", "object", "COMMAND", "MANUAL"),
    "GUARD",
    *("arguments", "bad", "call", "context", "encode", "error", "given", "job", "link", "plan"),
    *("program", "references", "request", "result", "value"),
)
LOCAL = "arg_"


class Lines:
    """Indented lines. `with lines.block("if x"):` writes the header and indents what follows."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = ""

    def add(self, *lines: str) -> None:
        for line in lines:
            self.lines.append(line and self._indent + line)

    def block(self, header: str) -> "Lines":
        self.lines.append(f"{self._indent}{header}:")
        return self

    def __enter__(self) -> None:
        self._indent += "    "

    def __exit__(self, *_: object) -> None:
        self._indent = self._indent[:-4]


def is_plain_name(name: str) -> bool:
    """Whether a name means itself in source. Python normalises other identifiers, so `ﬁle` would become `file`."""
    return name.isascii() and name.isidentifier() and name not in KEYWORDS


def _identifier(text: str) -> str:
    if not (text.isascii() and text.isidentifier()):
        text = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in text)
    text = text.strip("_")[:60] or "unnamed"
    return "n" + text if text[0].isdigit() else text


class Identifiers:
    """Hands out the identifiers of one scope, each once."""

    def __init__(self, taken: "Iterable[str]" = ()) -> None:
        self._taken = set(taken)

    def take(self, stem: str) -> str:
        stem = _identifier(stem)
        name, count = stem, 1
        while name in self._taken or name in KEYWORDS:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name


def literal(value: object) -> str:
    """The only way that an author's text or number gets into source."""
    if isinstance(value, str):
        return str.__repr__(value)
    if value is None or type(value) in (int, bool):
        return repr(value)
    if type(value) is float:
        return repr(value) if value - value == 0 else f"float({repr(value)!r})"
    if type(value) is tuple:
        return sequence(map(literal, value))
    if type(value) is list:
        return "[" + ", ".join(map(literal, value)) + "]"
    if type(value) is dict:
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    raise TypeError(f"{type(value).__name__} has no literal form")


def sequence(expressions: "Iterable[str]") -> str:
    items = list(expressions)
    return f"({items[0]},)" if len(items) == 1 else "(" + ", ".join(items) + ")"


def keyword(name: str, expression: str) -> str:
    return f"{name}={expression}" if is_plain_name(name) else f"**{{{literal(name)}: {expression}}}"


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_plain_name(name) else f"getattr({owner}, {literal(name)})"


class Unit:
    """One generated module. Its code lies in the function `link`, so importing it imports none of the author's."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.stem = _identifier(title)
        self._names = Identifiers(RESERVED)
        self.imports: dict[str, tuple[str, str]] = {}  # by name: its module, and its name here
        self._bound: dict[object, str] = {}
        self.roots: dict[str, Ref] = {}  # what `link` must be given, or must import
        self.body = Lines()

    def name(self, stem: str) -> str:
        stem = _identifier(stem)
        return self._names.take("the_" + stem if (stem + "_").startswith(LOCAL) else stem)

    def use(self, name: str) -> str:
        """One of the names in `IMPORTS`."""
        if name not in self.imports:
            self.imports[name] = _MODULE_OF[name], self._names.take(name)
        return self.imports[name][1]

    def define(self, stem: str, expression: str) -> str:
        if expression not in self._bound:
            self._bound[expression] = self.name(stem)
            self.body.add(f"{self._bound[expression]} = {expression}")
        return self._bound[expression]

    def add(self, function: Lines) -> None:
        self.body.add(*([""] if self.body.lines[-1:] not in ([], [""]) else []), *function.lines, "")

    def refer(self, ref: "Ref") -> str:
        if ref.parent is not None:
            steps = ", ".join(map(literal, ref.steps))
            return self.define(ref.name, f"{self.use('reach')}({self.refer(ref.parent)}, {steps})")
        if id(ref.value) not in self._bound:
            self._bound[id(ref.value)] = name = self.name(ref.name)
            self.roots[name] = ref
        return self._bound[id(ref.value)]

    def link_function(self, bindings: "Sequence[str]" = ()) -> str:
        """`bindings` are the lines that get the imports and the roots, if those are not among the module's globals."""
        lines = [line and "    " + line for line in (*bindings, *([""] if bindings else ()), *self.body.lines)]
        return "\n".join(["def link(program: Any) -> Any:", *lines, ""])


def options(**values: object) -> str:
    """Keyword arguments, without those that are empty."""
    return "".join(f", {name}={literal(value)}" for name, value in values.items() if value)

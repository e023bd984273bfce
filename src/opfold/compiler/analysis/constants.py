"""Whether a default is written out in the source. One computed at import must not be frozen into written code."""

import ast
import enum
import inspect
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

_PURE = ("Decimal", "Path", "UUID", "date", "datetime", "time", "timedelta", "frozenset", "set", "Field", "field")
_PLAIN = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.UnaryOp, ast.BinOp, ast.keyword)


@lru_cache(maxsize=8)
def _tree(source: str) -> tuple[dict[str, list[ast.AST]], dict[str, ast.expr | None]]:
    """A module's functions and classes by name, and the value of each global that is bound only once."""
    module = ast.parse(source)
    definitions: dict[str, list[ast.AST]] = {}
    bindings: dict[str, int] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            definitions.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bindings[node.id] = bindings.get(node.id, 0) + 1
    return definitions, {name: value for name, value in _assignments(module).items() if bindings[name] == 1}


def _assignments(owner: ast.Module | ast.ClassDef) -> dict[str, ast.expr | None]:
    found: dict[str, ast.expr | None] = {}
    for node in owner.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
    return found


def _defaults(node: Any) -> dict[str, ast.expr | None]:
    if isinstance(node, ast.ClassDef):
        return _assignments(node)
    positional = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
    found = dict(zip(reversed(positional), reversed(node.args.defaults), strict=False))
    return found | {each.arg: value for each, value in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)}


def is_constant_default(owner: Any, name: str, default: object) -> bool:
    if isinstance(owner, type):
        owner = next((base for base in owner.__mro__ if name in getattr(base, "__annotations__", ())), owner)
        is_parameter = name not in getattr(owner, "__annotations__", ())
        owner = owner.__init__ if is_parameter and inspect.isfunction(owner.__init__) else owner
    owner = inspect.unwrap(owner)
    try:
        module = sys.modules[owner.__module__]
        definitions, constants = _tree(inspect.getsource(module))
        candidates = definitions[owner.__name__]
    except (AttributeError, KeyError, OSError, TypeError):
        return False

    def is_constant(node: ast.AST | None) -> bool:
        if isinstance(node, ast.Name):
            return is_constant(constants.get(node.id))
        if isinstance(node, ast.Attribute):
            return isinstance(getattr(module, ast.unparse(node.value), None), enum.EnumType)
        if isinstance(node, ast.Call):
            return ast.unparse(node.func).rpartition(".")[2] in _PURE and all(
                map(is_constant, node.args + node.keywords)
            )
        parts = ast.iter_child_nodes(node) if node else ()
        return isinstance(node, _PLAIN) and all(is_constant(part) for part in parts if isinstance(part, ast.expr))

    # Several definitions can share a name, so the default must be constant in each that has it.
    values = [defaults[name] for defaults in map(_defaults, candidates) if defaults.get(name) is not None]
    if not all(map(is_constant, values)):
        return False
    # The import may have changed a constant since, as by `KEYS.append(...)` or `from local_settings import *`.
    written = _SourceConstants(vars(module), constants, is_constant)
    return any(written.gives(node, default) for node in values if node)


class _SourceConstants(dict[str, Any]):
    """A module's constants as its source gives them."""

    def __init__(
        self, module: dict[str, Any], assigned: dict[str, ast.expr | None], is_constant: Callable[[ast.expr], bool]
    ) -> None:
        self._module = module
        self._assigned = assigned
        self._is_constant = is_constant

    def __missing__(self, name: str) -> Any:
        node = self._assigned.get(name)
        if node is None or not self._is_constant(node):
            raise KeyError(name)  # so the module's own is used, as for `Decimal`
        return self._evaluate(node)

    def _evaluate(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), "<default>", "eval"), self._module, self)

    def gives(self, node: ast.expr, default: object) -> bool:
        try:
            value = self._evaluate(node)
            declared = getattr(value, "default", getattr(value, "_default", value))  # by a record's `field(...)`
            return bool(value == default or declared == default)
        except Exception:
            return False

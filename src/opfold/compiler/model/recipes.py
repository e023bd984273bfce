"""Objects that the compiler makes for generated code."""

from collections.abc import Callable
from typing import Any

from opfold.compiler.model import Ref


class Made(Ref):
    """A value that a library's function made, so that written code can make it again."""

    def __init__(self, name: str, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__(function(*arguments), name)
        self.function = function
        self.arguments = arguments

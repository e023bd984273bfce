"""What analysis learned about the definitions: frozen operations, the type tree and diagnostics."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(frozen_default=True, eq_default=False)
class Frozen:
    """An immutable record, compared by identity. `dataclasses` would take longer to import than a command to run."""

    def __init__(self, *values: Any, **named: Any) -> None:
        self.__dict__.update(zip(type(self).__annotations__, values, strict=False), **named)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def but(self, **changes: Any) -> Self:
        return type(self)(**{**self.__dict__, **changes})


class Ref(Frozen):
    """An object of the author's that generated code uses: by its own name, or by `steps` from `parent`."""

    value: Any
    name: str
    parent: Ref | None = None
    steps: tuple[str | int, ...] = ()

    def child(self, value: Any, name: str, *steps: str | int) -> Ref:
        return Ref(value, name, self.parent or self, self.steps + steps)

"""Define an operation once; generated code serves it as a command, an MCP tool and a checked Python call."""

from opfold.definition import App
from opfold.runtime.errors import (
    Cancelled,
    Declined,
    DefinitionError,
    OperationError,
    TimedOut,
    Unavailable,
    UsageError,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.definition.markers import Argument, Env, Inject, Option
    from opfold.runtime.asking import Unconfirmed
    from opfold.runtime.content import Audio, Image, Message, Resource, ResourceLink
    from opfold.runtime.context import Call, Caller, Context
else:

    def __getattr__(name):
        if name in ("Call", "Caller", "Context"):
            from opfold.runtime import context as module
        elif name in ("Argument", "Env", "Inject", "Option"):
            from opfold.definition import markers as module
        elif name in ("Audio", "Image", "Message", "Resource", "ResourceLink"):
            from opfold.runtime import content as module
        elif name == "Unconfirmed":
            from opfold.runtime import asking as module
        else:
            raise AttributeError(f"module 'opfold' has no attribute {name!r}")
        return getattr(module, name)


__version__ = "0.1.0"

__all__ = [
    "App",
    "Argument",
    "Audio",
    "Call",
    "Caller",
    "Cancelled",
    "Context",
    "Declined",
    "DefinitionError",
    "Env",
    "Image",
    "Inject",
    "Message",
    "OperationError",
    "Option",
    "Resource",
    "ResourceLink",
    "TimedOut",
    "Unavailable",
    "Unconfirmed",
    "UsageError",
]

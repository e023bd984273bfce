"""Define an operation once; generated code serves it as a command, an MCP tool and a checked Python call."""

import sys

from opfold.errors import (
    Cancelled,
    Declined,
    DefinitionError,
    OperationError,
    ProtocolError,
    TimedOut,
    Unavailable,
    UsageError,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.app import App
    from opfold.calls.context import Call, Caller, ClientInfo, Context
    from opfold.calls.questions import Unconfirmed
    from opfold.convert.content import Audio, Image, Message, Resource, ResourceLink
    from opfold.definition.markers import Argument, Env, Inject, Option
    from opfold.definition.supplied import Credential, Setting
else:

    def __getattr__(name):
        if name == "App":  # written code shows help without it
            import opfold.app as module

            if "serve" in sys.argv:
                module.expect_server()
        elif name in ("Call", "Caller", "ClientInfo", "Context"):
            from opfold.calls import context as module
        elif name in ("Argument", "Env", "Inject", "Option"):
            from opfold.definition import markers as module
        elif name in ("Credential", "Setting"):
            from opfold.definition import supplied as module
        elif name in ("Audio", "Image", "Message", "Resource", "ResourceLink"):
            from opfold.convert import content as module
        elif name == "Unconfirmed":
            from opfold.calls import questions as module
        else:
            raise AttributeError(f"module 'opfold' has no attribute {name!r}")
        return globals().setdefault(name, getattr(module, name))


__version__ = "0.1.0"

__all__ = [
    "App",
    "Argument",
    "Audio",
    "Call",
    "Caller",
    "Cancelled",
    "ClientInfo",
    "Context",
    "Credential",
    "Declined",
    "DefinitionError",
    "Env",
    "Image",
    "Inject",
    "Message",
    "OperationError",
    "Option",
    "ProtocolError",
    "Resource",
    "ResourceLink",
    "Setting",
    "TimedOut",
    "Unavailable",
    "Unconfirmed",
    "UsageError",
]

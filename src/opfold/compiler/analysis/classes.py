"""An operation that is a class with an `execute` method."""

from opfold.calls.context import Context
from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.records import kind_of, record
from opfold.compiler.analysis.signature import peel, read_method
from opfold.compiler.model import Record
from opfold.convert import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler.analysis.operation import OperationReader
    from opfold.compiler.analysis.signature import Signature
    from opfold.compiler.model import Ref


def read_class(reader: "OperationReader", cls: "Ref") -> "tuple[Signature, Record, Record | None]":
    """The signature of `execute`, its request, and the constructor."""
    fix = "Give it `def execute(self, request: Request, context: Context)`, where Request is a record type."
    if not callable(getattr(cls.value, "execute", None)):
        raise Mistake("malformed-class", "has no execute method", fix)
    signature = read_method(cls, "execute", reader.entry.definition.locals)
    parameters = signature.parameters
    if len(parameters) not in (1, 2) or any(each.kind not in ("either", "positional_only") for each in parameters):
        raise Mistake("malformed-class", "execute must take a request and, if it likes, the context", fix)
    if len(parameters) == 2 and peel(parameters[1].annotation, signature.scope)[0] not in (Context, ABSENT):
        raise Mistake("malformed-class", f"execute's parameter {parameters[1].name} is not a Context", fix)
    annotation = parameters[0].annotation
    bare, _, scope = peel(getattr(cls.value, "Request", None) if annotation is ABSENT else annotation, signature.scope)
    origin = getattr(bare, "__origin__", bare)
    handler = reader.attempt(lambda: reader.wiring().constructor(cls, reader.entry.definition))
    arguments = [reader.types.read(each, scope) for each in getattr(bare, "__args__", ())]
    is_record = isinstance(origin, type) and kind_of(origin) is not None
    request = reader.attempt(lambda: record(reader.types, origin, arguments, scope, "request")) if is_record else None
    if is_record and request is None:
        request = Record(cls.name, ())  # its mistakes are noted; go on to those of the result
    if not isinstance(request, Record):
        raise Mistake("malformed-class", f"execute's parameter {parameters[0].name} is not a record", fix)
    return signature, request, handler

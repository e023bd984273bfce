"""Records inside `Any` whose fields name a NewType or a TypedDict with a converter, which no value's class shows."""

from opfold.compiler.analysis import Mistake
from opfold.compiler.analysis.operation import types_for
from opfold.compiler.analysis.signature import AnnotationScope
from opfold.compiler.analysis.special_types import has_instances, registered
from opfold.compiler.codegen import Unit
from opfold.compiler.codegen.converters import Converters
from opfold.compiler.model import Custom, walk
from opfold.convert.problems import invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from opfold.compiler.analysis.registry import Entry


def encoder_unit(entry: "Entry", cls: type) -> Unit | None:
    """A module whose `link` gives the record's converter, as if it were declared. None if it names no such type."""
    types, scope = types_for(entry.apps, is_result=True), AnnotationScope({}, entry.definition.locals, {})
    dumps = {named: each.options["dump"] for named, each in types.converters.items() if not has_instances(named)}
    try:
        record = types.read(cls, scope)
        converted = registered(types, record, scope)
    except Mistake as mistake:
        annotations = str([getattr(base, "__annotations__", None) for base in cls.__mro__])
        if any(getattr(named, "__name__", str(named)) in annotations for named in dumps):  # it must not leave unmasked
            raise invalid(f"a converter cannot be applied to {cls.__name__}: {mistake.cause}") from None
        return None
    used = [each.convert.value for each in walk(record) if isinstance(each, Custom) and each.convert]
    if not any(dump in used for dump in dumps.values()):
        return None
    unit = Unit(entry.id)
    name = Converters(unit, "from", converted).of(record)
    unit.body.add(f"return {name}")
    return unit

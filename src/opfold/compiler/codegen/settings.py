"""Source and tables for settings and credentials."""

from __future__ import annotations

from opfold.compiler.codegen import Unit, literal, options, sequence
from opfold.compiler.codegen.converters import Converters
from opfold.compiler.model import ANY, Choice, Record, Scalar, walk
from opfold.compiler.tables import as_options, grammar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping, Sequence

    from opfold.compiler.model import Field
    from opfold.program.settings import CredentialFacts, SettingsTable


def reader(types: Converters, field: Field, record: Record | None) -> str:
    """Define what reads a setting or a credential for a call, and give its name. With no record, it has no default."""
    unit = types.unit
    arguments = types.variable_converter(field)
    if record is not None and not field.required:
        arguments += f", lambda: {types.default_of(record, field)}"
    if field.source == "credential":
        made = f"{unit.use('CredentialReader')}({literal(field.env)}, {literal(field.header)}, {arguments})"
    else:
        is_plain = all(isinstance(each, (Scalar, Choice)) and each is not ANY for each in walk(field.type))
        arguments += options(variable=field.env, is_plain=is_plain, is_secret=field.is_secret)
        made = f"{unit.use('SettingReader')}({literal(field.attribute)}, {literal(field.spellings[0])}, {arguments})"
    return unit.define(f"{field.attribute}_reader", made)


def readers_unit(settings: Mapping[str, Sequence[Field]]) -> Unit:
    """A module whose `link` gives each setting's readers, to check a value with before any call needs it."""
    unit = Unit("settings")
    types = Converters(unit, "to")
    entries = [
        f"{literal(name)}: {sequence(dict.fromkeys(reader(types, field, None) for field in fields))}"
        for name, fields in settings.items()
    ]
    unit.body.add("return {" + ", ".join(entries) + "}")
    return unit


def table(
    settings: Mapping[str, Sequence[Field]], credentials: Iterable[Field], needed: Collection[str]
) -> SettingsTable:
    from opfold.compiler.codegen.paths import path_places

    firsts = {name: fields[0] for name, fields in settings.items()}
    flags = grammar(as_options(firsts.values()))
    named: dict[str, CredentialFacts] = {}
    for field in credentials:
        facts = named.setdefault(str(field.env), {"headers": [], "parameters": []})
        facts["headers"] = sorted({*facts["headers"], str(field.header)})
        facts["parameters"] = sorted({*facts["parameters"], field.attribute})
    return {
        "grammar": flags,
        "settings": {
            name: {"variable": field.env, "paths": path_places(field.type), "is_needed": name in needed}
            for name, field in firsts.items()
        },
        "credentials": named,
    }

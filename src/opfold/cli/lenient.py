"""Reading a line that is wrong or unfinished."""

from opfold.cli.parser import TokenParser, roles_in
from opfold.cli.routing import Router
from opfold.errors import DefinitionError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from opfold.cli.parser import Arguments, Builtins
    from opfold.cli.routing import Command
    from opfold.program import Program
    from opfold.program.commands import Role


class LenientParser(TokenParser):
    """Passes over each mistake, and reads on."""

    def read_flags(self, token: str, unread: list[str], arguments: "Arguments", builtins: "Builtins") -> None:
        try:
            super().read_flags(token, unread, arguments, builtins)
        except UsageError:
            pass

    def share_out(self, words: list[str], arguments: "Arguments") -> None:
        try:
            super().share_out(words, arguments)
        except UsageError:
            pass


def roles_named(program: "Program", argv: "Sequence[str]", command: "Command | None") -> "set[Role]":
    """The built-in flags in a line. The command's own flags and the words that it passes on are none of them."""
    try:
        flags = program.about["flags"]
    except DefinitionError:  # the app is too broken to say what its flags are
        return set()
    if command is None or command.loaded_parser is None:  # its definition may be what is wrong
        return roles_in(argv, flags)
    _, leading, rest = Router(program).find(argv)
    try:
        given = LenientParser(command.grammar, flags, program.settings).parse(rest)[1]
    except DefinitionError:  # the settings are what is wrong
        return roles_in(argv, flags)
    return roles_in(leading, flags) | {role for role in flags.values() if role in given}

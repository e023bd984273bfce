"""Which command a line names, and which of the line's tokens are the app's and not that command's."""

from opfold.cli.parser import TokenParser, UnknownOption, canonical, fold_word
from opfold.errors import DefinitionError, UsageError
from opfold.process import GcPaused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping, Sequence
    from typing import Any

    from opfold.cli.handover import Handover
    from opfold.program import Compiled, Program
    from opfold.program.commands import Grammar, Manual, Role

    Load = Callable[[Callable[[], Any], Sequence[str]], Any]
    # The command, if any; the app's flags before and among its words; and the tokens after them.
    Found = tuple["Command | None", Sequence[str], Sequence[str]]

MOST_WORDS = 32  # in a command
SWITCHES: "tuple[Role, ...]" = ("help", "json", "jsonl", "yes")  # built-in flags that may stand among a command's words
JSON_ROLES: "frozenset[Role]" = frozenset(("json", "jsonl"))

_NO_COMMAND = ("--version", "__complete")  # as the first token
_NO_ARGUMENTS: "Grammar" = {
    "positionals": [],
    "variadic": None,
    "takes_remainder": False,
    "options": {},
    "groups": {},
    "records": [],
    "names": {},
    "inputs": [],
    "secrets": [],
}


def _flag_in(token: str) -> str:
    """The first flag in `--name=value` or `-n3`."""
    return canonical(token.partition("=")[0]) if token[:2] == "--" else token[:2]


class Command:
    """An operation under one of its names. Its grammar and its code are loaded only when they are needed."""

    def __init__(self, program: "Program", id: str, words: "Sequence[str]", path: "Sequence[str]") -> None:
        self.program = program
        self.id = id
        self.words = words
        self.path = path  # the words that led here: fewer than `words` for a default command
        self.operation: Compiled | None = None
        self.expects_help = False
        self.loaded_parser: TokenParser | None = None
        # Known once the parser is loaded
        self.options: Collection[str] = ()
        self.takes_words = False
        self.reads_config = False
        self.needs_own_terminal = False  # even for a line with no built-in flag

    def load_parser(self) -> TokenParser:
        with GcPaused():
            grammar = self.program.command(self.id, self.expects_help)
        about = self.program.about
        self.loaded_parser = TokenParser(grammar, about["flags"], self.program.settings)
        self.options = self.loaded_parser.options.keys() - (() if self.words else _NO_COMMAND)
        # No command lies below one with positionals, but for the built-ins of an app that is one command.
        self.takes_words = bool(self.words and grammar["positionals"])
        self.reads_config = about["config"]
        self.needs_own_terminal = bool(self.loaded_parser.hides_builtins or grammar["inputs"] or self.reads_config)
        return self.loaded_parser

    @property
    def parser(self) -> TokenParser:
        return self.loaded_parser or self.load_parser()

    @property
    def grammar(self) -> "Grammar":
        return self.parser.grammar

    def manual(self) -> "Manual":
        return self.program.manual(self.id)

    def owns(self, token: str) -> bool:
        """Whether one of its options has taken the place of this flag of the app's."""
        return _flag_in(token) in self.parser.options


def _words_at(argv: "Sequence[str]", places: "Sequence[int]") -> list[str]:
    tokens = [argv[place] for place in places]
    # An empty word, or one with a space, must not join its neighbours into the name of a command.
    return [fold_word(token) if token and " " not in token else f'"{token}"' for token in tokens]


class _Node:
    """A place in the tree of words: a group, a command, or both."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.children: dict[str, _Node] = {}
        self.command: Command | None = None
        self.default: Command | None = None
        self.is_last = False  # it is known that no command lies below


class Router:
    """A tree of the app's command words. It grows along the lines that it is given, so lazy includes stay lazy.

    The app's flags may stand before a command: `_app_flag_width` finds them, and `app_parser` reads them.
    `load(step, argv)` takes each step that may import the author's modules.
    """

    app_parser: TokenParser

    def __init__(self, program: "Program", load: "Load" = lambda step, argv: step()) -> None:
        self._program = program
        self._load = load
        self._generation = -1
        self._root = _Node()

    def find(self, argv: "Sequence[str]") -> "Found":
        if self._generation != self._program.generation:
            self._start_over()
        node = self._root
        for token in argv:
            if token in node.children:
                node = node.children[token]
            elif (command := node.command) is not None and (
                command.takes_words
                or token in command.options
                or (token[:1] == "-" and node.is_last and not self._is_switch(token))
            ):
                return command, (), argv[node.depth :]  # no further word of a name can follow
            else:
                return self._search(argv)
        return self._search(argv) if node.command is None else (node.command, (), ())

    def leading_words(self, argv: "Sequence[str]") -> list[str]:
        """The words that could be part of a command, folded."""
        return _words_at(argv, self._places(argv)[:-1])

    def split(self, argv: "Sequence[str]") -> tuple[list[str], list[str]]:
        """For a line that names no command: the app's flags among its leading words, and what follows those."""
        places = self._places(argv)
        return [token for place, token in enumerate(argv[: places[-1]]) if place not in places], [*argv[places[-1] :]]

    def asks_for_version(self, argv: "Sequence[str]") -> bool:
        """Whether `--version` comes after nothing but the app's flags."""
        return "--version" in argv and self._places(argv) == [argv.index("--version")]

    def is_open(self, argv: "Sequence[str]") -> bool:
        """Whether one more word could still be part of a command."""
        return self._places(argv)[-1] == len(argv)

    def handover(self, argv: "Sequence[str]") -> "Handover | None":
        """The line as included Click and Typer apps see it, if it may concern any."""
        if self._is_about_app(argv):
            return None
        words = self.leading_words(argv)
        if not self._load(lambda: self._program.click_apps(words), argv):
            return None
        from opfold.cli.handover import Handover

        return Handover(self._program, argv, self._places)

    def _is_about_app(self, argv: "Sequence[str]") -> bool:
        """Whether the line asks for the version or for completions, whatever commands there are."""
        return (bool(argv) and argv[0] in _NO_COMMAND) or self.asks_for_version(argv)

    def _look_up(self, words: "Sequence[str]", argv: "Sequence[str]") -> "Mapping[str, str]":
        commands: Mapping[str, str] = self._load(lambda: self._program.commands(words), argv)
        return commands

    def _start_over(self) -> None:
        generation = self._program.generation
        self.app_parser = TokenParser(_NO_ARGUMENTS, self._program.about["flags"], self._program.settings)
        self._root = _Node()
        self._generation = generation

    def _is_switch(self, token: str) -> bool:
        return self.app_parser.flags.get(canonical(token)) in SWITCHES

    def _app_flag_width(self, argv: "Sequence[str]", place: int, word_places: "Sequence[int]") -> int:
        """How many tokens make up the app's flag at this place, its value included. 0 if there is none."""
        token, flags = argv[place], self.app_parser.flags
        if self._is_switch(token):
            return 1
        if token in ("-", "--", "--version") or flags.get(_flag_in(token), "config") != "config":
            return 0
        if self._is_left_to_command(token, _words_at(argv, word_places), argv):
            return 0
        unread = [*argv[:place:-1]]
        try:
            self.app_parser.read_flags(token, unread, {}, {})
        except UnknownOption:
            return 0
        except UsageError:
            pass  # it is reported when the flags are parsed
        return len(argv) - place - len(unread)

    def _is_left_to_command(self, token: str, words: list[str], argv: "Sequence[str]") -> bool:
        """Whether a flag after these words need not be looked up among the settings, which may import lazy includes."""
        name = " ".join(words)
        if words:
            commands, start = self._look_up(words, argv), name + " "
            if not any(each.startswith(start) for each in commands):
                if name in commands:
                    self._node(words).is_last = True
                return True  # no further word can be part of a name
            if name in commands and self._command(words, commands[name]).owns(token):
                return True
        default_name = self._program.about["defaults"].get(name)
        if default_name is None or _flag_in(token) in self.app_parser.flags:
            return False
        default = self._default(words, default_name, argv)
        if default is None or not default.owns(token):
            return False
        imported = self._program.settings()
        return imported is None or _flag_in(token) not in imported["grammar"]["options"]

    def _places(self, argv: "Sequence[str]") -> list[int]:
        """Where each leading word stands among the app's flags, and last where those words and flags end."""
        places: list[int] = []
        place = 0
        while place < len(argv):
            if argv[place][:1] != "-" and len(places) < MOST_WORDS:
                places.append(place)
                place += 1
            elif width := self._app_flag_width(argv, place, places):
                place += width
            else:
                break
        return [*places, min(place, len(argv))]

    def _search(self, argv: "Sequence[str]") -> "Found":
        """The longest command that the line starts with, or else the default command of the deepest group."""
        if self._is_about_app(argv):
            return None, (), argv
        places = self._places(argv)
        words = _words_at(argv, places[:-1])
        starts = [0, *(place + 1 for place in places[:-1])]  # of the tokens after each count of words
        names = [" ".join(words[:count]) for count in range(len(starts))]
        # To look up no words is to import every lazy include.
        commands = self._look_up(words, argv) if words or "" not in self._program.about["defaults"] else {}
        named = [count for count, name in enumerate(names) if name in commands]
        command = None
        for count in named:
            flags = argv[starts[count] : places[count]]
            if flags or count == named[-1]:
                command = self._command(words[:count], commands[names[count]])
                command.expects_help = "--help" in flags
                if any(map(command.owns, flags)):
                    break  # what follows its own option is no longer part of a name
        else:
            defaults = self._program.about["defaults"]
            groups = [count for count in range(named[-1] + 1 if named else 0, len(names)) if names[count] in defaults]
            if groups and not self._goes_deeper(words, groups[-1], argv):
                default = self._default(words[: groups[-1]], defaults[names[groups[-1]]], argv)
                is_wanted = default is not None and not self._asks_for_group_help(argv[: places[groups[-1]]], default)
                command = default if is_wanted else None
        if command is None or self._gives_way(command, words, argv):
            return None, (), argv
        start = starts[len(command.path)]
        return command, [token for place, token in enumerate(argv[:start]) if place not in places], argv[start:]

    def _gives_way(self, command: Command, words: "Sequence[str]", argv: "Sequence[str]") -> bool:
        """Whether the line names a longer command of a Click or Typer app. To ask is to import it."""
        if command.words and command.path == command.words:
            has_more = len(words) > len(command.words) and not command.grammar["positionals"]
        else:  # a default command, whose place a group's options may hide
            has_more = sum(token[:1] != "-" for token in argv) > len(command.path)
        handover = self.handover(argv) if has_more else None
        return handover is not None and handover.names_more_than(len(command.path))

    def _goes_deeper(self, words: "Sequence[str]", count: int, argv: "Sequence[str]") -> bool:
        """Whether the word after that many names a group."""
        start = " ".join(words[: count + 1]) + " "
        return count < len(words) and any(name.startswith(start) for name in self._look_up(words[: count + 1], argv))

    def _asks_for_group_help(self, tokens: "Sequence[str]", default: Command) -> bool:
        """A default command may take `-h` for itself, but the long flag must remain a way to the list of commands."""
        flags = self.app_parser.flags
        return any(
            flags.get(canonical(each)) == "help" and (len(each) > 2 or not default.owns(each)) for each in tokens
        )

    def _node(self, words: "Sequence[str]") -> _Node:
        node = self._root
        for word in words:
            node = node.children.get(word) or node.children.setdefault(word, _Node(node.depth + 1))
        return node

    def _command(self, words: "Sequence[str]", id: str) -> Command:
        node = self._node(words)
        node.command = node.command or Command(self._program, id, words, words)
        return node.command

    def _default(self, group: "Sequence[str]", name: str, argv: "Sequence[str]") -> Command | None:
        """None if it is left to a Click or Typer app."""
        node, words = self._node(group), name.split()
        if node.default is None:
            if (id := self._look_up(words, argv).get(name)) is None:
                if self._program.click_apps(words):
                    return None
                raise DefinitionError([f"App(default=...) names {name!r}, which is not a command."])
            node.default = Command(self._program, id, words, group)
        return node.default


class Route:
    """Where one line leads, for those who will not run it. `id` is None if it names no command."""

    def __init__(self, program: "Program", argv: "Sequence[str]") -> None:
        self.router = router = Router(program)
        self.command, self.leading, self.rest = router.find(argv)
        self.id = None if self.command is None else self.command.id
        self.words = router.leading_words(argv)
        self.is_open = router.is_open(argv)

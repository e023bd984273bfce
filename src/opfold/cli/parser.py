"""The one parser of a command's tokens, for running and for completion."""

from opfold.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal

    from opfold.program.commands import Flags, Grammar, Role, Slot
    from opfold.program.settings import Enough, SettingsTable

    Arguments = dict[str, Any]  # as MCP would send them, but with text for each scalar
    # The built-in flags that were given, each with its value or "". Under "settings" are those, as `Arguments`.
    Builtins = dict[Role | Literal["settings"], Any]
    Settings = Callable[[Enough], SettingsTable | None]  # `Program.settings`
    Path = Sequence[str]  # the keys of the records that a slot lies in

_WORDLESS = ("switch", "count")
FILE_ROLES: "tuple[Role, ...]" = ("json-args", "config")  # the built-in flags that take a value


class UnknownOption(UsageError):
    def __init__(self, flag: str, token: str) -> None:
        super().__init__("There is no such option.")
        self.flag = flag
        self.token = token  # all of it, for a flag in a cluster


class SurplusWord(UsageError):
    def __init__(self, word: str) -> None:
        super().__init__("There is one argument too many.")
        self.word = word


def fold_word(word: str) -> str:
    """Commands and long options ignore case, and `_` is `-` in them."""
    return word.lower().replace("_", "-")


def canonical(flag: str) -> str:
    """A flag as the tables spell it. A short one keeps its case."""
    return fold_word(flag) if flag[:2] == "--" else flag


def roles_in(tokens: "Sequence[str]", flags: "Flags") -> "set[Role]":
    """The built-in flags that a line names, for when it has not been parsed, or cannot be."""
    options = tokens[: tokens.index("--")] if "--" in tokens else tokens
    return {flags[flag] for flag in map(canonical, map(str, options)) if flag in flags}


def width_of(slot: "Slot") -> int:
    """How many words make one value, or one item of a list."""
    return slot["width"] if slot["action"] == "list" or slot["action"] == "several" else 1


class TokenParser:
    """Reads the tokens after a command's name. It keeps nothing from one line to the next.

    The tokens still to be read are a stack, `unread`, with the next one last.
    """

    def __init__(self, grammar: "Grammar", flags: "Flags", settings: "Settings | None" = None) -> None:
        self.grammar = grammar
        self.settings = settings
        # `--json` stays built in, though it is also the negation of `--no-json`.
        self.options = {
            flag: slot for flag, slot in grammar["options"].items() if flag not in flags or slot.get("sets", True)
        }
        self.flags = {flag: role for flag, role in flags.items() if flag not in self.options}  # the others give way
        self.hides_builtins = len(self.flags) < len(flags)
        self._plain_keys = {flag: slot["key"] for flag, slot in self.options.items() if slot["action"] == "value"}
        self._leading: list[str] = []  # the keys of the first positionals, which take one word each
        for slot in grammar["positionals"]:
            if slot["action"] != "value":
                break
            self._leading.append(slot["key"])
        self._takes_remainder = grammar["takes_remainder"]
        self._leading_count = len(self._leading)

    def parse(self, tokens: "Sequence[str]", earlier: "Builtins | None" = None) -> "tuple[Arguments, Builtins]":
        """Raises UsageError. Whether the values are good is for the operation's converter to say."""
        unread = [*tokens]
        unread.reverse()
        arguments: Arguments = {}
        builtins: Builtins = earlier or {}
        filled = 0
        later: list[str] = []  # the other positionals' words, which can be shared out only once all are known
        takes_flags = True
        while unread:
            token = unread.pop()
            if token and token[0] == "-" and takes_flags:
                if self._takes_remainder and self._is_in_remainder(token, filled, later):
                    takes_flags = False
                elif token in self._plain_keys and unread and (value := unread[-1]) and value[0] != "-":
                    arguments[self._plain_keys[token]] = unread.pop()  # what `read_flags` would do, three calls sooner
                    continue
                elif token == "--":
                    takes_flags = False
                    continue
                elif token in self.options or not self._is_word(token):
                    self.read_flags(token, unread, arguments, builtins)
                    continue
            if filled < self._leading_count:
                arguments[self._leading[filled]] = token
                filled += 1
            else:
                later.append(token)
        if later:
            self.share_out(later, arguments)
        return arguments, builtins

    def _is_in_remainder(self, token: str, filled: int, later: list[str]) -> bool:
        """A wrapper's own flags come first. They end at its last positional before the remainder, if it has any."""
        if later or self._leading_count:
            return filled == self._leading_count
        return token not in ("-", "--") and not all(self._has(flag) for flag, _ in self._split(token))

    def _is_word(self, token: str) -> bool:
        """Whether a token that starts with `-` is a positional: `-`, a negative number, or text with a space."""
        is_number = token[1:2].isdigit() or (token[1:2] == "." and token[2:3].isdigit())
        return (token == "-" or is_number or " " in token.partition("=")[0]) and not self._is_known(token)

    def _is_known(self, token: str) -> bool:
        """Whether a token is one of this command's flags, or a cluster of nothing else. Any other can be a value."""
        name = token.partition("=")[0]
        if name[:2] == "--":
            return token == "--" or self._has(canonical(name))
        shorts = ["-" + letter for letter in name[1:]] if name[:1] == "-" else []
        return bool(shorts) and all(map(self._has, shorts))

    def _has(self, flag: str) -> bool:
        return flag in self.flags or self._find(flag) is not None or self._find_setting(flag) is not None

    def _find_setting(self, flag: str) -> "tuple[Path, Slot] | None":
        """Only a flag that nothing else owns is looked for, since that may read every definition of the app."""
        if self.settings is None or not (flag[:2] == "--" or flag[1:].isalpha()):
            return None

        def find(table: "SettingsTable") -> "tuple[Path, Slot] | None":
            return TokenParser(table["grammar"], {})._find(flag)

        table = self.settings(lambda table: find(table) is not None)
        return None if table is None else find(table)

    def _find(self, flag: str) -> "tuple[Path, Slot] | None":
        """The slot of an option, or of a record's field as in `--maker.name`."""
        if flag in self.options:
            return (), self.options[flag]
        if flag[:2] != "--" or flag in self.flags:
            return None
        found = self._find_field(flag[2:])
        if found is None and flag[:5] == "--no-" and (negated := self._find_field(flag[5:])):
            path, slot = negated
            if slot["action"] == "switch":
                return path, {"key": slot["key"], "action": "switch", "sets": False}
        return found

    def _find_field(self, dotted: str) -> "tuple[Path, Slot] | None":
        first, *steps = dotted.split(".")
        path = []
        slot: Slot | None = self.grammar["groups"].get(first)
        for step in steps:
            if slot is None or slot["action"] != "record":
                return None
            path.append(slot["key"])
            slot = self.grammar["records"][slot["record"]].get(step)
        return None if slot is None else (path, slot)

    def read_flags(self, token: str, unread: list[str], arguments: "Arguments", builtins: "Builtins") -> None:
        """Take one flag or a cluster of short ones, and the values that follow."""
        if token in self.options:
            self._read_option(token, (), self.options[token], None, unread, arguments)
            return
        for flag, attached in self._split(token):
            if (found := self._find(flag)) is not None:
                self._read_option(flag, *found, attached, unread, arguments)
            elif flag in self.flags:
                self._read_builtin(flag, attached, unread, builtins)
            elif (found := self._find_setting(flag)) is not None:
                self._read_option(flag, *found, attached, unread, builtins.setdefault("settings", {}))
            else:
                raise UnknownOption(flag, token.partition("=")[0])

    def _split(self, token: str) -> list[tuple[str, str | None]]:
        """Each flag in a token, with the value attached to it: `--count=3`, `-n3`, `-vn=3`."""
        if token[1] == "-":
            flag, equals, value = token.partition("=")
            return [(canonical(flag), value if equals else None)]
        found: list[tuple[str, str | None]] = []
        for end, letter in enumerate(token[1:], 2):
            flag, slot = "-" + letter, self.options.get("-" + letter)
            if slot is None and flag not in self.flags and (setting := self._find_setting(flag)) is not None:
                slot = setting[1]
            takes_value = self.flags.get(flag) in FILE_ROLES if slot is None else slot["action"] not in _WORDLESS
            if end < len(token) and (takes_value or token[end] == "="):
                return [*found, (flag, token[end:].removeprefix("="))]
            found.append((flag, None))
        return found

    def _take_value(self, flag: str, unread: list[str]) -> str:
        if not unread:
            raise UsageError(f"{flag} needs a value.")
        if unread[-1][:1] == "-" and self._is_known(unread[-1]):
            raise UsageError(f"{flag} needs a value.", f"For one that looks like a flag, write {flag}=VALUE.")
        return unread.pop()

    def _read_builtin(self, flag: str, attached: str | None, unread: list[str], builtins: "Builtins") -> None:
        role = self.flags[flag]
        if role not in FILE_ROLES:
            if attached is not None:
                raise UsageError(f"{flag} takes no value.")
            builtins[role] = ""
        elif role in builtins:
            raise UsageError(f"{flag} can be given only once.")
        else:
            builtins[role] = self._take_value(flag, unread) if attached is None else attached

    def _read_option(
        self, flag: str, path: "Path", slot: "Slot", attached: str | None, unread: list[str], arguments: "Arguments"
    ) -> None:
        if slot["action"] == "switch":
            if attached is not None and not slot["sets"]:
                raise UsageError(f"{flag} takes no value.")
            self.store(arguments, path, slot, flag, slot["sets"] if attached is None else attached)
            return
        if slot["action"] == "count":
            self.store(arguments, path, slot, flag, True if attached is None else attached)
            return
        first = self._take_value(flag, unread) if attached is None else attached
        if slot["action"] == "value" or width_of(slot) == 1:
            self.store(arguments, path, slot, flag, first)
            return
        import opfold.cli.values as values

        words = [first]
        wanted = values.words_wanted(arguments, path, slot, first)
        while len(words) < wanted and unread and not self._is_known(unread[-1]):
            words.append(unread.pop())
        self.store(arguments, path, slot, flag, words)

    def share_out(self, words: list[str], arguments: "Arguments") -> None:
        """Give the positionals after the leading ones their words."""
        slots = self.grammar["positionals"][self._leading_count :]
        start = 0
        for index, slot in enumerate(slots):
            if start == len(words):
                break
            spare = len(words) - start - (len(slots) - index)  # beyond one word for each positional from here on
            is_object = words[start].lstrip()[:1] == "{"
            if slot["action"] == "record" and slot["key"] in arguments and (spare < 0 or not is_object):
                continue  # it was given field by field
            is_variadic = slot["key"] == self.grammar["variadic"]
            if is_variadic and (slot["action"] != "several" or slot["width"] == 1):
                start = self._fill(slot, words, start, start + 1 + max(spare, 0), arguments, repeats=True)
            else:
                start = self._fill(slot, words, start, len(words), arguments, repeats=False)
        if start < len(words):
            raise SurplusWord(words[start])

    def _fill(self, slot: "Slot", words: list[str], start: int, end: int, arguments: "Arguments", repeats: bool) -> int:
        """Give a positional one value from `words[start:end]`, or all if it `repeats`. Returns the next start."""
        import opfold.cli.values as values

        is_tuple = width_of(slot) > 1
        while start < end:
            count = min(values.words_wanted(arguments, (), slot, words[start]), end - start) if is_tuple else 1
            self.store(arguments, (), slot, slot["key"], words[start : start + count] if is_tuple else words[start])
            start += count
            if not repeats:
                break
        return start

    def store(
        self, arguments: "Arguments", path: "Path", slot: "Slot", name: str, given: str | bool | list[str]
    ) -> None:
        """Add a word, a switch's state or a tuple's words. `name` is the flag, or a positional's key."""
        if not path and (slot["action"] == "value" or slot["action"] == "switch"):
            arguments[slot["key"]] = given
            return
        import opfold.cli.values as values

        is_secret = (path[0] if path else slot["key"]) in self.grammar["secrets"]
        values.add(arguments, path, slot, given, name, is_secret)

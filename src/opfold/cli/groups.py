"""What happens when the words name no command: the version, completion, a group's help, or a suggestion."""

from __future__ import annotations

import sys

from opfold.runtime.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from opfold.cli import CommandLine


def below(summaries: Mapping[str, str], words: Sequence[str]) -> dict[str, str]:
    """The entries inside a group, by the rest of their command."""
    start = "".join(word + " " for word in words)
    return {name[len(start) :]: text for name, text in summaries.items() if name.startswith(start) and name}


def answer_without_command(line: CommandLine, argv: Sequence[str], words: list[str]) -> int:
    program = line.program
    about = program.about
    if list(argv[:1]) == ["__complete"]:
        from opfold.cli.completion import complete

        return complete(program, argv[1:])
    if list(argv[:1]) == ["--version"]:
        print(about["name"], about["version"])
        return 0
    group: list[str] = []
    for word in words:
        if not below(program.commands([*group, word]), [*group, word]):
            from opfold.runtime.wording import nearest, shorten

            known = below(program.summaries(group), group)
            match = nearest(word, {name.partition(" ")[0] for name in known}) or nearest(
                " ".join(words[len(group) :]), known
            )
            match = match or next((name for name in known if name.endswith(" " + word)), None)
            hint = f"Did you mean {' '.join([*group, match])}?" if match else help_hint(about, group)
            raise UsageError(f"There is no command {shorten(' '.join([*group, word]))!r}.", hint)
        group.append(word)
    roles = [about["flags"].get(token.lower(), token) for token in argv if token[:1] == "-"]
    unknown = [role for role in roles if role not in ("help", "json", "yes")]
    if unknown and "help" not in roles:
        from opfold.runtime.wording import shorten

        raise UsageError(f"Expected a command, got {shorten(unknown[0].partition('=')[0])}.", help_hint(about, group))
    if "json" in roles and "help" not in roles:
        raise UsageError("Expected a command.", help_hint(about, group))
    from opfold.cli.help import show_group

    show_group(program, group, sys.stdout if "help" in roles else sys.stderr)
    return 0 if "help" in roles else 2


def help_hint(about: Mapping[str, object], words: Sequence[str]) -> str | None:
    flags = [flag for flag, role in about["flags"].items() if role == "help"]  # type: ignore[attr-defined]
    return f"Try '{' '.join([str(about['name']), *words, flags[0]])}'." if flags else None

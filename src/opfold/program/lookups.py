"""What the surfaces look up in a program. Only type checkers import this."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from opfold.calls.questions import Form
    from opfold.calls.services import Provider
    from opfold.calls.settings import SettingReader
    from opfold.program.catalog import CatalogEntry
    from opfold.program.click_apps import ClickApp
    from opfold.program.commands import Grammar, Manual, Variable
    from opfold.program.settings import Enough, SettingsManual, SettingsTable
    from opfold.program.tables import About, Traits


class Lookups:
    @property
    @abstractmethod
    def about(self) -> About: ...

    @abstractmethod
    def commands(self, words: Sequence[str] = ()) -> Mapping[str, str]:
        """Operation ids by command ("math add"): at least the one that `words` start with, or else those below them."""

    @abstractmethod
    def summaries(self, words: Sequence[str] = ()) -> Mapping[str, str]:
        """The summary of each group, and of each command that help shows: at least of those below `words`."""

    @abstractmethod
    def click_apps(self, words: Sequence[str] = ()) -> Sequence[ClickApp]:
        """The included Click and Typer apps that `words` lead into, and those below them that `commands` has met."""

    @abstractmethod
    def command(self, id: str, for_help: bool = False) -> Grammar:
        """`for_help` says that `manual` is likely to follow, so that one analysis can serve both."""

    @abstractmethod
    def manual(self, id: str) -> Manual: ...

    @abstractmethod
    def find(self, kind: str, name: str) -> str | None:
        """The id behind an MCP "tool", "prompt", "resource" or "template"."""

    @abstractmethod
    def offers(self, kind: str) -> bool:
        """Whether there may be anything of that kind."""

    @abstractmethod
    def catalog(self, kind: str) -> list[CatalogEntry]:
        """The MCP listing of that kind."""

    @abstractmethod
    def traits(self) -> Mapping[str, Traits]:
        """Of every tool, by its name."""

    @abstractmethod
    def variables(self) -> list[Variable]:
        """The environment variables that MCP calls read."""

    @abstractmethod
    def settings(self, is_enough: Enough | None = None) -> SettingsTable | None:
        """The settings and credentials of all that has been imported, or None if there are none.

        With `is_enough`, the table holds only as much as it takes to satisfy that, but lazy includes are searched too.
        """

    @abstractmethod
    def settings_manual(self) -> SettingsManual: ...

    @abstractmethod
    def setting_readers(self, name: str) -> Sequence[SettingReader]:
        """To check a value with, for a setting that `settings` has given."""

    @abstractmethod
    def provider(self, id: str, cls: object) -> Provider:
        """The service `cls` as that operation sees it, for `context.service`."""

    @abstractmethod
    def form(self, id: str, annotation: object) -> Form:
        """The form for `context.ask`."""

    @abstractmethod
    def record_encoder(self, id: str, cls: type) -> Callable[[Any], Any] | None:
        """For a record inside an `Any` result, if a converter applies to one of its fields by its annotation alone."""

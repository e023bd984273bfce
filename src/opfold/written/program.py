"""The program in a written package. It answers from what was written only where that is what the app would answer.

Until the app is imported, the tables answer if nothing that its import reads has changed. From then on each answer is
checked against the live definitions, and after the first mismatch the app's own program gives them all.
"""

import os
import sys
from _thread import RLock

from opfold.calls.state import AppState
from opfold.errors import DefinitionError
from opfold.process import GcPaused
from opfold.program import BUILTIN, FORMAT, Compiled, Program, includes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import Any

    from opfold.app import App
    from opfold.calls.questions import Form
    from opfold.calls.services import Provider
    from opfold.calls.settings import SettingReader
    from opfold.definition.guard import Matcher
    from opfold.program.catalog import CatalogEntry
    from opfold.program.click_apps import ClickApp
    from opfold.program.commands import Grammar, Manual, Variable
    from opfold.program.freshness import WatchedFiles
    from opfold.program.settings import Enough, SettingsManual, SettingsTable
    from opfold.program.tables import About, Traits

_LISTS = {"tool": "tools", "prompt": "prompts", "resource": "resources", "template": "resources"}
_NO_INCLUDES = includes.Search(possible=lambda prefix: False)


class Written(Program):
    def __init__(self, index: "Any") -> None:
        """`index` is the package. Of another format, or of an app that could not be written, only `APP` is used."""
        super().__init__(AppState())
        self.package: str = index.__name__
        self._index = index
        self._has_code: bool = index.FORMAT == FORMAT and hasattr(index, "OUTLINES")
        self._lock = RLock()
        self._app: App | None = None
        self._matcher: Matcher | None = None  # set for as long as the imported app matches
        self._were_unset = False  # the variables that the import reads, before it could set any
        self._is_fresh: bool | None = None
        self._watched: WatchedFiles | None = None  # the sources, once a server lists from the tables again
        self._has_warned = False
        self._listed: set[str] = set()  # the kinds whose written catalog has been given out
        self._found: dict[tuple[str, str], str] = {}
        self._readers: Mapping[str, Sequence[SettingReader]] | None = None

    # Before the app is imported

    @property
    def is_imported(self) -> bool:
        return self._app is not None

    @property
    def written_commands(self) -> "Mapping[str, str]":
        """As they were, which need not be as they are."""
        return self._index.COMMANDS if self._has_code else {}

    @property
    def can_serve_from_tables(self) -> bool:
        """A server needs its options, its log and its traces from the start, so no guard could put them right later."""
        return not self._index.SETS_UP_SERVER

    @property
    def may_start_with_settings(self) -> bool:
        return self._has_code and (self._index.HAS_SETTINGS or self._index.ABOUT["config"])

    def is_help(self, words: "Sequence[str]", flag: str | None, id: str | None) -> bool:
        """Whether `words` and then `flag` surely show help. The words start with the command `id`, if with any."""
        about, command = self._index.ABOUT, " ".join(words)
        if flag is None:
            return not (words or id or about["defaults"])
        if about["flags"].get(flag) != "help":
            return False
        is_exact = id is not None and self._index.COMMANDS.get(command) == id and command not in about["defaults"]
        if about["defaults"] and not is_exact:  # a default command may take the words, or a short flag
            return not words and flag.startswith("--")
        grammar = None if id is None else self._module(id).COMMAND
        return grammar is None or (flag not in grammar["options"] and (is_exact or not grammar["takes_remainder"]))

    def check_tables(self) -> bool:
        """Whether all that the app's import reads is as it was."""
        import opfold.program.freshness as freshness

        inputs = self._index.INPUTS
        self._is_fresh = (
            inputs is not None
            and (self._were_unset if self.is_imported else self._are_unset())
            and freshness.is_machine_unchanged(inputs, self.package.rpartition(".")[2])
            and not self._has_changed_source()
        )
        return self._is_fresh

    def _are_unset(self) -> bool:
        inputs = self._index.INPUTS
        return inputs is not None and not any(name in os.environ for name in inputs["variables"])

    def _has_changed_source(self) -> bool:
        import opfold.program.freshness as freshness

        if getattr(sys, "frozen", False):
            return False
        file = freshness.changed_file(self._index.SOURCES) if self._watched is None else self._watched.changed()
        if file is not None:
            self._warn(f"{file} has changed")
        return file is not None

    def _warn(self, reason: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            start = f"opfold: {self.package} is out of date ({reason}), so this run generates in memory."
            folder = self._index.__path__[0]
            out = f'"{folder}"' if " " in folder else folder
            print(f"{start} Run `opfold generate {self._index.APP} --out {out}`.", file=sys.stderr)

    # The live app

    def prepare(self) -> None:
        with self._lock:
            if self._app is None:
                with GcPaused():
                    self._import_app()

    def _import_app(self) -> None:
        from opfold.definition.guard import Matcher
        from opfold.definition.locating import NotLocated, locate

        index = self._index
        if index.FORMAT != FORMAT:
            self._warn("it was written by another version of Opfold")
        self._were_unset = self._has_code and self._are_unset()
        try:
            app: Any = locate(index.APP)
        except NotLocated as error:
            raise DefinitionError([f"Cannot load {index.APP}: {error.cause}."]) from None
        self.app_state = self.app_state.hand_over(app._state)  # so that `app.invoke` shares services and threads
        self._matcher = Matcher(app, index.OWN, index.OUTLINES) if self._has_code else None
        self._app, self._is_fresh = app, None
        app._watchers.append(self._defined)
        app._written = self
        self._matches()

    def _live(self) -> Program:
        self.prepare()
        assert self._app is not None
        return self._app._load()

    def _defined(self, kind: str) -> None:
        """A definition was added after the app was imported."""
        assert self._app is not None
        matcher = self._matcher
        if matcher is not None and matcher.is_importing:
            matcher.is_right = False
            return
        self._matcher = None
        self.forget()
        if self._app._loaded is None:  # otherwise the app's own program tells them
            for name in includes.lists_changed_by(kind):
                self.app_state.notify(name)

    def forget(self) -> None:
        self._found.clear()
        super().forget()

    def _matches(self, ids: "Iterable[str]" = (), search: "includes.Search | None" = None) -> bool:
        """Import the app and the lazy includes that `search` needs to find one of `ids`. False if anything differs."""
        with self._lock:
            self.prepare()
            matcher = self._matcher
            if matcher is None:
                return False
            if search is not None:
                matcher.search(search, lambda: [self._module(id).GUARD for id in ids])
            if self._listed:
                matcher.check_listed(self._import("catalog").GUARDS)
            if not matcher.is_right:
                self._give_up()
            return matcher.is_right

    def _give_up(self) -> None:
        self._matcher = None
        self._has_changed_source()
        self.forget()
        for name in sorted({_LISTS[kind] for kind in self._listed}):
            self.app_state.notify(name)
        self._listed.clear()

    def _is_written(self, id: str) -> bool:
        """Whether the live operation is the one that was written. A built-in command needs no app."""
        is_known = self._has_code and id in self._index.MODULES
        if id.startswith(BUILTIN):
            return is_known and self._has_tables()
        with self._lock:
            if not self._matches([id] if is_known else [], includes.for_id(id)) or not is_known:
                return False
            assert self._matcher is not None
            self._matcher.check(self._module(id).GUARD)
            return self._matches()

    def _has_tables(self) -> bool:
        """Whether the tables of names are right. Those of a lazy include are checked when it is imported."""
        return self._matcher is not None or (self._app is None and (bool(self._is_fresh) or self._matches()))

    def _has_descriptions(self, search: "includes.Search") -> bool:
        """Whether help and catalogs are right. They show defaults, which no digest holds, so they must be fresh too."""
        if self._app is None and self._is_fresh:
            return True
        return self._matches(search=search) and (self.check_tables() if self._is_fresh is None else self._is_fresh)

    # The written files

    def _import(self, name: str) -> "Any":
        name = f"{self.package}.{name}"
        if name not in sys.modules:
            loader: Any = getattr(self._index.__spec__, "loader", None)
            if type(loader).__name__ != "SourceFileLoader":
                __import__(name)
            else:
                # We know the file. An import would first list the folder, at a cost that grows with the app.
                module = type(sys)(name)
                module.__file__ = f"{self._index.__path__[0]}{os.sep}{name.rpartition('.')[2]}.py"
                module.__loader__ = loader = type(loader)(name, module.__file__)
                module.__spec__ = type(self._index.__spec__)(name, loader, origin=module.__file__)
                exec(loader.get_code(name), vars(module))
                sys.modules[name] = module
        return sys.modules[name]

    def _module(self, id: str) -> "Any":
        return self._import(self._index.MODULES[id])

    # What the surfaces ask

    @property
    def about(self) -> "About":
        return self._index.ABOUT if self._has_tables() else self._live().about

    def _link(self, id: str) -> Compiled:
        with self._lock:
            if self._is_written(id) and self._can_link(id):
                compiled: Compiled = self._module(id).link(self)
                return compiled
        return self._live().compiled(id)

    def _can_link(self, id: str) -> bool:
        module = self._module(id)
        if not hasattr(module, "link"):
            return False
        return self._matcher is None or self._matcher.references(module.GUARD) is not None

    def references(self, id: str) -> "Mapping[str, Any]":
        """The author's objects that an operation's written code uses, by the names that it has for them."""
        assert self._matcher is not None
        return self._matcher.references(self._module(id).GUARD) or {}

    def commands(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        commands = self.written_commands
        ids = [commands[name] for name in includes.commands_in(words) if name in commands]
        if self._has_tables() and (self._app is None or self._matches(ids, includes.for_words(words))):
            return commands
        return self._live().commands(words)

    def click_apps(self, words: "Sequence[str]" = ()) -> "Sequence[ClickApp]":
        """Their commands are never written, since plug-ins and subclasses can change them from run to run."""
        if self._has_tables() and not any(includes.overlap(each, words) for each in self._index.CLICK_APPS):
            return ()
        if words:
            self._live().commands(words)  # which imports the lazy includes that they lead to
        return self._live().click_apps(words)

    def command(self, id: str, for_help: bool = False) -> "Grammar":
        is_written = self._has_tables() and (self._app is None or self._is_written(id))
        return self._module(id).COMMAND if is_written else self._live().command(id, for_help)

    def summaries(self, words: "Sequence[str]" = ()) -> "Mapping[str, str]":
        self.commands(words)  # which imports no more lazy includes than the app would
        is_written = self._has_descriptions(_NO_INCLUDES)
        return self._import("summaries").SUMMARIES if is_written else self._live().summaries(words)

    def manual(self, id: str) -> "Manual":
        is_written = self._has_descriptions(_NO_INCLUDES) and (self._app is None or self._is_written(id))
        return self._module(id).MANUAL if is_written else self._live().manual(id)

    def find(self, kind: str, name: str) -> str | None:
        if (found := self._found.get((kind, name))) is not None:
            return found
        with self._lock:
            id: str | None = self._import("names").MCP[kind].get(name) if self._matches() else None
            if self._matches([id] if id else [], includes.for_mcp_name(name)):
                if id is not None:
                    self._found[kind, name] = id
                return id
        return self._live().find(kind, name)

    def offers(self, kind: str) -> bool:
        if not self._has_tables():
            return self._live().offers(kind)
        may_have_more = self._matcher is not None and self._matcher.has_pending
        return bool(self._import("names").MCP[kind]) or (may_have_more and not self._has_descriptions(_NO_INCLUDES))

    def catalog(self, kind: str) -> "list[CatalogEntry]":
        with self._lock:
            if self._has_catalog():
                self._listed.add(kind)
                entries: list[CatalogEntry] = self._import("catalog").CATALOG[kind]
                return entries
        return self._live().catalog(kind)

    def traits(self) -> "Mapping[str, Traits]":
        return self._import("catalog").TRAITS if self._has_catalog() else self._live().traits()

    def variables(self) -> "list[Variable]":
        return self._import("catalog").VARIABLES if self._has_catalog() else self._live().variables()

    def _has_catalog(self) -> bool:
        with self._lock:
            if self._app is None and self._has_code and self.check_tables():  # again, as a server may have waited long
                if self._listed and self._watched is None:
                    from opfold.program.freshness import WatchedFiles

                    self._watched = WatchedFiles(self._index.SOURCES)
                return True
            if not self._has_descriptions(includes.Search()):
                return False
            assert self._matcher is not None
            self._matcher.check_listed(self._import("catalog").GUARDS)
            return self._matches()

    def settings(self, is_enough: "Enough | None" = None) -> "SettingsTable | None":
        if self._has_descriptions(_NO_INCLUDES):
            return self._import("settings").SETTINGS if self._index.HAS_SETTINGS else None
        return self._live().settings(is_enough)

    def settings_manual(self) -> "SettingsManual":
        if self._has_descriptions(_NO_INCLUDES):
            return self._import("settings").MANUAL if self._index.HAS_SETTINGS else {"all": [], "common": []}
        return self._live().settings_manual()

    def setting_readers(self, name: str) -> "Sequence[SettingReader]":
        if not self._has_descriptions(_NO_INCLUDES):
            return self._live().setting_readers(name)
        if self._readers is None:
            self._readers = self._import("settings").link(self)
        return self._readers.get(name) or self._live().setting_readers(name)

    def provider(self, id: str, cls: object) -> "Provider":
        return self._live().provider(id, cls)

    def record_encoder(self, id: str, cls: type) -> "Callable[[Any], Any] | None":
        return self._live().record_encoder(id, cls)

    def form(self, id: str, annotation: object) -> "Form":
        return self._live().form(id, annotation)

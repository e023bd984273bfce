"""Noting what an app reads while it is imported: environment variables, files, and sources that cannot be checked."""

import os
import sys
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass, field
from functools import wraps
from pathlib import PurePath
from stat import S_ISREG
from threading import get_ident
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from opfold.compiler.sources import is_authors

if TYPE_CHECKING:
    from opfold.program.freshness import Reading

# What these read for the app is the system's own, or the app's source, and no setting of the app.
_SYSTEM_READERS = {"ctypes", "inspect", "linecache", "mimetypes", "platform", "ssl", "subprocess", "sysconfig"}
_SYSTEM_READERS |= {"tempfile", "warnings", "zoneinfo"}
_METADATA_READERS = ("importlib.metadata", "importlib_metadata")
_PROXY_READERS = ("getproxies", "getproxies_environment")  # urllib's, which an HTTP client calls when it is made
# These can bring in any text of the builder's, such as a password from a key ring, and no run can check it.
_CHILD_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "_winapi.CreateProcess")
_OPAQUE_EVENTS = {
    **dict.fromkeys(_CHILD_EVENTS, "starts a child process"),
    **dict.fromkeys(("socket.connect", "socket.sendto"), "uses the network"),
    "winreg.OpenKey": "reads the registry",
}
# Functions in C that raise no event. They are not replaced, since a definition may hold one, as a default factory.
_UNCHECKABLE_CALLS = {"now", "today", "utcnow", "time", "time_ns", "localtime", "gmtime", "ctime", "strftime"}
_UNCHECKABLE_CALLS |= {"random", "getrandbits", "urandom", "getpid", "getuid", "geteuid", "getlogin", "getpwuid"}
_UNCHECKABLE_CALLS |= {"uname", "cpu_count", "sched_getaffinity", "isatty", "get_terminal_size"}
_CACHED_CALLS = ("uname", "gettempdir")  # in Python, and they ask the system only once
_FILE_READERS = ("read", "scan", "load")  # how a library's function starts that may open a file in native code
_OPTIONAL = {"ImportError", "ModuleNotFoundError", "find_spec"}


@dataclass
class Reads:
    variables: set[str] = field(default_factory=set)
    files: "set[tuple[Reading, str]]" = field(default_factory=set)  # each path as it was given
    imports: dict[str, bool] = field(default_factory=dict)  # each module asked for, and whether it may be missing
    sources: set[str] = field(default_factory=set)  # the files of the author's modules
    outside: set[str] = field(default_factory=set)  # those that were found only because the app added to `sys.path`
    asks_platform: bool = False
    lists_environment: bool = False
    versions: set[str] = field(default_factory=set)  # the packages whose version it asks `importlib.metadata` for
    lists_packages: bool = False  # asks it anything else
    home: set[str] = field(default_factory=set)  # the variables that it read to find the home folder
    asks_working_folder: bool = False
    is_uncheckable: bool = False  # uses the clock, chance or this machine
    opaque: str = ""  # how and where it reaches a source whose text may be the builder's own
    mentions_serve: bool = False  # may give its App options for the server


class Watcher:
    """Watches for the rest of the process, so it needs one of its own. Variables but HOME are unset when read."""

    def __init__(self, own: tuple[str, ...]) -> None:
        """`own` are the files and folders that are the author's even if they are installed."""
        self.reads = Reads()
        self._own = own
        self._inherited = set(os.environ)
        self._path = _import_folders()
        self._stat = os.stat
        self._thread = get_ident()
        self._place = ""  # the author's file and line that led to the latest read
        self._importing: FrameType | None = None  # the outermost module of the author's that is running

    def start(self) -> None:
        sys.addaudithook(self._audit)
        sys.meta_path.insert(0, self)
        environment = type(os.environ)
        self._before(environment, "__getitem__", lambda _, name: self._variable(os.fsdecode(name)))
        self._before(environment, "__setitem__", lambda _, name, value: self._inherited.discard(os.fsdecode(name)))
        self._before(environment, "__iter__", lambda _: self._listing())
        self._before(os, "getcwd", lambda: self._flag("asks_working_folder", "is_uncheckable"))
        for owner, names in ((os, ("stat", "access")), (os.path, ("exists", "lexists", "isfile", "isdir"))):
            for name in names:
                self._before(owner, name, lambda path=None, *_, **__: self._file("kind", path))

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """As an import finder, this only notes what the author's code asks for."""
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(("importlib", "_frozen_importlib")):
            frame = frame.f_back
        if is_authors(frame.f_code.co_filename, self._own):
            self.reads.imports[name] = not _OPTIONAL.isdisjoint(frame.f_code.co_names)

    def _before(self, owner: object, name: str, note: Callable[..., object]) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def watched(*arguments: Any, **keywords: Any) -> Any:
            note(*arguments, **keywords)
            return original(*arguments, **keywords)

        setattr(owner, name, watched)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if original in supported:
                supported.add(watched)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if not arguments[2] & (os.O_WRONLY | os.O_TRUNC):
                self._file("content", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._file("names", os.curdir if arguments[0] is None else arguments[0])
        elif event in _OPAQUE_EVENTS:
            self._opaque(_OPAQUE_EVENTS[event])
        elif event == "sqlite3.connect":
            self._database(os.fsdecode(arguments[0]))
        elif event.startswith("socket."):
            self.reads.is_uncheckable = True
        elif event == "exec" and isinstance(code := arguments[0], CodeType) and is_authors(code.co_filename, self._own):
            self._module(code)

    def _opaque(self, how: str) -> None:
        self.reads.is_uncheckable = True
        if self._is_for_the_app(ignored=_SYSTEM_READERS - {"subprocess", "ssl"}):
            self.reads.opaque = self.reads.opaque or how + self._place

    def _listing(self) -> None:
        if self._is_for_the_app():
            self.reads.lists_environment = True
            self.reads.opaque = self.reads.opaque or f"lists the whole environment{self._place}"

    def _database(self, name: str) -> None:
        """SQLite opens its file in native code. The newest rows may lie in its log, which is not noted."""
        self.reads.is_uncheckable = True
        if name.startswith("file:"):
            name = unquote(urlsplit(name).path)
        if name not in ("", ":memory:"):
            self._file("content", name)

    def _module(self, code: CodeType) -> None:
        reads, file = self.reads, os.path.normpath(code.co_filename)
        reads.mentions_serve |= _mentions(code, "serve")
        reads.asks_platform |= "platform" in code.co_names or "nt" in code.co_consts or "posix" in code.co_consts
        reads.sources.add(file)
        nearest = max((folder for folder in _import_folders() if file.startswith(folder)), key=len, default=None)
        if nearest is not None and nearest not in self._path and not file.startswith(self._own):
            reads.outside.add(file)
        sys.setprofile(self._profile)

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:
        """Sees each call while a module of the author's runs."""
        if event == "c_call":
            if function.__name__ in _UNCHECKABLE_CALLS and self._is_for_the_app(frame, {"logging"}):
                self.reads.is_uncheckable = True
            elif function.__name__ == "connect":
                self._connecting(function.__module__)
        elif event == "call":
            code = frame.f_code
            if self._importing is None and code.co_name == "<module>":
                self._importing = frame
            elif code.co_name in _CACHED_CALLS:
                self.reads.is_uncheckable |= self._is_for_the_app(frame, ())
            elif code.co_name in ("get_password", "get_credential"):  # keyring's, which may use ctypes
                self._opaque("reads the key ring")
            elif code.co_name == "connect":
                self._connecting(frame.f_globals.get("__name__"))
            elif code.co_name.startswith(_FILE_READERS) and "-packages" in code.co_filename:
                self._given_to_a_library(frame)
        elif event == "return" and frame is self._importing:
            self._importing = None
            sys.setprofile(None)

    def _connecting(self, module: object) -> None:
        """A database driver in native code raises no event. PEP 249 gives each driver a `paramstyle`."""
        top = str(module).partition(".")[0].lstrip("_")
        if top != "sqlite3" and "paramstyle" in getattr(sys.modules.get(top), "__dict__", ()):
            self._opaque("connects to a database")

    def _given_to_a_library(self, frame: FrameType) -> None:
        for value in frame.f_locals.values():
            if issubclass(type(value), str | PurePath):
                with suppress(OSError, ValueError):  # it is no path
                    if S_ISREG(self._stat(value).st_mode):
                        self._file("content", value)

    def _variable(self, name: str) -> None:
        if self._is_for_the_app():
            name = name.upper() if sys.platform == "win32" else name
            if name in ("HOME", "USERPROFILE"):
                self.reads.home.add(name)  # it stays set, since Windows has no other way to find that folder
                self.reads.is_uncheckable = True
                return
            self.reads.variables.add(name)
            if name in self._inherited and not self.reads.lists_environment:  # a listing must find each name again
                self._inherited.remove(name)
                os.environ.pop(name, None)

    def _file(self, reading: "Reading", path: object) -> None:
        if isinstance(path, str | bytes | os.PathLike) and self._is_for_the_app():
            self.reads.files.add((reading, os.fsdecode(path)))

    def _flag(self, *names: str) -> None:
        if self._is_for_the_app():
            for name in names:
                setattr(self.reads, name, True)

    def _is_for_the_app(self, start: FrameType | None = None, ignored: Container[str] = _SYSTEM_READERS) -> bool:
        """Whether the author's code led to this read, with no import of another module in between."""
        frame: FrameType | None = start or sys._getframe()
        called: FrameType | None = None  # by `frame`
        asks_metadata = False
        while frame is not None:
            module = str(frame.f_globals.get("__name__"))
            if is_authors(str(frame.f_globals.get("__file__") or ""), self._own):
                self._place = f" at {os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
                is_noted = called is not None and self._note_answer(called)
                return not (is_noted or asks_metadata)
            if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
                return False
            if module.partition(".")[0] in ignored:
                return False
            if called is not None and called.f_code.co_name in _PROXY_READERS and frame.f_code.co_name != "getproxies":
                return False
            # pydantic looks for its plug-ins this way, which changes no definition.
            asks_metadata |= module.startswith(_METADATA_READERS)
            called, frame = frame, frame.f_back
        return self._importing is not None and get_ident() != self._thread  # as in a pool that the import waits for

    def _note_answer(self, called: FrameType) -> bool:
        """Of some functions, what the author's code asks is noted in place of what they read to answer it."""
        module, function = str(called.f_globals.get("__name__")), called.f_code.co_name
        if (module, function) == ("platform", "system"):
            self.reads.asks_platform = True
        elif not module.startswith(_METADATA_READERS):
            return False
        elif function == "version" and "distribution_name" in called.f_locals:
            self.reads.versions.add(str(called.f_locals["distribution_name"]))
        else:
            self.reads.lists_packages = True
        return True


def _import_folders() -> tuple[str, ...]:
    return tuple(os.path.join(os.path.normpath(each), "") for each in sys.path)


def _mentions(code: CodeType, name: str) -> bool:
    """As an attribute or a keyword. The keywords of a call are a tuple among the constants."""
    return name in code.co_names or any(
        _mentions(each, name) if isinstance(each, CodeType) else type(each) is tuple and name in each
        for each in code.co_consts
    )

"""A command in a real pseudo-terminal, and what a person would be left looking at."""

import contextlib
import os
import re
import select
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from support import PATIENCE, environment

SAMPLE = (Path(__file__).parent / "sample.py").read_text("utf-8")

_SETTINGS = ("COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE")
# The first terminal that a new session opens becomes its controlling one, which makes Ctrl-C a signal.
# A `preexec_fn` could do that too, but only in a slow, full copy of the test process.
_ATTACH = ': <>"$0"; exec "$@"'


class Terminal:
    """Use it in a `with` block. `piped` names the streams that are pipes instead."""

    def __init__(self, command, *argv, columns=80, env=None, piped=()):
        if sys.platform == "win32":
            pytest.skip("Windows has no pseudo-terminals")
        import fcntl
        import termios

        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        variables = {key: value for key, value in environment(TERM="xterm").items() if key not in _SETTINGS}
        self.process = subprocess.Popen(
            ["/bin/sh", "-c", _ATTACH, os.ttyname(slave), *command, *argv],
            env=variables | (env or {}),
            start_new_session=True,
            **{name: subprocess.PIPE if name in piped else slave for name in ("stdin", "stdout", "stderr")},
        )
        os.close(slave)
        self._received = b""
        self._seen = 0

    @property
    def raw(self):
        return self._received.decode(errors="replace")

    def _read(self):
        assert select.select([self._master], [], [], PATIENCE)[0], f"nothing came after {self.raw!r}"
        chunk = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end is closed
            chunk = os.read(self._master, 1 << 16)
        self._received += chunk
        return chunk

    def expect(self, text):
        while (index := self._received.find(text.encode(), self._seen)) < 0:
            assert self._read(), f"{text!r} never came in {self.raw!r}"
        self._seen = index + len(text.encode())

    def press(self, keys):
        os.write(self._master, keys.encode())

    def finish(self):
        while self._read():
            pass
        self.stdout, self.stderr = self.process.communicate(timeout=PATIENCE)
        self.code = self.process.returncode
        return self

    @property
    def lines(self):
        """The screen, after the few sequences that a progress bar may use. Any other is a failure."""
        rows, row, column = [""], 0, 0
        for token in re.findall(r"\x1b\[[\d;?]*[a-zA-Z]|.", self.raw, re.S):
            if token == "\n":
                row += 1
                rows += [""] * (row + 1 - len(rows))
            elif token == "\r":
                column = 0
            elif token == "\x1b[1A":
                row -= 1
            elif token == "\x1b[2K":
                rows[row] = ""
            elif not re.fullmatch(r"\x1b\[([\d;]*m|\?25[hl])", token):
                assert len(token) == 1 and (token >= " " or token == "\t") and not "\x7f" <= token <= "\x9f", self.raw
                rows[row] = rows[row][:column].ljust(column) + token + rows[row][column + 1 :]
                column += 1
        return "\n".join(rows).rstrip("\n").splitlines()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)
        os.close(self._master)


def shown(command, *argv, **options):
    """Run to the end, typing nothing."""
    with Terminal(command, *argv, **options) as terminal:
        return terminal.finish()

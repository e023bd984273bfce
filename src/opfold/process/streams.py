"""Keeping standard input and output for the protocol, out of reach of everything else in the process."""

from __future__ import annotations

import os
import sys

_private: list[int] = []


def protect() -> tuple[int, int]:
    """Give private descriptors for input and output. From now on 0 is empty, and 1 is standard error.

    `mcp install` writes this function's name into users' settings, so it must not move.
    """
    if not _private:
        null = os.open(os.devnull, os.O_RDWR)
        try:
            os.fstat(2)
        except OSError:  # closed: a private copy must not land on its number
            os.dup2(null, 2)
        _private.extend((os.dup(0), os.dup(1)))
        os.dup2(null, 0)
        os.dup2(2, 1)
        if null > 2:
            os.close(null)
        if sys.platform == "win32":
            import msvcrt

            for descriptor in _private:
                msvcrt.setmode(descriptor, os.O_BINARY)
    return _private[0], _private[1]


def divert_prints() -> None:
    """Send the text for standard output to standard error, for a process that has yet to say whether it serves.

    It may be a host with an MCP server of its own, so the descriptor stays as it is, and a JSON-RPC message ends this.
    """
    output = sys.__stdout__
    if output is None or sys.stderr is None:
        return

    def write(text: str) -> int:
        if text.startswith("{") and '"jsonrpc"' in text:
            restore_prints()
            return output.write(text)
        return (sys.__stderr__ or sys.stderr).write(text)

    vars(output)["write"] = write


def restore_prints() -> None:
    getattr(sys.__stdout__, "__dict__", {}).pop("write", None)


def close_in_children() -> None:
    """A forked child that outlived the server would otherwise keep the client waiting for the end of its output."""

    def let_go() -> None:
        for descriptor in _private:
            os.dup2(0, descriptor, inheritable=False)

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=let_go)


def print_to_log() -> None:
    """Once 1 is standard error, make `print` reach it line by line, in UTF-8."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        sys.__stdout__.flush()
        # Not reconfigured: it still takes 1 for the file that it was, and would ask a pipe for its position.
        sys.stdout = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
    if hasattr(sys.stderr, "reconfigure"):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)


def release() -> None:
    """Undo `protect`. What was printed meanwhile goes to standard error."""
    if sys.stdout is not None:
        sys.stdout.flush()
    for number, descriptor in enumerate(_private):
        os.dup2(descriptor, number)
        os.close(descriptor)
    _private.clear()


def widen(*pipes: int) -> None:
    """Ask for larger buffers, so that a long message takes fewer turns between the two processes."""
    if sys.platform == "linux":
        import fcntl

        for pipe in pipes:
            try:
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 19)
            except OSError:
                pass  # it is a socket or a file, or the user's allowance is spent


def is_broken(descriptor: int) -> bool:
    """Whether the other end of this pipe or socket has gone. Windows only tells when we write."""
    if sys.platform == "win32":
        return False
    import select

    poll = select.poll()
    poll.register(descriptor, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))

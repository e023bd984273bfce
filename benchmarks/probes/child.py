"""A contender's long-lived process."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from environment import ENV
from measure import Failure, last_line


class Child:
    def __init__(self, process: subprocess.Popen, log: BinaryIO) -> None:
        self.process, self.log = process, log
        self.input, self.output = process.stdin.fileno(), process.stdout.fileno()

    def stopped(self) -> Failure:
        code = self.process.wait()
        self.log.seek(0)
        return Failure(f"exited {code}: {last_line(self.log.read())}")

    def exchange(self, data: bytes, lines: int = 1) -> list[bytes]:
        """Write, then read so many lines, as raw chunks. Data that is answered before its end must fit in a pipe."""
        try:
            os.write(self.input, data)
        except BrokenPipeError:
            raise self.stopped() from None
        chunks = []
        while lines > 0:
            chunk = os.read(self.output, 65536)
            if not chunk:
                raise self.stopped()
            chunks.append(chunk)
            # Counting would add milliseconds to a long reply.
            lines -= chunk[-1] == 10 if lines == 1 else chunk.count(10)
        return chunks


@contextmanager
def started(command: list[str], pass_fds: tuple[int, ...] = ()) -> Iterator[Child]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "pass_fds": pass_fds}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=ENV, stderr=log, start_new_session=True, **pipes) as process,
    ):
        try:
            yield Child(process, log)
        finally:
            # SIGTERM first, so that a one-file executable removes what it unpacked.
            process.stdin.close()
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

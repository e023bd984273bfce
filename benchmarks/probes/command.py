"""A whole process, from spawn to exit. Its output goes to files, which are read after the clock has stopped."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from environment import ENV, launch
from measure import Failure, Probe, Sample, expect, last_line

Check = Callable[[str], None]


def command(app: str, words: str, check: Check, *, fails: bool = False, env: dict[str, str] | None = None) -> Probe:
    """Check stdout, or stderr if the command should fail. The other must be empty, which also rules out stale code."""

    @contextmanager
    def probe(label: str) -> Iterator[Sample]:
        argv, variables = [*launch(label, app), *words.split()], ENV | (env or {})

        def sample() -> float:
            with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
                start = perf_counter()
                code = subprocess.call(argv, env=variables, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
                elapsed = perf_counter() - start
                out.seek(0)
                err.seek(0)
                output, errors = out.read(), err.read()
            if bool(code) != fails or b"Traceback" in errors:
                raise Failure(f"exited {code}: {last_line(errors)}")
            expect(output if fails else errors, b"")
            check((errors if fails else output).decode())
            return elapsed

        yield sample

    return probe


def prints(text: str) -> Check:
    return lambda output: expect(output, text)


def matches(pattern: str) -> Check:
    def check(output: str) -> None:
        if not re.search(pattern, output, re.DOTALL):
            raise Failure(f"expected /{pattern}/ in {output!r:.200}")

    return check

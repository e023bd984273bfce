"""Take one row's figures in interleaved rounds.

A probe starts a contender and yields a function that does the work once, checks the result and returns its cost.
In each round every contender has a turn, and the order rotates, so a slow spell of the machine falls on all alike.
A turn repeats the work for a moment and keeps the median; the figure is the median of the turns.
"""

import signal
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from targets import Target

Sample = Callable[[], float]
Probe = Callable[[str], AbstractContextManager[Sample]]

START_LIMIT, TURN_LIMIT = 240, 60  # seconds; starting may include a build


class Failure(Exception):
    """A contender did not do the work, or did it wrong."""


@dataclass
class Row:
    title: str
    probes: dict[str, Probe]  # by label: a contender's name, perhaps followed by a variant
    targets: Sequence[Target] = ()
    unit: str = "time"
    note: str = ""
    rounds: int = 15
    turn: float = 0.03  # seconds
    warm_up: bool = True


@dataclass
class Outcome:
    turns: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def figures(self) -> dict[str, float]:
        return {label: statistics.median(turns) for label, turns in self.turns.items()}


def contender_of(label: str) -> str:
    return label.split()[0]


def expect(got: object, wanted: object) -> None:
    if got != wanted:
        raise Failure(f"expected {wanted!r:.120}, got {got!r:.200}")


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2][:200]


@contextmanager
def attempt(outcome: Outcome, label: str, limit: int) -> Iterator[None]:
    """Record a failure or a hang against its contender. An alarm costs the timed code nothing, unlike a timeout."""

    def expire(*_: object) -> None:
        raise Failure(f"no answer in {limit} s")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(limit)
    try:
        yield
    except Exception as error:  # a malformed reply can break a check in any way
        outcome.failures[label] = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        outcome.turns.pop(label, None)
    finally:
        signal.alarm(0)


def take_turn(sample: Sample, seconds: float) -> float:
    end = time.perf_counter() + seconds
    costs = [sample()]
    while time.perf_counter() < end:
        costs.append(sample())
    return statistics.median(costs)


def measure(row: Row, labels: list[str], rounds: int) -> Outcome:
    outcome, samples = Outcome(), {}
    with ExitStack() as running:
        for label in labels:
            with attempt(outcome, label, START_LIMIT):
                samples[label] = running.enter_context(row.probes[label](label))
                if row.warm_up:
                    take_turn(samples[label], row.turn)
        for number in range(rounds):
            first = number % len(labels)
            for label in labels[first:] + labels[:first]:
                if label not in outcome.failures:
                    with attempt(outcome, label, TURN_LIMIT):
                        outcome.turns.setdefault(label, []).append(take_turn(samples[label], row.turn))
    return outcome

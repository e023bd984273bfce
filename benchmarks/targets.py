"""What Opfold's figure in a row is held to. Every figure is a cost, so less is better."""

from collections.abc import Callable
from dataclasses import dataclass

Figures = dict[str, float]


@dataclass(frozen=True)
class Target:
    label: str
    text: str
    needs: tuple[str, ...]  # the other labels without whose figures there is no verdict
    judge: Callable[[float, Figures], tuple[bool, str]]  # from our figure and all of them: met, and what was reached


def better(times: float, *peers: str, label: str = "opfold") -> Target:
    """At least so many times better than the best of these peers."""

    def judge(ours: float, figures: Figures) -> tuple[bool, str]:
        ratio = min(figures[peer] for peer in peers) / ours
        return ratio >= times, f"{ratio:.2f}x"

    return Target(label, f"{times:g}x {' and '.join(peers)}", peers, judge)


def within(times: float, reference: str, label: str = "opfold") -> Target:
    def judge(ours: float, figures: Figures) -> tuple[bool, str]:
        ratio = ours / figures[reference]
        return ratio <= times, f"{ratio:.2f}x"

    return Target(label, f"within {times:g}x of {reference}", (reference,), judge)


def above_floor(share: float, peer: str, label: str = "opfold") -> Target:
    def judge(ours: float, figures: Figures) -> tuple[bool, str]:
        reached = (ours - figures["floor"]) / (figures[peer] - figures["floor"])
        return reached <= share, f"{reached:.0%}"

    return Target(label, f"at most {share:.0%} of {peer}'s time above the floor", (peer, "floor"), judge)


def at_most(limit: float, text: str, label: str = "opfold") -> Target:
    return Target(label, f"at most {text}", (), lambda ours, _: (ours <= limit, ""))

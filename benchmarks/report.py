"""A row's outcome as a Markdown table."""

import statistics

from measure import Outcome, Row, contender_of
from targets import Figures, Target

LEGEND = (
    "A figure is the median of interleaved rounds, ± their median deviation. "
    "A ratio above 1 is better than the best peer in that table. `sdk` is the official MCP SDK."
)
UNITS = {
    "time": lambda cost: scaled(cost, ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))),
    "bytes": lambda cost: scaled(cost, ((1e6, "MB"), (1e3, "kB"), (1, "B"))),
    "rate": lambda cost: f"{1 / cost:,.0f} requests/s",
}


def scaled(value: float, steps: tuple[tuple[float, str], ...]) -> str:
    size, name = next((step for step in steps if abs(value) >= step[0]), steps[-1])
    return f"{float(f'{value / size:.3g}'):g} {name}"


def spread(turns: list[float]) -> str:
    middle = statistics.median(turns)
    if len(turns) < 3 or middle <= 0:
        return ""
    return f" ± {statistics.median(abs(turn - middle) for turn in turns) / middle:.0%}"


def verdict(target: Target, figures: Figures) -> str:
    if absent := [label for label in target.needs if label not in figures]:
        return f"needs {', '.join(absent)}"
    met, reached = target.judge(figures[target.label], figures)
    return ("met" if met else "**missed**") + (f" ({reached})" if reached else "")


def table(row: Row, labels: list[str], outcome: Outcome) -> str:
    figures = outcome.figures
    peers = [label for label in figures if contender_of(label) not in ("opfold", "floor")]
    best = min(peers, key=figures.__getitem__, default=None)
    lines = [f"### {row.title}", "", *([row.note, ""] if row.note else [])]
    lines += [f"| Contender | Figure | Ratio to {best or 'a peer'} | Target | Result |", "|---|--:|--:|---|---|"]
    for label in labels:
        targets = [target for target in row.targets if target.label == label]
        if label in outcome.failures:
            figure, ratio, result = "", "", "**failed**: " + outcome.failures[label].replace("|", r"\|")
        else:
            figure = UNITS[row.unit](figures[label]) + spread(outcome.turns[label])
            ratio = scaled(figures[best] / figures[label], ((1, ""),)).strip() + "x" if best and figures[label] else ""
            result = "; ".join(verdict(target, figures) for target in targets)
        lines.append(f"| {label} | {figure} | {ratio} | {'; '.join(target.text for target in targets)} | {result} |")
    return "\n".join(lines) + "\n"

"""Measure Opfold beside its peers and a hand-written floor, and print Markdown tables. Needs Linux.

Exits 1 when a contender fails or gives a wrong result. A missed target is shown and does not change the exit code.
"""

import argparse
import fcntl
import os
import platform
import subprocess
import sys
import time

import environment
import report
from groups import GROUPS
from measure import contender_of, measure


def parse() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{group.__doc__}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="dev.py bench",
        description=__doc__,
        epilog=f"groups:\n{listing}\n\ncontenders:\n  {', '.join(environment.CONTENDERS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", default=list(GROUPS), metavar="GROUP", help="default: all")
    parser.add_argument("--only", default=",".join(environment.CONTENDERS), metavar="A,B", help="contenders to run")
    parser.add_argument("--quick", action="store_true", help="a third of the rounds")
    options = parser.parse_intermixed_args()
    options.only = options.only.split(",")
    for kind, given, known in (("group", options.groups, GROUPS), ("contender", options.only, environment.CONTENDERS)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(known)}")
    return options


def run_group(name: str, only: list[str], quick: bool) -> int:
    """Print a group's tables and return the number of failures."""
    print(f"## {name}\n", flush=True)
    failures, start = 0, time.monotonic()
    for row in GROUPS[name]():
        if labels := [label for label in row.probes if contender_of(label) in only]:
            outcome = measure(row, labels, max(1, row.rounds // 3) if quick else row.rounds)
            print(report.table(row, labels, outcome), flush=True)
            failures += len(outcome.failures)
    print(f"({name} took {time.monotonic() - start:.0f} s)\n", file=sys.stderr)
    return failures


def main() -> None:
    options = parse()
    environment.HOME.mkdir(parents=True, exist_ok=True)
    with open(environment.HOME / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another benchmark run to end ...", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            environment.install()
        except subprocess.CalledProcessError:
            sys.exit("The benchmark's environment could not be installed; the cause is above.")
        environment.stage()
        machine = f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start"
        print(f"# Benchmarks\n\nPython {platform.python_version()} on {machine}; {environment.versions()}.\n")
        print(f"{report.LEGEND}\n")
        failures = sum(run_group(name, options.only, options.quick) for name in options.groups)
    if failures:
        sys.exit(f"Failed measurements: {failures}.")


if __name__ == "__main__":
    main()

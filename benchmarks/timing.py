"""Timing that is fair on a noisy machine, and Markdown tables."""

import contextlib
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

# In a small process of its own, since a child's peak starts from its parent's size.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end."""
    timed = [sys.executable, "-c", _MEASURE, *command]
    printed = subprocess.check_output(timed, stderr=subprocess.DEVNULL, env=environment)
    return Usage(*map(float, printed.split()))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_times(works: Sequence[Callable[[], object]], rounds: int = 7) -> list[float]:
    """The least time of each. They take turns, so that all meet the same disturbances."""
    best = [math.inf] * len(works)
    for _ in range(rounds):
        best = [min(least, seconds(work)) for least, work in zip(best, works, strict=True)]
    return best


@contextlib.contextmanager
def on_core(index: int) -> Iterator[None]:
    """Pin this process, and any that it starts meanwhile, to its first (0) or last (-1) core."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(allowed)[index]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

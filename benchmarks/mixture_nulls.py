"""Exact p-values of HC* beside R's qqconf, and a simulated null beside batched NumPy."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import best_times, on_core, print_header, print_row
from rareweak import mixtures
from rareweak.calibration.seeds import SeedSequence
from rareweak.statistics import exact
from rareweak.statistics.nulls import UniformNull

_SCRIPT = Path(__file__).with_name("qqconf.R")


def with_qqconf(n: int, value: float) -> tuple[float, float]:
    command = ["Rscript", str(_SCRIPT), str(n), str(value), "7" if n < 100_000 else "2"]
    time, p_value = subprocess.check_output(command, text=True).split()
    return float(time), float(p_value)


def afresh(n: int, value: float) -> float:
    exact.log_tail.cache_clear()
    return mixtures.p_value("hc_star", value, n).p_value


def with_numpy(n: int, draws: int) -> list[np.ndarray]:
    """HC* alone, in batches that fit the processor's cache."""
    rng, ranks, found = np.random.default_rng(0), np.arange(1, n + 1) / n, []
    for _ in range(draws // 50):
        u = np.sort(rng.random((50, n)), axis=1)
        gaps = np.abs(ranks - 0.5 / n - u) + 0.5 / n
        found.append(np.sqrt(n * (gaps**2 / (u * (1 - u))).max(axis=1)))
    return found


def main() -> None:
    print_header("Work", "rareweak, ms", "Peer", "Peer, ms", "Ratio", "Aim", "Relative gap in p")
    with on_core(-1):
        for n, value in [(1000, 5), (1000, 1000), (10_000, 5), (10_000, 1000), (100_000, 5)]:
            theirs, their_p = with_qqconf(n, value)
            (ours,) = best_times([partial(afresh, n, value)])
            gap = f"{abs(their_p / afresh(n, value) - 1):.0e}"
            _report(f"Exact, n = {n:,}, HC* = {value}", ours, "qqconf", theirs, "10x", gap)
        (ours,) = best_times([partial(afresh, 1_000_000, 5)], rounds=2)
        _report("Exact, n = 1,000,000, HC* = 5", ours, "qqconf, n = 100,000", theirs, "1x", "")
        null = UniformNull(1000)
        ours, theirs = best_times(
            [
                lambda: next(null.draws([10_000], SeedSequence(0), None)),
                partial(with_numpy, 1000, 10_000),
            ]
        )
        _report("10,000 draws, n = 1000", ours, "NumPy, HC* alone", theirs, "4x", "")


def _report(work: str, ours: float, peer: str, theirs: float, aim: str, gap: str) -> None:
    times = f"{1000 * ours:.1f}", f"{1000 * theirs:.0f}"
    print_row(work, times[0], peer, times[1], f"{theirs / ours:.1f}x", aim, gap)

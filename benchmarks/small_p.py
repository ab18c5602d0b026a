"""What splitting costs beside a default test, and how close it comes to exact answers."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, stats

from benchmarks import models
from benchmarks.genomics import SIZE, Genome
from benchmarks.timing import best_times, print_header, print_row, seconds
from rareweak import cohorts, ising, sets
from tests.splitting.cases import CASES, accuracy

_SEEDS = 60
_seeds = itertools.count()  # so that nothing comes from the cache


def tests() -> dict[str, Callable[..., Any]]:
    """Each has a p-value near 1e-10."""
    rng, graph = np.random.default_rng(0), models.signed_regular(1000, 0.1)
    x, labels = rng.binomial(2, 0.3, (5000, 100)), np.arange(5000) % 2
    x[:, 0] = stats.binom.ppf(np.linspace(0.001, 0.999, 5000), 2, np.where(labels, 0.334, 0.266))
    z, ld = np.append(7.1, rng.normal(size=99)), linalg.toeplitz(0.8 ** np.arange(100))
    return {
        "Ising, 10-regular, n = 1000": partial(
            ising.test, ising.sample(graph, signal=0.22, seed=0).samples[0], graph
        ),
        "100 correlated scores": partial(sets.test, z, ld),
        "Cohort, 5000 x 100": partial(cohorts.test, x, labels),
    }


def main() -> None:
    print_header("Test", "`combined`", "With splitting, ms", "Draws alone, ms", "Ratio (aim 100)")
    for title, test in tests().items():
        split, plain = best_times(
            [lambda t=test, p=p: t(seed=next(_seeds), smallest_p=p) for p in (1e-12, 1)], 3
        )
        p = test(seed=0).combined.p_value
        print_row(
            title, f"{p:.0e}", f"{1000 * split:.0f}", f"{1000 * plain:.1f}", f"{split / plain:.0f}"
        )
    genome = Genome()
    strong = genome.z.copy()
    strong[:: 100 * SIZE] = 8
    null, mixed = (seconds(partial(genome.scan, z)) for z in (genome.z, strong))
    print()
    print_header("20,000 sets", "Null, s", "1% at the floor, s", "Ratio (aim 3)")
    print_row("100 scores each", f"{null:.1f}", f"{mixed:.1f}", f"{mixed / null:.1f}")
    print()
    print_header("Case", "P-values", "Within a factor of 2", "Interval covers")
    for title, case in CASES.items():
        count, near, covered = accuracy(case, range(_SEEDS))
        print_row(title, count, f"{near:.1%}", f"{covered:.1%}")

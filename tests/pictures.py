"""Results for the tests of pictures and reports. Large ones are made by copying rows."""

import dataclasses
import functools
import math

import numpy as np

from rareweak import Interval, ising, power, scans
from rareweak.power.results import Power, Solution

HOSTILE = [
    "</script><script>window.ran = 1</script>",
    '<img src=x onerror="window.ran = 1">',
    "\"quoted\" & 'single' <!-- &amp;",
    "$\\frac{$ {{ 7 * 7 }} ${window.ran = 1}",
    "[bold red]\x1b[2J\u2028=1+1",
]


@functools.cache
def _one_row():
    return scans.of_scores([1.0, 0.3], {"A": [0, 1]}, independent=True, seed=7)


def scan_of(log10_ps, ids=(), floors=()):
    """Genes with these p-values, 1000 to a chromosome. The first have `ids`, if any are given."""
    scan, count = _one_row(), len(log10_ps)

    def gene(k, log10_p):
        p, (row,) = max(10**log10_p, 5e-324), scan.sets
        changes = {"p_value": p, "log10_p": log10_p, "at_floor": k in floors}
        return dataclasses.replace(
            row,
            id=ids[k] if k < len(ids) else f"GENE{k}",
            chromosome=str(1 + k // 1000),
            start=123_456_789 + 100_000 * (k % 1000),
            end=123_506_789 + 100_000 * (k % 1000),
            combined=dataclasses.replace(row.combined, **changes),
            q_value=min(1.0, p * count),
            bonferroni=min(1.0, p * count),
        )

    genes = [gene(k, float(each)) for k, each in enumerate(log10_ps)]
    return dataclasses.replace(scan, n=count, sets=genes)


def null_log10_ps(count):
    """Evenly spread p-values in a random order, whose inflation is 1."""
    return np.log10(np.random.default_rng(1).permutation(np.arange(1, count + 1) / (count + 1)))


def ising_grid(**axes):
    return power.of_ising(ising.curie_weiss(0.5, n=200), seed=1, **axes)


def cohort_grid(odds_ratios=(1.5, 2.0, 3.0), is_search=False):
    """The form of a cohort's power study. In a search, the weakest cell is out of reach."""
    grid = ising_grid(signals=[1], strengths=[1])

    def cell(causal, odds_ratio):
        signal = causal * math.log(odds_ratio) ** 2
        size = min(round(20_000 / signal), 100_000) if is_search else 5000
        value = 1 - math.exp(-signal * size / 12_000)
        found = Solution("individuals", size < 100_000, Interval(0.9 * size, 1.1 * size))
        return power.Cell(
            dict.fromkeys(("burden", "skat", "combined"), Power(value, Interval(value, value))),
            True,
            causal=causal,
            odds_ratio=odds_ratio,
            individuals=size,
            solution=found if is_search else None,
        )

    cells = [cell(causal, each) for causal in (1, 5) for each in odds_ratios]
    return dataclasses.replace(
        grid, kind="cohort_power", axes=["causal", "odds_ratio"], cells=cells
    )

"""Planning a cohort, beside simulating cohorts and testing them one by one: cost and agreement."""

import functools
import itertools

import numpy as np

from benchmarks.timing import print_header, print_row, seconds
from rareweak import power
from rareweak.power.study import DEFAULT_REPLICATES
from tests.cohorts.studies import thousand_genomes
from tests.power.one_by_one import rejection_rates

LEVEL = 2.5e-6
SPECTRUM = np.geomspace(2e-5, 5e-3, 50)
CAUSAL = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50]  # with ten effects each
GRIDS = {
    "5000 cases, 45,000 controls": (
        {"cases": 5000, "controls": 45_000},
        {"odds_ratios": np.geomspace(1.2, 8, 10)},
    ),
    "A trait of 50,000": ({"individuals": 50_000}, {"effects": np.linspace(0.1, 1, 10)}),
}
TESTS = 400


def cost():
    """One cohort is tested for each cell, and that time is multiplied by the replicates."""
    print_header(
        f"{10 * len(CAUSAL)} cells, 50 sites", "Planning, s", "One by one, s", "Ratio (aim 100)"
    )
    for name, (size, strengths) in GRIDS.items():
        design, (values,) = {"frequencies": SPECTRUM, **size}, strengths.values()

        def plan(causal, design=design, strengths=strengths):
            power.of_cohort(**design, **strengths, causal=causal, level=LEVEL, seed=1)

        def test(causal, design=design, values=values):
            for count, strength in itertools.product(causal, values):
                rejection_rates(design, count, strength, LEVEL, 1)

        power.of_cohort(**design, **dict.fromkeys(strengths, (2,)), causal=[5], level=LEVEL)
        test([5])
        ours, each = (seconds(functools.partial(run, CAUSAL)) for run in (plan, test))
        theirs = each * DEFAULT_REPLICATES
        print_row(name, f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.0f}")
    print()


def designs():
    """Each has its causal sites and their strength."""
    spectrum, few = {"frequencies": SPECTRUM[::2]}, {"frequencies": [3e-4] * 8}
    real = {"x": thousand_genomes(0.05)[0][200:240].T}
    return {
        "10% cases": (spectrum | {"cases": 1000, "controls": 9000}, 10, 2.8),
        "Half cases": (spectrum | {"cases": 5000, "controls": 5000}, 5, 2.8),
        "Both signs": (spectrum | {"cases": 3000, "controls": 7000, "protective": 0.5}, 10, 2.8),
        "100 cases, few alleles": (few | {"cases": 100, "controls": 4900}, 8, 15),
        "A trait": (spectrum | {"individuals": 10_000}, 5, 1),
        "A trait, few alleles": (few | {"individuals": 5000}, 4, 2),
        "Real LD, cases": (real | {"cases": 1000, "controls": 4000}, 3, 4.5),
        "Real LD, a trait": (real | {"individuals": 5000}, 3, 0.9),
    }


def agreement():
    print_header("Design", "`combined`, planned", "One by one", "Largest gap of any statistic")
    for name, (design, causal, strength) in designs().items():
        strengths = {"odds_ratios" if "cases" in design else "effects": [strength]}
        (cell,) = power.of_cohort(**design, **strengths, causal=[causal], level=LEVEL, seed=1).cells
        rates, planned = (
            rejection_rates(design, causal, strength, LEVEL, TESTS),
            cell.power["combined"],
        )
        gap = max(abs(cell.power[statistic].value - rate) for statistic, rate in rates.items())
        interval = f"{planned.interval.low:.2f} to {planned.interval.high:.2f}"
        print_row(
            name, f"{planned.value:.2f} ({interval})", f"{rates['combined']:.2f}", f"{gap:.2f}"
        )


def main():
    cost()
    agreement()

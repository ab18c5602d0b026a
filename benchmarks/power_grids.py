"""Simulated power grids through the library, beside NumPy and dwave-samplers."""

import csv
import itertools
from functools import partial

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from benchmarks import models
from benchmarks.timing import best_times, print_header, print_row
from rareweak import ising, power
from tests.support import ROOT

_N, _REPLICATES, _NULL_DRAWS = 1000, 500, 9999
_seeds = itertools.count()  # so that no null comes from the cache


def figure_1_grid() -> dict[float, tuple[list[int], list[float]]]:
    """For each theta, the signals and the strengths."""
    with (ROOT / "tests/reference/curie_weiss_power.csv").open() as file:
        rows = list(csv.DictReader(file))
    signals = {row["sparsity_exponent"]: int(row["signals"]) for row in rows}
    strengths = {row["strength_exponent"]: float(row["strength"]) for row in rows}
    return {float(row["theta"]): ([*signals.values()], [*strengths.values()]) for row in rows}


def auxiliary_sums(theta: float, s: int, b: float, count: int, by_spin: bool) -> np.ndarray:
    """sum(x) by the paper's Lemma 3: draw Z, and then each spin or, quicker, two binomials."""
    rng, z = np.random.default_rng(next(_seeds)), np.linspace(-1.5, 1.5, 20_001)
    cosh = s * np.log(np.cosh(theta * z + b)) + (_N - s) * np.log(np.cosh(theta * z))
    log_density = cosh - _N * theta * z**2 / 2
    cumulative = np.cumsum(np.exp(log_density - log_density.max()))
    pull = theta * z[cumulative.searchsorted(rng.random(count) * cumulative[-1])]
    if by_spin:
        noise, inside, outside = (
            rng.random((count, _N)),
            *((1 + np.tanh(pull[:, None] + f)) / 2 for f in (b, 0)),
        )
        return 2 * ((noise[:, :s] < inside).sum(axis=1) + (noise[:, s:] < outside).sum(axis=1)) - _N
    ups = rng.binomial(s, (1 + np.tanh(pull + b)) / 2) + rng.binomial(
        _N - s, (1 + np.tanh(pull)) / 2
    )
    return 2 * ups - _N


def figure_1() -> None:
    grid = figure_1_grid()

    def ours() -> None:
        for theta, (signals, strengths) in grid.items():
            power.of_ising(
                ising.curie_weiss(theta, n=_N),
                signals=signals,
                strengths=strengths,
                replicates=_REPLICATES,
                calibration="simulation",
                seed=next(_seeds),
            )

    def theirs(by_spin: bool) -> None:
        for theta, axes in grid.items():
            critical = np.quantile(auxiliary_sums(theta, 0, 0, _NULL_DRAWS, by_spin), 0.95)
            for s, b in itertools.product(*axes):
                np.mean(auxiliary_sums(theta, s, b, _REPLICATES, by_spin) > critical)

    cells = sum(len(signals) * len(strengths) for signals, strengths in grid.values())
    own, spins, counts = best_times([ours, partial(theirs, True), partial(theirs, False)], 3)
    _report(f"Figure 1, {cells} cells", "NumPy, drawing spins", [own, spins], "10x")
    _report(f"Figure 1, {cells} cells", "NumPy, drawing only their counts", [own, counts], "")


def sparse_graph() -> None:
    model, signals, strengths = models.signed_regular(_N, 0.1), [10, 30, 100, 300], [0.2, 0.5, 1]

    def ours() -> None:
        grid = {"signals": signals, "strengths": strengths}
        power.of_ising(model, **grid, replicates=_REPLICATES, seed=next(_seeds))

    def centered(signal: np.ndarray, count: int) -> np.ndarray:
        draws = SimulatedAnnealingSampler().sample(
            models.as_bqm(model.with_signal(signal)),
            num_reads=count,
            num_sweeps_per_beta=20,
            beta_schedule_type="custom",
            beta_schedule=[1.0],
        )
        x = draws.record.sample.astype(float)
        return (x - np.tanh(x @ model.couplings + model.field)).sum(axis=1)

    def theirs() -> None:
        critical = np.quantile(centered(np.zeros(_N), _NULL_DRAWS), 0.95)
        for s, b in itertools.product(signals, strengths):
            np.mean(centered(b * (np.arange(_N) < s), _REPLICATES) > critical)

    _report("10-regular graph, 12 cells", "dwave-samplers", best_times([ours, theirs], 2), "20x")


def _report(title: str, peer: str, times: list[float], aim: str) -> None:
    ours, theirs = times
    print_row(title, f"{ours:.3f}", f"{peer}, {theirs:.2f}", f"{theirs / ours:.1f}x", aim)


def main() -> None:
    print_header("Grid, n = 1000", "rareweak, s", "Peer, s", "Ratio", "Aim")
    figure_1()
    sparse_graph()

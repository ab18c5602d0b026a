"""The cost of unknown parameters and of a search, and slow corners beside the released version."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

import rareweak
from benchmarks.released import environment, released
from benchmarks.timing import best_times, print_header, print_row
from rareweak import ising
from rareweak.calibration.seeds import SeedSequence
from rareweak.ising.calls import SpinCalls
from rareweak.ising.unknown.conditional import ConditionalNull
from tests.ising.unknown_cases import BOTH, preferential_edges

_DRAWS = 9999
_PATIENCE = 40  # seconds, after which a corner is stopped
_CORNERS = {
    "lattice": "Test of a 100 x 100 lattice, coupling 0.44",
    "null_rows": "100 null rows, 6 nearest neighbours of 5000 sites",
    "other_rows": "The same, with a field that is 0.05 higher",
    "fit_1000": "`fit` of 200 rows of 1000 sites",
    "fit_10000": "`fit` of 200 rows of 10,000 sites",
    "describe": "`describe` of a 3000 x 3000 lattice, coupling 0.25",
}


def uncached(work: Callable[[], object]) -> Callable[[], object]:
    return lambda: (rareweak.configure(cache_bytes=2**29), work())


def conditional_tests() -> None:
    rng = np.random.default_rng(0)
    graphs = {
        "5 x 6 lattice": partial(ising.lattice, shape=[5, 6]),
        "30 x 30 lattice": partial(ising.lattice, shape=[30, 30]),
        "100 x 100 lattice": partial(ising.lattice, shape=[100, 100]),
        "Chain of 20,000": partial(ising.chain, positions=np.arange(20_000)),
        "6 nearest of 5000": partial(
            ising.spatial, coordinates=rng.random((5000, 2)), neighbours=6
        ),
        "Hubs, 5000": partial(ising.graph, edges=preferential_edges(rng, 5000), n=5000),
        "Dense, 500": partial(ising.erdos_renyi, edge_probability=0.6, n=500),
    }
    print_header("Graph, theta = 0.6", "Known, s", "Theta unknown, s", "Ratio (aim 4 at most)")
    for title, build in graphs.items():
        models = build(theta=0.6, field=-0.1), build(field=-0.1, unknown=["theta"])
        x = ising.sample(models[0], seed=1).samples[0]
        tests = [uncached(partial(ising.test, x, model, seed=1)) for model in models]
        known, unknown = best_times(tests, rounds=2)
        print_row(title, f"{known:.3f}", f"{unknown:.3f}", f"{unknown / known:.1f}")


class NoStatistics:
    width, watched = 1, (0,)

    def of_words(self, words: np.ndarray) -> np.ndarray:
        return np.zeros((64, 1))


def draws_alone(x: np.ndarray, model: ising.Model) -> None:
    null = ConditionalNull(SpinCalls.of(x, 1, model))
    star = null.star(0, _DRAWS, SeedSequence(1), may_stop_early=False)
    next(star.draws(NoStatistics(), [_DRAWS]))


def searches() -> None:
    chain = partial(ising.chain, positions=np.arange(100_000))
    points = np.random.default_rng(0).random((10_000, 2))
    nearest = partial(ising.spatial, coordinates=points, neighbours=6)
    cases = {
        "Segments of 1 to 200, chain of 100,000": (chain, {"segments": {"max": 200}}),
        "Radius 2, 6 nearest of 10,000": (nearest, {"neighbourhoods": {"radii": [2]}}),
        "Radii 1 to 4, the same": (nearest, {"neighbourhoods": {"radii": [1, 2, 3, 4]}}),
    }
    print_header("Search", "Sets", "Draws alone, s", "`locate`, s", "Ratio (aim 3 at most)")
    for title, (build, search) in cases.items():
        x, model = (
            ising.sample(build(theta=0.6, field=-0.1), seed=1).samples[0],
            build(unknown=BOTH),
        )
        locate = partial(ising.locate, x, model, seed=1, **search)
        sets = locate(draws=1).candidates
        draws, whole = best_times([partial(draws_alone, x, model), locate], rounds=2)
        print_row(title, f"{sets:,}", f"{draws:.2f}", f"{whole:.2f}", f"{whole / draws:.1f}")


def corner_seconds(name: str, variables: Mapping[str, str]) -> float:
    """Infinite if it takes longer than `_PATIENCE`."""
    script = Path(__file__).with_name("ising_corners.py")
    printed = subprocess.check_output([sys.executable, script, name, str(_PATIENCE)], env=variables)
    return float(printed)


def corners(before: Mapping[str, str]) -> None:
    print_header("Corner", "9420c7e, s", "Now, s", "Ratio (aim 4)")
    for name, title in _CORNERS.items():
        old, new = (corner_seconds(name, variables) for variables in (before, environment()))
        over = "over " * (old > _PATIENCE)
        old = min(old, _PATIENCE)
        print_row(title, f"{over}{old:.2f}", f"{new:.2f}", f"{over}{old / new:.1f}")


def main() -> None:
    conditional_tests()
    print()
    searches()
    print()
    with released() as before:
        corners(before)

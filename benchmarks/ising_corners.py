"""Times one slow corner, in whichever version is on the path: `ising_corners.py NAME PATIENCE`."""

import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import spatial

import rareweak
from rareweak import ising


def lattice(side: int) -> Callable[[], object]:
    """Without splitting, the cost does not depend on the data."""
    x = np.random.default_rng(0).permutation(np.arange(side**2) % 2)
    model = ising.lattice(1.76, [side, side])
    return partial(ising.test, x, model, seed=1, smallest_p=1)


def rows(n: int, signal: float) -> Callable[[], object]:
    points = np.random.default_rng(0).random((n, 2))
    nearest = spatial.KDTree(points).query(points, 7)[1][:, 1:].ravel()
    first = np.arange(n).repeat(6)
    model = ising.from_pairs(first, nearest, np.full(6 * n, 0.25), n=n, field=-0.05)
    return partial(
        ising.batch, ising.sample(model, 100, signal=signal, seed=1).samples, model, seed=1
    )


def fit(n: int) -> Callable[[], object]:
    return partial(ising.fit, ising.sample(ising.cycle(0.8, n=n), 200, seed=1).samples)


def describe(side: int) -> Callable[[], object]:
    return lambda: ising.describe(ising.lattice(1.0, [side, side]), seed=1)


# How to prepare each, a small size that compiles its kernels, and the size that is timed.
CORNERS = {
    "lattice": (lattice, 16, 100),
    "null_rows": (partial(rows, signal=0.0), 1200, 5000),
    "other_rows": (partial(rows, signal=0.05), 1200, 5000),
    "fit_1000": (fit, 100, 1000),
    "fit_10000": (fit, 100, 10_000),
    "describe": (describe, 40, 3000),
}


def give_up() -> None:
    print("inf", flush=True)
    os._exit(0)


def main(name: str, patience: str) -> None:
    prepare, small, size = CORNERS[name]
    rareweak.configure(threads=1)
    describe(40)()
    prepare(small)()
    work = prepare(size)
    rareweak.configure(cache_bytes=2**29)
    timer, start = threading.Timer(float(patience), give_up), time.perf_counter()
    timer.start()
    work()
    print(time.perf_counter() - start)
    timer.cancel()


if __name__ == "__main__":
    main(*sys.argv[1:])

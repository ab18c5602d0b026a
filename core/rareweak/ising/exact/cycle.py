"""A ring with one coupling and no field: the law of sum(x) follows by counting runs."""

import math

import numpy as np
from scipy.sparse import csgraph

from rareweak.arrays import Floats
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.compiled.jit import inline, kernel
from rareweak.ising.models.model import Model

_NEGLIGIBLE = 1e-17


def is_cycle(model: Model) -> bool:
    """Whether Q is one ring through all the sites, in any order, with one coupling."""
    q = model.couplings
    return bool(
        (np.diff(q.indptr) == 2).all()
        and q.data.min() == q.data.max()
        and csgraph.connected_components(q, return_labels=False) == 1
    )


def cycle_law(model: Model) -> DiscreteLaw:
    """The law of `magnetization` and of `centered`, which is (1 - tanh theta) times it."""
    n, coupling = model.n, float(model.couplings.data[0])
    magnetization = (2 * np.arange(n + 1) - n) / math.sqrt(n)
    values = np.outer(magnetization, [1, 1 - math.tanh(2 * coupling)])
    return DiscreteLaw(values, _log_weights(n, coupling))


@inline
def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@inline
def _growth(runs: int, ups: int, downs: int, run_weight: float) -> float:
    """The weight of one more run, relative to the weight of `runs`."""
    return run_weight * ((ups - runs) * (downs - runs)) / (runs * (runs + 1))


@kernel
def _log_weights(n: int, coupling: float) -> Floats:
    """The unnormalized log probability of each number k of +1 spins.

    There are (n / r) C(k-1, r-1) C(n-k-1, r-1) states that put them in r runs. The terms are
    log-concave in r, so each sum over r goes outward from its peak until they are negligible.
    """
    weights = np.zeros(n + 1)
    run_weight, peak = math.exp(-4 * coupling), 1
    for ups in range(1, n // 2 + 1):
        downs = n - ups
        while peak < ups and _growth(peak, ups, downs, run_weight) > 1:
            peak += 1
        total, term, runs = 1.0, 1.0, peak
        while runs < ups and term > _NEGLIGIBLE:
            term *= _growth(runs, ups, downs, run_weight)
            total, runs = total + term, runs + 1
        term, runs = 1.0, peak
        while runs > 1 and term > _NEGLIGIBLE:
            term *= 1 / _growth(runs - 1, ups, downs, run_weight)
            total, runs = total + term, runs - 1
        ways = _log_choose(ups - 1, peak - 1) + _log_choose(downs - 1, peak - 1)
        weights[ups] = weights[downs] = math.log(total * n / peak) + ways - 4 * coupling * peak
    return weights

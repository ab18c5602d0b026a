"""Certificates that heat-bath sweeps forget their start, and how many sweeps that takes."""

import math
from typing import Any

import numpy as np

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import spread, where
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.links import Links, barrier
from rareweak.ising.models.model import Model
from rareweak.ising.spins import ALL_LANES

_DISTANCE = 1e-5  # in total variation, from the model's law
_QUICK = 32
_PLATEAU = 0.9


def burn_in(model: Model, rng: np.random.Generator, limit: int, **signal: Any) -> int | None:
    """Sweeps after which any start is forgotten, or None if `limit` sweeps show nothing.

    `signal` is the `marks` and `boost` of the chains' links, if they have any.
    """
    dobrushin = _dobrushin(model)
    if dobrushin > _QUICK and not model.uniform:
        links = Links.of(model, np.float32, panels=False)._replace(**signal)
        coalescence = _coalescence(links, lane_stream(rng), limit)
        if coalescence:
            # If 64 chains all coalesce within T sweeps, one fails to do so in 3 T with probability
            # about 3! / 64^3, since failure probabilities multiply over successive stretches.
            return int(min(3 * coalescence, dobrushin))
    return int(dobrushin) if dobrushin <= 3 * limit else None


def dobrushin_coefficient(model: Model) -> float:
    """A bound on the total influence of the other sites on any one site."""
    return float(model.row_sums(lambda q: np.tanh(np.abs(q))).max())


def _dobrushin(model: Model) -> float:
    """Each sweep multiplies the chance that two chains differ at a site by the coefficient."""
    coefficient = dobrushin_coefficient(model)
    if coefficient >= 1:
        return math.inf
    return math.ceil(math.log(_DISTANCE / model.n) / math.log(max(coefficient, 1e-300)))


def _coalescence(links: Links, stream: Stream, limit: int) -> int | None:
    """Huber's (1998) bounding chain, given up once doubling its length stops helping."""
    lower = np.zeros(len(links.field), dtype=np.uint64)
    upper = lower + ALL_LANES
    done, undecided = 0, math.inf
    while done < limit:
        done += _narrow(links, lower, upper, stream, min(max(done, 4), limit - done))
        before, undecided = undecided, int(np.bitwise_count(lower ^ upper).sum())
        if not undecided:
            return done
        if undecided > _PLATEAU * before:
            break
    return None


@kernel
def _narrow(links: Links, lower: Words, upper: Words, stream: Stream, sweeps: int) -> int:
    """Sweep bounds that hold every chain between them. Returns the sweeps made before they met."""
    for done in range(sweeps):
        apart = np.uint64(0)
        for site in range(len(lower)):
            least = most = spread(links.offsets[site], lower)
            for k in range(links.starts[site], links.starts[site + 1]):
                weight, low, high = (
                    links.weights[k],
                    lower[links.neighbours[k]],
                    upper[links.neighbours[k]],
                )
                swap = (low ^ high) * np.uint64(weight < 0)
                least = where(low ^ swap, least + weight, least)
                most = where(high ^ swap, most + weight, most)
            noise = barrier(links, site, stream)
            lower[site], upper[site] = least * 4 > noise, most * 4 > noise
            apart |= lower[site] ^ upper[site]
        if not apart:
            return done + 1
    return sweeps

"""How many Gibbs sweeps it takes to converge from any start, where that can be proved.

Two proofs are tried: Dobrushin's condition, and the coalescence of a bounding chain.
"""

import math
from typing import Any

import numpy as np

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import broadcast, where
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import PackedModel, gibbs_threshold
from rareweak.ising.spins import ALL_LANES

_DISTANCE = 1e-5  # in total variation, from the model's law
_QUICK = 32
_PLATEAU = 0.9


def burn_in(model: Model, rng: np.random.Generator, limit: int, **signal: Any) -> int | None:
    """The number of sweeps that converge from any start, or None if `limit` sweeps prove none.

    For chains with signal, `signal` holds their `signal_sites` and `signal_strength`.
    """
    dobrushin = _dobrushin_sweeps(model)
    is_worth_trying = dobrushin > _QUICK and not model.uniform
    if is_worth_trying and (sweeps := coalescence(model, rng, limit, **signal)):
        # If 64 chains all coalesce within T sweeps, one fails to do so in 3 T with probability
        # about 3! / 64^3, since failure probabilities multiply over successive stretches.
        return int(min(3 * sweeps, dobrushin))
    return int(dobrushin) if dobrushin <= 3 * limit else None


def dobrushin_coefficient(model: Model) -> float:
    """A bound on the total influence of the other sites on any one site."""
    return float(model.row_sums(lambda q: np.tanh(np.abs(q))).max())


def _dobrushin_sweeps(model: Model) -> float:
    """The burn-in that Dobrushin's condition gives, or infinity if it does not hold.

    Each sweep multiplies the probability that two coupled chains differ at a site by at most the
    coefficient.
    """
    coefficient = dobrushin_coefficient(model)
    if coefficient >= 1:
        return math.inf
    return math.ceil(math.log(_DISTANCE / model.n) / math.log(max(coefficient, 1e-300)))


def coalescence(model: Model, rng: np.random.Generator, limit: int, **signal: Any) -> int | None:
    """The sweeps until Huber's (1998) bounding chain coalesces in all lanes, or None.

    It gives up at `limit`, or when doubling the run hardly lowers the number of undecided sites.
    """
    packed = PackedModel.of(model, np.float32, panels=False)._replace(**signal)
    lower, stream = np.zeros(model.n, dtype=np.uint64), lane_stream(rng)
    upper = lower + ALL_LANES
    done, undecided = 0, math.inf
    while done < limit:
        done += _sweep_bounds(packed, lower, upper, stream, min(max(done, 4), limit - done))
        before, undecided = undecided, int(np.bitwise_count(lower ^ upper).sum())
        if not undecided:
            return done
        if undecided > _PLATEAU * before:
            break
    return None


@kernel
def _sweep_bounds(
    packed: PackedModel, lower: Words, upper: Words, stream: Stream, sweeps: int
) -> int:
    """Update a lower and an upper state, between which the chains from all starts lie.

    Returns the number of sweeps made, which is less than `sweeps` if the two meet sooner.
    """
    for done in range(sweeps):
        apart = np.uint64(0)
        for site in range(len(lower)):
            least = most = broadcast(packed.offsets[site], lower)
            for k in range(packed.starts[site], packed.starts[site + 1]):
                weight, low, high = (
                    packed.weights[k],
                    lower[packed.neighbours[k]],
                    upper[packed.neighbours[k]],
                )
                swap = (low ^ high) * np.uint64(weight < 0)
                least = where(low ^ swap, least + weight, least)
                most = where(high ^ swap, most + weight, most)
            noise = gibbs_threshold(packed, site, stream)
            lower[site], upper[site] = least * 4 > noise, most * 4 > noise
            apart |= lower[site] ^ upper[site]
        if not apart:
            return done + 1
    return sweeps

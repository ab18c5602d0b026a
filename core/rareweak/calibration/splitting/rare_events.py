"""Patterns of rare events for importance sampling, drawn so that every kind is well covered."""

import numpy as np
from scipy import special

from rareweak.arrays import Floats, Ints

RARE = 0.01
"""An event is rare if fewer than this are expected in a data set."""

_MOST_EXPECTED = 0.5  # of all the rare events together, so that most data sets have none
_NEGLIGIBLE = 1e-32
_COUNTS = (1, 2.5, 6)


def rarest(expected: Floats) -> Ints:
    """Which events, expected this often, to treat as rare."""
    order = np.argsort(expected, kind="stable")
    return order[(expected[order] < RARE) & (np.cumsum(expected[order]) <= _MOST_EXPECTED)]


class TiltedMixture:
    """A mixture of tilts. Each makes a few events likely among those of one side that are rarer
    than some power of ten."""

    def __init__(self, expected: Floats, sides: Ints, trials: int) -> None:
        expected = np.maximum(expected, _NEGLIGIBLE)
        decades = np.ceil(np.log10(expected))
        groups = [
            expected * ((sides == side) & (decades <= decade))
            for side, decade in np.unique(np.column_stack([sides, decades]), axis=0)
        ]
        tilts = [np.maximum(expected, n * group / group.sum()) for group in groups for n in _COUNTS]
        self._trials, self._probabilities = trials, np.minimum(np.array(tilts) / trials, 0.75)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Ints, Floats]:
        """How often each event occurs, as [pattern, event], and each pattern's log probability,
        less the log of its binomial coefficients."""
        probabilities = self._probabilities[rng.integers(len(self._probabilities), size=count)]
        if self._trials == 1:
            counts = (rng.random(probabilities.shape) < probabilities).astype(np.int64)
        else:
            counts = rng.binomial(self._trials, probabilities)
        none = self._trials * np.log1p(-self._probabilities).sum(axis=1)
        by_tilt = counts.astype(np.float64) @ special.logit(self._probabilities).T + none
        return counts, special.logsumexp(by_tilt, axis=1) - np.log(len(none))

"""Any model with few enough sites to list all its states."""

from collections.abc import Iterator

import numpy as np

from rareweak.arrays import Words
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.compiled.lanes import LANES
from rareweak.ising.exact.symmetric import choose, cumulative_probabilities
from rareweak.ising.links import log_weights
from rareweak.ising.sampler import Traits
from rareweak.ising.spins import pack
from rareweak.ising.statistics import Statistics

MAX_SITES = 20


class Enumeration:
    """The probability of each state, where bit i of a state's number is the spin at site i."""

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics
        self._n = len(statistics.order)
        self._cumulative = cumulative_probabilities(self._log_weights(self._all_states()))
        self.traits = Traits("enumeration", seconds=2e-5)

    def law(self) -> DiscreteLaw:
        """The joint law of all the statistics."""
        blocks = self._all_states()
        return DiscreteLaw(self._statistics.of_words(blocks)[: 2**self._n], self._log_weights(blocks))

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        for _ in range(count):
            yield self._packed(choose(self._cumulative, rng))[0]

    def _packed(self, states: np.ndarray) -> Words:
        octets = states.astype("<u4").view(np.uint8).reshape(-1, 4)
        return pack(np.unpackbits(octets, axis=1, count=self._n, bitorder="little").view(bool))

    def _all_states(self) -> Words:
        return self._packed(np.arange(max(2**self._n, LANES)))

    def _log_weights(self, blocks: Words) -> np.ndarray:
        return log_weights(self._statistics.links, blocks)[: 2**self._n]

"""Any model with few enough sites to list all its states."""

from collections.abc import Iterator

import numpy as np

from rareweak.arrays import Bools, Ints, Words
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.ising.exact.symmetric import choose, cumulative_probabilities
from rareweak.ising.sampler import SamplerProperties
from rareweak.ising.spins import pack
from rareweak.ising.statistics import ENERGY, Statistics

MAX_SITES = 20


class Enumeration:
    """The probability of each state, where bit i of a state's number is the spin at site i."""

    properties = SamplerProperties("enumeration", seconds=2e-5)

    def __init__(self, statistics: Statistics) -> None:
        self._n = len(statistics.order)
        table = statistics.of_rows(self._rows(np.arange(2**self._n)))
        self._law = DiscreteLaw(table, table[:, ENERGY])
        self._cumulative = cumulative_probabilities(table[:, ENERGY])

    def law(self) -> DiscreteLaw:
        """The joint law of all the statistics."""
        return self._law

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        for _ in range(count):
            yield pack(self._rows(choose(self._cumulative, rng)))[0]

    def _rows(self, states: Ints) -> Bools:
        octets = states.astype("<u4").view(np.uint8).reshape(-1, 4)
        return np.unpackbits(octets, axis=1, count=self._n, bitorder="little").view(np.bool_)

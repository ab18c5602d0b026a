"""The steps that chains take. Each leaves the model's law unchanged."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rareweak.arrays import Words
from rareweak.compiled.streams import Stream
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.clusters import Bonds, swendsen_wang
from rareweak.ising.links import FEW_ENTRIES, Links
from rareweak.ising.models.model import Model

_SWEEPS_PER_CLUSTER_MOVE = 3
_MAX_CLUSTER_SITES = 300_000  # labels take 256 bytes a site
_MAX_CLUSTER_DEGREE = 32


class Stepper(Protocol):
    """Advances a state: [site], or [replica, site] with the model's own replica last."""

    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float:
        """The rough cost of one step."""

    def advance(self, state: Words, stream: Stream, steps: int) -> None: ...


@dataclass(frozen=True)
class Moves:
    """A global flip, then steps that are each a sweep, or a cluster move and a few sweeps."""

    links: Links
    bonds: Bonds | None = None

    @classmethod
    def of(cls, model: Model) -> "Moves":
        return cls(Links.of(model, np.float32))

    def with_clusters(self) -> "Moves | None":
        """These moves with cluster moves added, unless Q is too large or too dense for them."""
        n, entries = len(self.links.field), len(self.links.weights)
        sparse = 0 < entries <= max(_MAX_CLUSTER_DEGREE * n, FEW_ENTRIES)
        if not sparse or self.links.panels.size or n > _MAX_CLUSTER_SITES:
            return None
        return Moves(self.links, Bonds.of(self.links))

    @property
    def name(self) -> str:
        return "gibbs_cluster" if self.bonds else "gibbs"

    @property
    def seconds(self) -> float:
        sweep = 3e-8 * len(self.links.field) + 1.2e-9 * self.links.entries()
        return sweep * (16 if self.bonds else 1)

    def advance(self, state: Words, stream: Stream, steps: int) -> None:
        gibbs.flip(self.links, state, stream)
        if self.bonds is None:
            gibbs.sweep(self.links, state, stream, steps, False, 1.0)
            return
        for _ in range(steps):
            swendsen_wang(self.bonds, state, stream)
            gibbs.sweep(self.links, state, stream, _SWEEPS_PER_CLUSTER_MOVE, False, 1.0)

    def retreat(self, state: Words, stream: Stream, steps: int) -> None:
        """The time reversal of `advance`."""
        if self.bonds is None:
            gibbs.sweep(self.links, state, stream, steps, True, 1.0)
        else:
            for _ in range(steps):
                gibbs.sweep(self.links, state, stream, _SWEEPS_PER_CLUSTER_MOVE, True, 1.0)
                swendsen_wang(self.bonds, state, stream)
        gibbs.flip(self.links, state, stream)

    def there_and_back(self, state: Words, stream: Stream, steps: int) -> None:
        """A kernel followed by its time reversal, which makes a reversible one."""
        self.advance(state, stream, steps)
        self.retreat(state, stream, steps)

"""The transitions of the Markov chains. Each leaves the model's distribution unchanged."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats, Words
from rareweak.compiled.streams import Stream
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.clusters import Bonds, swendsen_wang
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import FEW_ENTRIES, PackedModel
from rareweak.ising.spins import in_every_lane

_IMMOVABLE = 1e20
_SWEEPS_PER_CLUSTER_MOVE = 3
_MAX_CLUSTER_SITES = 300_000  # its trees take 256 bytes a site
_MAX_CLUSTER_DEGREE = 32


class Transition(Protocol):
    """A Markov transition on words [site], or on [replica, site] with the model's replica last."""

    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float:
        """The rough cost of one step."""

    def advance(self, state: Words, stream: Stream, steps: int) -> None: ...


@dataclass(frozen=True)
class Moves:
    """Gibbs sweeps, with Swendsen-Wang moves if there are `bonds`.

    `advance` first offers to flip all the spins. Each of its steps is then one sweep, or one
    cluster move and a few sweeps.
    """

    packed: PackedModel
    bonds: Bonds | None = None

    @classmethod
    def of(cls, model: Model) -> "Moves":
        return cls(PackedModel.of(model, np.float32))

    def with_clusters(self) -> "Moves | None":
        """These moves with cluster moves added, unless Q is too large or too dense for them."""
        n, entries = len(self.packed.field), len(self.packed.weights)
        sparse = 0 < entries <= max(_MAX_CLUSTER_DEGREE * n, FEW_ENTRIES)
        if not sparse or self.packed.panels.size or n > _MAX_CLUSTER_SITES:
            return None
        return Moves(self.packed, Bonds.of(self.packed))

    @property
    def name(self) -> str:
        return "gibbs_cluster" if self.bonds else "gibbs"

    @property
    def seconds(self) -> float:
        sweep = 3e-8 * len(self.packed.field) + 1.2e-9 * self.packed.entries()
        return sweep * (8 if self.bonds else 1)

    def advance(self, state: Words, stream: Stream, steps: int) -> None:
        gibbs.flip(self.packed, state, stream)
        if self.bonds is None:
            gibbs.sweep(self.packed, state, stream, steps, False, 1.0)
            return
        for _ in range(steps):
            swendsen_wang(self.bonds, state, stream)
            gibbs.sweep(self.packed, state, stream, _SWEEPS_PER_CLUSTER_MOVE, False, 1.0)

    def advance_reversed(self, state: Words, stream: Stream, steps: int) -> None:
        """The time reversal of `advance`."""
        if self.bonds is None:
            gibbs.sweep(self.packed, state, stream, steps, True, 1.0)
        else:
            for _ in range(steps):
                gibbs.sweep(self.packed, state, stream, _SWEEPS_PER_CLUSTER_MOVE, True, 1.0)
                swendsen_wang(self.bonds, state, stream)
        gibbs.flip(self.packed, state, stream)

    def holding(self, up: Bools, free: Bools) -> "Moves":
        """These moves, with the sites that are not `free` kept at their values in `up`."""
        if free.all():
            return self
        packed = self.packed.with_field(holding_field(self.packed.field, up, free))
        return Moves(packed, self.bonds and Bonds.of(packed))

    def start(self, up: Bools) -> "_GibbsRun":
        """64 chains at one state."""
        return _GibbsRun(self, in_every_lane(up))


@dataclass(frozen=True)
class _GibbsRun:
    moves: Moves
    words: Words

    def advance(self, stream: Stream, steps: int, backward: bool) -> None:
        (self.moves.advance_reversed if backward else self.moves.advance)(self.words, stream, steps)


def holding_field(field: NDArray[Any], up: Bools, free: Bools) -> Floats:
    """The field, but so strong at the sites that are not `free` that no move changes them."""
    return np.where(free, field, np.where(up, _IMMOVABLE, -_IMMOVABLE))

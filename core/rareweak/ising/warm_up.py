"""Small runs that between them compile every Ising kernel."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rareweak.ising.models import matrices, named
from rareweak.ising.models.model import Model
from rareweak.ising.operations import sample, test


def warm_up_steps() -> list[Callable[[], None]]:
    """Each step takes a few seconds the first time, and then loads its kernels from disk."""
    field = np.linspace(-1, 1, 24)
    models: list[Callable[[], Model]] = [
        partial(named.cycle, 1.0, n=24),
        partial(named.cycle, 1.0, n=24, field=field),
        partial(named.curie_weiss, 1.0, n=24),
        partial(named.curie_weiss, 1.0, n=24, field=field),
        partial(named.regular, 3.0, 16, n=24),
        _two_unequal_modes,
    ]
    return [partial(_exercise, build) for build in models]


def _exercise(build: Callable[[], Model]) -> None:
    model = build()
    test(sample(model, seed=0).samples[0], model, seed=0, draws=64)


def _two_unequal_modes() -> Model:
    """Two frustrated blocks in mixed fields, which only parallel tempering samples."""
    block = np.full((16, 16), 0.25) - np.eye(16) / 4
    block[0, 1] = block[1, 0] = -0.1
    return matrices.from_matrix(np.kron(np.eye(2), block), field=np.tile([0.6, -0.55], 16))

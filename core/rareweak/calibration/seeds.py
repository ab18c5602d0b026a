"""Seeds, and the independent random streams that derive from them."""

import secrets
from typing import NamedTuple

import numpy as np

MAX_SEED = 2**31 - 1
"""R and JavaScript hold every integer up to this one exactly."""


def seed_or_fresh(seed: int | None) -> int:
    """The seed that the caller gave, or else a new one."""
    return secrets.randbelow(MAX_SEED + 1) if seed is None else seed


class SeedSequence(NamedTuple):
    """A place in the tree of streams below a seed. Each chunk of work has its own."""

    seed: int
    path: tuple[int, ...] = ()

    def child(self, index: int) -> "SeedSequence":
        return SeedSequence(self.seed, (*self.path, index))

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=self.path))


SAMPLES = (2**32 - 1,)
"""The path for data that callers sample, so that they are not the same seed's null draws."""

REPLICATES = (2**32 - 2,)
"""The path for the data sets of a power study."""

SPLITTING = (2**32 - 3,)
"""The path for multilevel splitting."""

PILOT = SeedSequence(MAX_SEED + 1)
"""Drives pilot runs, so that the sampler depends on the model alone. No caller's seed equals it."""

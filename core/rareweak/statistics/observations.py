"""Observations as p-values under their null, ready for the statistics."""

from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.statistics.nulls import MultinomialNull, PermutationNull, UniformNull
from rareweak.statistics.precise import Tally
from rareweak.statistics.registry import LOG_TINY


class ScoredObservations(NamedTuple):
    """u = P(a null observation is at least as extreme), for each observation."""

    logits: Floats
    """log(u / (1 - u)), in the order of the observations."""
    tally: Tally
    null: UniformNull | MultinomialNull | PermutationNull

    @classmethod
    def continuous(cls, logits: Floats) -> "ScoredObservations":
        """Of p-values that are uniform under the null. Takes over `logits`."""
        logits[logits == -np.inf] = LOG_TINY
        return cls(logits, Tally.continuous(logits), UniformNull(len(logits)))

    @classmethod
    def discrete(cls, levels: Ints, log_weights: Floats) -> "ScoredObservations":
        """Of observations at `levels` (0 is the most extreme), which have these null weights."""
        possible = np.where(np.isneginf(log_weights), LOG_TINY + log_weights.max(), log_weights)
        return cls._of_levels(levels, MultinomialNull(len(levels), possible))

    @classmethod
    def pooled(cls, values: Floats, null_sample: Floats) -> "ScoredObservations":
        """Of `values`, large when extreme, ranked in one pool with a sample from their null.

        Treating the sample's distribution as the null law would reject far too often.
        """
        _, levels, sizes = np.unique(
            -np.concatenate([values, null_sample]), return_inverse=True, return_counts=True
        )
        return cls._of_levels(levels[: len(values)], PermutationNull(len(values), np.log(sizes)))

    @classmethod
    def _of_levels(
        cls, levels: Ints, null: MultinomialNull | PermutationNull
    ) -> "ScoredObservations":
        counts = np.bincount(levels, minlength=len(null.logits))
        return cls(null.logits[levels], Tally(null.logits, counts[np.newaxis], null.n), null)

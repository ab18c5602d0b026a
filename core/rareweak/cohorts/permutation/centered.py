"""The terms of `centered`: residuals under an Ising model of who carries each site."""

import math

import numpy as np

from rareweak import ising
from rareweak.arrays import Floats
from rareweak.cohorts.calls import MISSING, Calls
from rareweak.cohorts.permutation.groups import Groups


def residual_sums(copies: Calls, signs: Floats, groups: Groups) -> Floats:
    """Each individual's sum of residuals, under a model that is fitted without the labels.

    They are scaled so that their sum over the cases has mean 0 and variance 1.
    """
    is_called = copies != MISSING
    carriers = (copies > 0) & is_called
    model, spins = ising.fit(carriers.T), np.where(carriers, 1.0, -1.0)
    pulls = model.couplings @ spins + model.uniform * (spins.sum(axis=0) - spins)
    residuals = (spins - np.tanh(pulls + model.field[:, np.newaxis])) * is_called
    sizes = np.diff(groups.starts)
    stratum = groups.strata
    # Centring each site on its calls keeps missing calls from looking like signal.
    sums, counts = (
        np.add.reduceat(a, groups.starts[:-1], axis=1, dtype=float) for a in (residuals, is_called)
    )
    totals = signs @ (residuals - (sums / np.maximum(counts, 1))[:, stratum] * is_called)
    weights = groups.cases * (sizes - groups.cases) / np.maximum(sizes * (sizes - 1), 1)
    return np.asarray(totals / math.sqrt(max(totals**2 @ weights[stratum], 1e-12)))

"""Each site's null probability of +1, which orders the sites for `hc_star`.

The order must depend on the model alone: ordering by the observed local fields has no power.
"""

import numpy as np

from rareweak.arrays import Floats
from rareweak.ising.exact.band import Band
from rareweak.ising.models.model import Model

_TOLERANCE = 1e-14
_WORK = 2e8


def site_probabilities(model: Model, band: Band | None) -> Floats:
    """Each site's probability of +1: exact for a narrow band, and otherwise by mean field."""
    if model.is_symmetric or not model.field.any():
        return np.full(model.n, 0.5)  # all sites tie, which is all that the order needs
    return band.marginals() if band else (1 + _mean_field(model)) / 2


def _mean_field(model: Model) -> Floats:
    """The mean spins m that solve m = tanh(field + Qm), by damped iteration."""
    means = np.zeros(model.n)
    for _ in range(int(np.clip(_WORK / (model.n + model.couplings.nnz), 60, 1000))):
        step = (np.tanh(model.field + model.multiply(means)) - means) / 2
        means += step
        if np.abs(step).max() < _TOLERANCE:
            break
    return means

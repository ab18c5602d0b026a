"""Expected copies of an allele, which need not be whole numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Singles


def mean_filled(values: NDArray[Any], name: str) -> Singles:
    """A copy of [individual, site], with each site's mean in place of NaN and masked entries."""
    dosages = np.array(np.ma.filled(values, np.nan), dtype=np.float32, order="F")
    checks.require(~((dosages < 0) | (dosages > 2)), dosages, name, "dosages run from 0 to 2.")
    is_missing = np.isnan(dosages)
    if is_missing.any():
        dosages[is_missing] = 0
        means = dosages.sum(axis=0, dtype=np.float64) / np.maximum((~is_missing).sum(axis=0), 1)
        np.copyto(dosages, means, where=is_missing, casting="same_kind")
    # Rounding in the mean of a constant site could otherwise pass for variation.
    dosages[:, dosages.min(axis=0) == dosages.max(axis=0)] = 0
    return dosages

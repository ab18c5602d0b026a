"""A cohort's sites as the kernels read them: who carries each, and the law of its count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Ints

MOMENTS = FIXED_MEAN, FIXED_VARIANCE, MEAN, VARIANCE, ALLELES = range(5)
"""Of a site's count in the cases: over the strata where it has every call; and over all of them,
with missing calls shared evenly between the labels. Then its total."""

FEW_ALLELES = 48
"""A site with no more than this has a coarse law."""


class Sites(NamedTuple):
    """The rarer allele of each site is the one that is listed."""

    members: NDArray[np.uint32]
    bounds: Ints
    """[site, 3]: where in `members` its individuals with one copy start, those with two, and
    those with no call."""
    moments: Floats
    gap_starts: Ints
    """For each site, and one more: the first of its gaps, the strata where it lacks some calls."""
    gaps: Floats
    """[gap, 5]: the missing calls, the stratum's cases, its calls, their mean, and what times
    cases x controls is the variance."""
    law_starts: Ints
    first_counts: Ints
    pmf: Floats
    neg_log_ps: Floats

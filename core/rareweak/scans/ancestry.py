"""Whether a panel's allele frequencies show that it is not of the study's ancestry."""

import numpy as np

from rareweak.arrays import Floats

MISMATCH = (
    "The panel's allele frequencies differ from the study's, so its LD was not used: combined is "
    "Bonferroni's bound, which needs none. A panel of the study's ancestry gives more power."
)

_LEAST_FREQUENCY = 0.02  # below this on both sides, no difference can be large
_LARGE = 0.2
"""In units of sqrt(f (1 - f)): a difference of 0.1 at f = 0.5, and of 0.044 at f = 0.05."""
_STANDARD_ERRORS = 4
_SHARE_OF_SITES = 0.1
_FEWEST_SITES = 2  # one may be an error of genotyping


def frequencies_differ(study: Floats, panel: Floats, study_size: float, panel_size: int) -> bool:
    """Whether many sites differ by much, and by more than sampling explains.

    Minor alleles are compared, so it does not matter which allele either file counts.
    """
    study = np.minimum(study, 1 - study)
    is_telling = np.maximum(study, panel) >= _LEAST_FREQUENCY
    noise = _STANDARD_ERRORS**2 * (1 / (2 * study_size) + 1 / (2 * panel_size))
    mean = (study + panel) / 2
    differs = (study - panel) ** 2 > max(_LARGE**2, noise) * mean * (1 - mean)
    count = np.count_nonzero(differs & is_telling)
    return bool(count >= max(_SHARE_OF_SITES * np.count_nonzero(is_telling), _FEWEST_SITES))

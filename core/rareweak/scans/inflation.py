"""Whether a scan's p-values are smaller throughout than chance would make them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from rareweak.data.messages import quoted

_HIGH = 1.1
_FALSE_ALARMS = 0.01
_FEWEST_SETS = 20  # among fewer, a few true findings would move the median


def factor(p_values: Sequence[float]) -> float:
    """The chi-square of the median p-value, over that of a half (Devlin and Roeder, 1999)."""
    return float(special.chdtri(1, max(np.median(p_values), 1e-300)) / special.chdtri(1, 0.5))


def warning(by_trait: Mapping[str | None, Sequence[float]]) -> str | None:
    """Given if a factor is high, and higher than that many valid p-values would give by chance."""
    high = [
        f"{factor(p_values):.2f}" + ("" if trait is None else f" for {quoted(trait)}")
        for trait, p_values in by_trait.items()
        if len(p_values) >= _FEWEST_SETS
        and factor(p_values) > _HIGH
        and _chance_of_median(p_values) < _FALSE_ALARMS / len(by_trait)
    ]
    if not high:
        return None
    return (
        f"The inflation is high: {', '.join(high)}. Unless many sets truly matter, the p-values "
        "are too small. Look for ancestry, batches or relatives that were not adjusted for."
    )


def _chance_of_median(p_values: Sequence[float]) -> float:
    middle = (len(p_values) + 1) / 2
    return float(special.betainc(middle, middle, np.median(p_values)))

"""Detection boundaries: how sparse and how weak a signal can be, and still be found."""

from rareweak.boundaries.engine import (
    from_cumulant_function,
    from_cumulant_table,
    from_quantile_function,
    from_quantile_table,
    from_rate_function,
    from_rate_table,
)
from rareweak.boundaries.named import Curve, CurvePoint, LeastStrength, curve, inverse, of_family
from rareweak.boundaries.plot import plot
from rareweak.boundaries.results import Boundary, ErrorBounds, FiniteBoundary
from rareweak.boundaries.spins import Detectability, of_ising

__all__ = [
    "Boundary",
    "Curve",
    "CurvePoint",
    "Detectability",
    "ErrorBounds",
    "FiniteBoundary",
    "LeastStrength",
    "curve",
    "from_cumulant_function",
    "from_cumulant_table",
    "from_quantile_function",
    "from_quantile_table",
    "from_rate_function",
    "from_rate_table",
    "inverse",
    "of_family",
    "of_ising",
    "plot",
]

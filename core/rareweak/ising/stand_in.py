"""A small lattice that has the critical values of a huge one.

Without a field, and with correlations that reach only a few sites, each statistic has mean 0 and a
normal law whose variance does not depend on the size. Sides that are far longer than those
correlations can therefore be shortened, and joined into rings so that they gain no edges.
"""

import math

import numpy as np

from rareweak.calibration.seeds import PILOT
from rareweak.ising.chains import bounding
from rareweak.ising.models import graphs
from rareweak.ising.models.edges import on_edges
from rareweak.ising.models.model import Model

_LEAST_SITES = 250_000
_SITES = 30_000
_FREE_SIDE = 400  # shortening a side with free edges ignores them, which needs them to be few
_SWEEPS_PER_SITE = 0.6  # of a side: bounding chains meet that soon only if correlations are short


def stand_in(model: Model) -> Model | None:
    """None unless the model is such a lattice."""
    layout, couplings = model.layout, model.couplings
    if not layout.shape or model.n < _LEAST_SITES or model.field.any() or not couplings.nnz:
        return None
    longest = next(
        side
        for side in (round(2 ** (step / 4)) for step in range(8, 100))
        if math.prod(min(side, own) for own in layout.shape) >= _SITES
    )
    is_cut = [side > longest and (layout.periodic or side >= _FREE_SIDE) for side in layout.shape]
    sides = [longest if cut else side for side, cut in zip(layout.shape, is_cut, strict=True)]
    n, ends = math.prod(sides), graphs.lattice(sides, [layout.periodic or cut for cut in is_cut])
    if 2 * n > model.n:
        return None
    unit = on_edges(1.0, n, ends, None)
    small = Model(unit.couplings * (couplings.data[0] / unit.couplings.data[0]), np.zeros(n))
    sweeps = bounding.coalescence(small, PILOT.generator(), int(_SWEEPS_PER_SITE * longest))
    return small if sweeps else None

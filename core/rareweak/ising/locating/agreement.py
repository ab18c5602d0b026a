"""The check of a model's fit: how well sites two steps apart agree.

Every null here says that dependence stops at a site's neighbours. If it reaches further, these
pairs agree more in the data than in the draws, and regions stand out that are only clumps.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rareweak.arrays import Bools, Floats, Singles, Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, broadcast, convert, store
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import PackedModel, half_local_field, panel_space, uniform_total


@dataclass(frozen=True)
class Agreement:
    """The mean of x_j x_k over pairs with a common neighbour i, weighted by G_ij G_ik.

    The pairs of one i sum to (Gx)_i^2, less a constant, so the whole takes one product with G. Each
    i counts in proportion to its number of neighbours, and not to its square.
    """

    packed: PackedModel
    weights: Singles
    constant: float

    @classmethod
    def of(cls, graph: sparse.csr_array, is_called: Bools) -> "Agreement | None":
        """Over the sites whose neighbours all have a call. None if none of them has two."""
        model = Model(graph / np.abs(graph.data).max(initial=1e-300), np.zeros(len(is_called)))
        squares, sizes = model.row_sums(np.square), model.row_sums(np.abs)
        is_used = (np.diff(graph.indptr) > 1) & (abs(graph) @ ~is_called == 0) & (squares > 1e-20)
        if not is_used.any():
            return None
        weights = is_used / np.where(is_used, squares, 1)
        weights /= max(weights @ (sizes**2 - squares), 1e-9)
        return cls(PackedModel.of(model, np.float32), weights.astype(np.float32), weights @ squares)

    def of_words(self, words: Words) -> Floats:
        """In each lane."""
        # Rounding makes ties of values that differ only by the order of their terms.
        return np.round(_weighted_squares(self.packed, self.weights, words) - self.constant, 9)


@kernel
def _weighted_squares(packed: PackedModel, weights: Singles, words: Words) -> Floats:
    total, panel = uniform_total(packed, words), panel_space(packed, words)
    sums, result = broadcast(0.0, words), np.empty(LANES)
    for site in range(len(words)):
        half = half_local_field(packed, words, np.uint64(site), total, panel, False)
        sums += convert(half * half * weights[site], np.float64)
    store(result, 0, sums * 4)
    return result

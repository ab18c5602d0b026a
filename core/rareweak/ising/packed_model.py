"""An Ising model as the plain arrays that kernels take, and the sums that several kernels need."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rareweak.arrays import Words
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import Lanes, broadcast, load, prefetch, store, where, width
from rareweak.compiled.streams import Stream, logistic
from rareweak.ising.models.model import Model

FEW_ENTRIES = 100_000
"""Up to this many entries, Q is kept in compressed rows however full it is."""

_PANEL = 4
_CACHED_SITES = 2**16  # past this many, the spins of neighbours are fetched ahead of time
_LOOKAHEAD = 6

AnyWords: TypeAlias = NDArray[np.unsignedinteger[Any]]
"""Words of 64 lanes or of fewer."""


class PackedModel(NamedTuple):
    """The couplings Q and the field, as arrays whose dtype sets a kernel's precision.

    Q is the sum of three parts, any of which may be empty: a sparse matrix in compressed rows
    (`starts`, `neighbours`, `weights`), one coupling common to all pairs (`uniform`), and a dense
    matrix (`panels`). Indices are unsigned, which spares numba a check for negative ones.
    """

    starts: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]
    weights: NDArray[Any]
    uniform: Any
    panels: NDArray[Any]
    """A dense Q as [panel, column, row], where a panel is four rows that share each load of a spin.

    Couplings between the four sites of a panel stay in the compressed rows, so a panel's sums
    remain right while those four sites are updated.
    """
    offsets: NDArray[Any]
    """Minus half of each row's sum, without the uniform part: (Qx) / 2 when all spins are -1."""
    field: NDArray[Any]
    signal_sites: Words
    """For power studies: the sites that have signal in each lane. Only Gibbs updates read it."""
    signal_strength: Any
    """What is added to the field at those sites."""

    @classmethod
    def of(
        cls, model: Model, dtype: type[np.floating[Any]], *, panels: bool = True
    ) -> "PackedModel":
        q, dense = model.couplings, np.empty((0, model.n, _PANEL))
        if panels and q.nnz > max(model.n**2 / 2, FEW_ENTRIES):
            q, dense = _split_into_panels(q)

        return cls(
            starts=_frozen(q.indptr, np.int32).view(np.uint32),
            neighbours=_frozen(q.indices, np.int32).view(np.uint32),
            weights=_frozen(q.data, dtype),
            uniform=dtype(model.uniform),
            panels=_frozen(dense, dtype),
            offsets=_frozen(model.couplings @ np.full(model.n, -0.5), dtype),
            field=_frozen(model.field, dtype),
            signal_sites=np.empty(0, dtype=np.uint64),
            signal_strength=dtype(0),
        )

    def with_field(self, field: NDArray[Any]) -> "PackedModel":
        """The same couplings in another field."""
        return self._replace(field=_frozen(field, self.field.dtype.type))

    def entries(self) -> float:
        """The work of one product with Q, in entries of compressed rows."""
        return len(self.weights) + self.panels.size / 2


def _frozen(array: NDArray[Any], dtype: type[np.number[Any]]) -> NDArray[Any]:
    """Writable arrays would be another numba type, and compile every kernel again."""
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.setflags(write=False)
    return view


def _split_into_panels(q: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.float64]]:
    n = q.shape[0]
    dense = np.pad(q.toarray(), ((0, -n % _PANEL), (0, 0)))
    within = np.arange(len(dense))[:, np.newaxis] // _PANEL == np.arange(n) // _PANEL
    rows, cols = np.nonzero(within[:n])
    near = sparse.csr_array((dense[rows, cols], (rows, cols)), shape=q.shape)
    dense[within] = 0
    return near, dense.reshape(-1, _PANEL, n).transpose(0, 2, 1)


@inline
def uniform_total(packed: PackedModel, words: AnyWords) -> Lanes:
    """The sum of the spins in each lane, if the uniform coupling needs it, and otherwise 0."""
    total = broadcast(packed.uniform, words) * 0
    if packed.uniform:
        for bits in words:
            total = where(bits, total + 1, total - 1)
    return total


@kernel
def panel_space(packed: PackedModel, words: AnyWords) -> NDArray[Any]:
    """Scratch space for `half_local_field`."""
    return np.empty((_PANEL, 8 * words.itemsize), dtype=packed.field.dtype)


@inline
def half_local_field(
    packed: PackedModel,
    words: AnyWords,
    site: np.uint64 | int,
    total: Lanes,
    panel: NDArray[Any],
    backward: bool,
) -> Lanes:
    """Half of the field that the other spins exert on a site, (Qx)[site] / 2, in each lane.

    Starting from `offsets`, each neighbour at +1 adds its whole weight, so the half takes only one
    masked addition for each. `total` is `uniform_total`. Sites must be visited in order, forward or
    `backward`, because `panel` is filled at the first site of each four.
    """
    if len(words) > _CACHED_SITES:
        later = np.int64(site) + (-_LOOKAHEAD if backward else _LOOKAHEAD)
        if 0 <= later < len(words):
            for k in range(packed.starts[later], packed.starts[later + 1]):
                prefetch(words, packed.neighbours[k])
    local_field = broadcast(packed.offsets[site], words)
    for k in range(packed.starts[site], packed.starts[site + 1]):
        local_field = where(
            words[packed.neighbours[k]], local_field + packed.weights[k], local_field
        )
    if packed.uniform:
        local_field += where(words[site], total - 1, total + 1) * (packed.uniform / 2)
    if len(packed.panels):
        index, row = divmod(np.int64(site), _PANEL)
        if (row == _PANEL - 1 or site == len(words) - 1) if backward else row == 0:
            _fill_panel(packed.panels[index], words, panel)
        local_field += load(panel, row, width(words))
    return local_field


@inline
def _fill_panel(weights: NDArray[Any], words: AnyWords, panel: NDArray[Any]) -> None:
    a = b = c = d = broadcast(weights.dtype.type(0), words)
    for column in range(len(words)):
        bits = words[column]
        a, b = where(bits, a + weights[column, 0], a), where(bits, b + weights[column, 1], b)
        c, d = where(bits, c + weights[column, 2], c), where(bits, d + weights[column, 3], d)
    store(panel, 0, a)
    store(panel, 1, b)
    store(panel, 2, c)
    store(panel, 3, d)


@inline
def gibbs_threshold(packed: PackedModel, site: np.uint64 | int, stream: Stream) -> Lanes:
    """Draw the random threshold of a Gibbs update: the site becomes +1 if 2 (Qx)[site] exceeds it.

    The threshold is logistic noise minus twice the site's field.
    """
    noise = logistic(stream) - 2 * packed.field[site]
    if len(packed.signal_sites):
        noise = where(packed.signal_sites[site], noise - 2 * packed.signal_strength, noise)
    return noise


@inline
def field_energy(packed: PackedModel, words: Words) -> Lanes:
    """The field's part of the log probability, field'x, in each lane."""
    energy = broadcast(packed.uniform, words) * 0
    for site in range(len(words)):
        energy = where(words[site], energy + packed.field[site], energy - packed.field[site])
    return energy

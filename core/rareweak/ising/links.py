"""A model as kernels read it, and the sums over it that they share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rareweak.arrays import Words
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import Lanes, load, prefetch, spread, store, where, width
from rareweak.compiled.streams import Stream, logistic
from rareweak.ising.models.model import Model

FEW_ENTRIES = 100_000
"""Up to this many entries, Q is kept in compressed rows however full it is."""

_PANEL = 4
_CACHED_SITES = 2**16  # past this many, the spins of neighbours are fetched ahead of time
_LOOKAHEAD = 6

AnyWords: TypeAlias = NDArray[np.unsignedinteger[Any]]
"""Words of 64 lanes or of fewer."""


class Links(NamedTuple):
    """Q as the sum of three parts, with the field. Their dtype sets a kernel's precision.

    The parts are compressed rows, a coupling common to all pairs, and dense panels. Indices are
    unsigned, which spares numba a check for negative ones.
    """

    starts: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]
    weights: NDArray[Any]
    uniform: Any
    panels: NDArray[Any]
    """A dense Q as [panel, column, row]: four rows share each load of a spin. Couplings within a
    panel stay in the compressed rows, so the rest holds still while those four sites change."""
    offsets: NDArray[Any]
    """Minus half the sum of each row, less its uniform part."""
    field: NDArray[Any]
    marks: Words
    """Empty, or the sites where each lane's field is larger by `boost`. Only sweeps read it."""
    boost: Any

    @classmethod
    def of(cls, model: Model, dtype: type[np.floating[Any]], *, panels: bool = True) -> "Links":
        q, dense = model.couplings, np.empty((0, model.n, _PANEL))
        if panels and q.nnz > max(model.n**2 / 2, FEW_ENTRIES):
            q, dense = _split(q)

        def frozen(array: NDArray[Any], kind: type[np.number[Any]] = dtype) -> NDArray[Any]:
            # Writable arrays would be another numba type, and compile every kernel again.
            view = np.ascontiguousarray(array, dtype=kind).view()
            view.setflags(write=False)
            return view

        return cls(
            starts=frozen(q.indptr, np.int32).view(np.uint32),
            neighbours=frozen(q.indices, np.int32).view(np.uint32),
            weights=frozen(q.data),
            uniform=dtype(model.uniform),
            panels=frozen(dense),
            offsets=frozen(model.couplings @ np.full(model.n, -0.5)),
            field=frozen(model.field),
            marks=np.empty(0, dtype=np.uint64),
            boost=dtype(0),
        )

    def entries(self) -> float:
        """The work of one product with Q, in entries of compressed rows."""
        return len(self.weights) + self.panels.size / 2


def _split(q: sparse.csr_array) -> tuple[sparse.csr_array, NDArray[np.float64]]:
    n = q.shape[0]
    dense = np.pad(q.toarray(), ((0, -n % _PANEL), (0, 0)))
    within = np.arange(len(dense))[:, np.newaxis] // _PANEL == np.arange(n) // _PANEL
    rows, cols = np.nonzero(within[:n])
    near = sparse.csr_array((dense[rows, cols], (rows, cols)), shape=q.shape)
    dense[within] = 0
    return near, dense.reshape(-1, _PANEL, n).transpose(0, 2, 1)


@inline
def uniform_total(links: Links, words: AnyWords) -> Lanes:
    """sum(x), where the uniform coupling needs it, and otherwise 0."""
    total = spread(links.uniform, words) * 0
    if links.uniform:
        for bits in words:
            total = where(bits, total + 1, total - 1)
    return total


@kernel
def panel_space(links: Links, words: AnyWords) -> NDArray[Any]:
    """Scratch space for `half_pull`."""
    return np.empty((_PANEL, 8 * words.itemsize), dtype=links.field.dtype)


@inline
def half_pull(
    links: Links,
    words: AnyWords,
    site: np.uint64 | int,
    total: Lanes,
    panel: NDArray[Any],
    backward: bool,
) -> Lanes:
    """(Qx)[site] / 2, by one masked addition for each neighbour. `total` is `uniform_total`.

    Sites must be visited in order, forward or `backward`, so that `panel` is filled in time.
    """
    if len(words) > _CACHED_SITES:
        later = np.int64(site) + (-_LOOKAHEAD if backward else _LOOKAHEAD)
        if 0 <= later < len(words):
            for k in range(links.starts[later], links.starts[later + 1]):
                prefetch(words, links.neighbours[k])
    pull = spread(links.offsets[site], words)
    for k in range(links.starts[site], links.starts[site + 1]):
        pull = where(words[links.neighbours[k]], pull + links.weights[k], pull)
    if links.uniform:
        pull += where(words[site], total - 1, total + 1) * (links.uniform / 2)
    if len(links.panels):
        index, row = divmod(np.int64(site), _PANEL)
        if (row == _PANEL - 1 or site == len(words) - 1) if backward else row == 0:
            _fill_panel(links.panels[index], words, panel)
        pull += load(panel, row, width(words))
    return pull


@inline
def _fill_panel(weights: NDArray[Any], words: AnyWords, panel: NDArray[Any]) -> None:
    a = b = c = d = spread(weights.dtype.type(0), words)
    for column in range(len(words)):
        bits = words[column]
        a, b = where(bits, a + weights[column, 0], a), where(bits, b + weights[column, 1], b)
        c, d = where(bits, c + weights[column, 2], c), where(bits, d + weights[column, 3], d)
    store(panel, 0, a)
    store(panel, 1, b)
    store(panel, 2, c)
    store(panel, 3, d)


@inline
def barrier(links: Links, site: np.uint64 | int, stream: Stream) -> Lanes:
    """A heat-bath update makes the site +1 where 2 (Qx)[site] exceeds this."""
    noise = logistic(stream) - 2 * links.field[site]
    if len(links.marks):
        noise = where(links.marks[site], noise - 2 * links.boost, noise)
    return noise


@inline
def field_energy(links: Links, words: Words) -> Lanes:
    """field'x."""
    energy = spread(links.uniform, words) * 0
    for site in range(len(words)):
        energy = where(words[site], energy + links.field[site], energy - links.field[site])
    return energy

"""LD from a panel's genotypes, which are a factor of the correlation matrix as they stand.

A null score is the sum over the panel's individuals of their dosage times their own normal noise.
Sites in LD differ in few individuals, so each score is made from that of the most similar earlier
site, by adding only the differences. No matrix of all the pairs is held.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak import resources
from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled.bits import bit_count, lowest_bit
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, load, store
from rareweak.compiled.streams import Stream
from rareweak.sets import correlation, ghc
from rareweak.sets.ld import Ld, MatrixLd, fill_with_noise
from rareweak.sets.panel_sites import PanelSites

_STRIP = 64  # sites whose products with all earlier ones are held at once
_INDIVIDUALS_PER_SITE = 3  # with more, drawing from Cholesky's factor is quicker
_SMALL_MATRIX, _LARGEST_MATRIX = 32, 4000


def ld_of_panel(sites: PanelSites) -> Ld | None:
    """The sites must all vary. One site has no LD."""
    count = len(sites.dosages)
    if count == 1:
        return None
    if count > min(max(sites.individuals / _INDIVIDUALS_PER_SITE, _SMALL_MATRIX), _LARGEST_MATRIX):
        return PanelLd(sites)
    matrix = sites.correlations(sites.products(0, count))
    return MatrixLd(matrix, correlation.cholesky(matrix))


class _Differences(NamedTuple):
    """Each site's dosages, less those of its parent, as a sparse matrix."""

    parents: Ints
    """An earlier site, or -1 for none."""
    starts: Ints
    individuals: NDArray[np.uint32]
    values: Singles


class PanelLd:
    """For many sites."""

    def __init__(self, sites: PanelSites) -> None:
        dosages, count = sites.dosages, len(sites.dosages)
        self._sites, self.rank = sites, min(count, sites.individuals)
        self.pair_counts = ghc.count_pairs(np.empty((0, 0)))
        parents, squares = np.empty(count, np.int64), np.empty(count, np.float32)
        for first in range(0, count, _STRIP):
            resources.checkpoint()
            products = sites.products(first, min(first + _STRIP, count))
            _choose_parents(products, first, squares, parents)
            self.pair_counts += ghc.count_pairs(sites.correlations(products))
        self._differences = _Differences(parents, *_differences(dosages, parents))
        self.seconds = 1e-9 * len(self._differences.values) + 1.5e-8 * sites.individuals

    def variance(self, weights: Floats) -> float:
        sums = (weights * self._sites.scales).astype(np.float32) @ self._sites.dosages
        individuals = self._sites.individuals
        return float(sums[:individuals].var(dtype=np.float64) * individuals)

    def draw(self, stream: Stream, into: Singles) -> None:
        _draw(self._differences, self._sites.scales, self._sites.individuals, stream, into)


@kernel
def _choose_parents(products: Singles, first: int, squares: Singles, parents: Ints) -> None:
    """The nearest earlier site, if it is nearer than a site without any minor allele."""
    for site in range(first, first + len(products)):
        given = products[site - first]
        squares[site] = given[site]
        # The largest of these keys has both the least distance and its site, with no branch.
        best = 0
        for other in range(site):
            saving = int(2 * given[other] - squares[other])
            best = max(best, saving << 32 | other + 1)
        parents[site] = (best & 0xFFFFFFFF) - 1


@kernel
def _differences(dosages: Singles, parents: Ints) -> tuple[Ints, NDArray[np.uint32], Singles]:
    words = dosages.shape[1] // LANES
    starts, differ = (
        np.zeros(len(parents) + 1, np.int64),
        np.empty((len(parents), words), np.uint64),
    )
    for site, parent in enumerate(parents):
        starts[site + 1] = starts[site]
        for word in range(words):
            gaps = load(dosages, site * words + word, LANES)
            if parent >= 0:
                gaps -= load(dosages, parent * words + word, LANES)
            differ[site, word] = (gaps > 0) | (0 - gaps > 0)
            starts[site + 1] += bit_count(differ[site, word])
    who, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    entry = 0
    for site, parent in enumerate(parents):
        for word in range(words):
            bits = differ[site, word]
            while bits:
                who[entry] = k = word * LANES + lowest_bit(bits)
                values[entry] = dosages[site, k] - (dosages[parent, k] if parent >= 0 else 0)
                entry, bits = entry + 1, bits & (bits - np.uint64(1))
    return starts, who, values


@kernel
def _draw(
    differences: _Differences, scales: Floats, individuals: int, stream: Stream, into: Singles
) -> None:
    noise = empty_blocks(1, individuals + individuals % 2)[0]
    sums = empty_blocks(1, len(scales) + 1)[0]
    sums[0] = 0
    for block in range(len(into)):
        fill_with_noise(noise, stream)
        _centre(noise[:individuals])
        _add_up(differences, noise, sums)
        drawn = into[block]
        for site, scale in enumerate(scales):
            store(drawn, site, load(sums, site + 1, LANES) * scale)


@inline
def _centre(noise: Singles) -> None:
    """This does for every site what centring its dosages would."""
    total = load(noise, 0, LANES)
    for row in range(1, len(noise)):
        total += load(noise, row, LANES)
    mean = total * (1 / len(noise))
    for row in range(len(noise)):
        store(noise, row, load(noise, row, LANES) - mean)


@inline
def _add_up(differences: _Differences, noise: Singles, sums: Singles) -> None:
    """The first row of `sums` stays 0, for the sites without a parent."""
    parents, starts, individuals, values = differences
    for site, parent in enumerate(parents):
        total = load(sums, parent + 1, LANES)
        for entry in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
            total += load(noise, individuals[entry], LANES) * values[entry]
        store(sums, site + 1, total)

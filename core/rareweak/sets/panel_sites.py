"""Some sites of a panel, as dosages of their minor alleles, and the correlations between them."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats, Singles, Words
from rareweak.compiled.bits import bit_count
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, load

MISSING = 3

_NO_VARIANCE = 1e-9


@dataclasses.dataclass(frozen=True)
class PanelSites:
    """The arrays have a row for each site."""

    dosages: Singles
    """With the site's mean for a missing call. Zeros fill each row up to whole lanes."""
    frequencies: Floats
    scales: Floats
    """One over the root of the sum of squared deviations; 0 for a site that does not vary."""
    is_flipped: Bools
    """Whether the panel counts the major allele."""
    individuals: int
    are_whole: bool
    """Whether every dosage is 0, 1 or 2."""

    @classmethod
    def of(cls, calls: NDArray[Any]) -> "PanelSites":
        """From [site, individual], as `int8` or `float32`, in which `MISSING` marks no call."""
        dosages, frequencies, scales, is_flipped, is_complete = _minor_dosages(calls)
        are_whole = is_complete and calls.dtype == np.int8
        return cls(dosages, frequencies, scales, is_flipped, calls.shape[1], are_whole)

    def where(self, kept: Bools) -> "PanelSites":
        if kept.all():
            return self
        names = ("dosages", "frequencies", "scales", "is_flipped")
        return dataclasses.replace(self, **{name: getattr(self, name)[kept] for name in names})

    def products(self, first: int, end: int) -> Singles:
        """Of the dosages of the sites from `first` up to `end`, with those of all before `end`."""
        if self.are_whole:  # several times as fast as BLAS
            return _products_of_bits(self._bits, first, end)
        return self.dosages[first:end] @ self.dosages[:end].T

    def correlations(self, products: Singles) -> Floats:
        """From what `products` gave."""
        return _correlations(products, self.frequencies, self.scales, self.individuals)

    @functools.cached_property
    def _bits(self) -> Words:
        return _bit_planes(self.dosages)


@kernel
def _minor_dosages(calls: NDArray[Any]) -> tuple[Singles, Floats, Floats, Bools, bool]:
    sites, individuals = calls.shape
    dosages = np.empty((sites, -(-individuals // LANES) * LANES), np.float32)
    frequencies, scales, is_flipped = np.empty(sites), np.zeros(sites), np.empty(sites, np.bool_)
    is_complete = True
    for site in range(sites):
        row, filled = calls[site], dosages[site]
        called, total, squares = _moments(row)
        mean = total / max(called, 1)
        deviations = squares - total * mean
        if deviations > _NO_VARIANCE * max(squares, 1):
            scales[site] = deviations**-0.5
        is_flipped[site], frequencies[site] = mean > 1, min(mean, 2 - mean) / 2
        is_complete &= called == individuals
        start, sign = np.float32(2 * (mean > 1)), np.float32(1 - 2 * (mean > 1))
        for k in range(individuals):
            dosage = np.float32(mean) if row[k] == MISSING else np.float32(row[k])
            filled[k] = start + sign * dosage
        filled[individuals:] = 0
    return dosages, frequencies, scales, is_flipped, is_complete


@inline
def _moments(row: NDArray[Any]) -> tuple[int, float, float]:
    """The number of calls, and the sums of their values and their squares."""
    called = 0
    total = squares = row[0] * 0  # integers for hard calls, whose sums the compiler may reorder
    for k in range(len(row)):
        value = row[k] * np.int64(row[k] != MISSING)
        called += row[k] != MISSING
        total += value
        squares += value * value
    return called, total, squares


@kernel
def _bit_planes(dosages: Singles) -> Words:
    """[word, plane, site]: who has the allele, and who has it twice."""
    planes = np.empty((dosages.shape[1] // LANES, 2, len(dosages)), np.uint64)
    for site in range(len(dosages)):
        for word in range(len(planes)):
            copies = load(dosages, site * len(planes) + word, LANES)
            planes[word, 0, site], planes[word, 1, site] = copies > 0, copies > 1
    return planes


@kernel
def _products_of_bits(planes: Words, first: int, end: int) -> Singles:
    products, sums = np.empty((end - first, end), np.float32), np.empty(end, np.int64)
    for site in range(first, end):
        sums[:] = 0
        for word in range(len(planes)):
            once, twice = planes[word, 0], planes[word, 1]
            a, b = once[site], twice[site]
            for k in range(end if a else 0):
                one_has_two = bit_count((a & twice[k]) ^ (b & once[k]))
                sums[k] += bit_count(a & once[k]) + one_has_two + 3 * bit_count(b & twice[k])
        filled = products[site - first]
        for k in range(end):
            filled[k] = sums[k]
    return products


@kernel
def _correlations(
    products: Singles, frequencies: Floats, scales: Floats, individuals: int
) -> Floats:
    found, first = np.empty(products.shape), products.shape[1] - len(products)
    for row in range(len(products)):
        total, scale = 4 * individuals * frequencies[first + row], scales[first + row]
        given, filled = products[row], found[row]
        for other in range(len(given)):
            filled[other] = (given[other] - total * frequencies[other]) * scale * scales[other]
        filled[first + row] = 1
    return found

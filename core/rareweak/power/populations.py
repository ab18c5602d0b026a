"""The genotypes of simulated cohorts: from allele frequencies, or resampled from real people."""

import abc
import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rareweak import checks, limits
from rareweak.arrays import Floats, Ints, Singles
from rareweak.calibration.seeds import PILOT
from rareweak.cohorts.calls import as_calls
from rareweak.cohorts.carriers import Carriers, People
from rareweak.compiled.jit import kernel
from rareweak.data import Genotypes
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.inputs import InputFile, LeftOut

MAX_SITES = 20_000


class Population(abc.ABC):
    """The genotypes of controls, or of everyone if the trait is quantitative."""

    frequencies: Floats
    """Of the allele that has the effect, at each site."""
    inputs: list[InputFile]

    @abc.abstractmethod
    def draw(self, cases: int, others: int, log_odds: Floats, rng: np.random.Generator) -> Carriers:
        """The cases come first. Each allele of a site adds its `log_odds` to those of a case."""


class IndependentSites(Population):
    """Sites without LD, in Hardy-Weinberg equilibrium."""

    def __init__(self, frequencies: ArrayLike) -> None:
        values = checks.numeric(frequencies, "frequencies", 1).astype(np.float64)
        _require_sites(len(values), "frequencies")
        rule = "the frequency of a minor allele is above 0, and at most 0.5."
        checks.require((values > 0) & (values <= 0.5), values, "frequencies", rule)
        self.frequencies, self.inputs = values, []

    def draw(self, cases: int, others: int, log_odds: Floats, rng: np.random.Generator) -> Carriers:
        by_group = np.column_stack([among_cases(self.frequencies, log_odds), self.frequencies])
        listed = _carriers(by_group, np.array([0, cases, cases + others]), rng)
        return _without_missing(cases + others, *listed)


class RealPeople(Population):
    """People who are drawn with replacement, and so keep their LD.

    Minor alleles are counted. A dosage is rounded, and a missing call is drawn once from the site's
    frequency.
    """

    def __init__(self, x: Genotypes | ArrayLike) -> None:
        genotypes = Genotypes.of(x, "x")
        (self.individuals, sites) = genotypes.shape
        _require_sites(sites, "x")
        limits.require("calls", self.individuals * sites, "x")
        minor = Carriers.of_calls(as_calls(genotypes.take(np.arange(sites)))).as_minor()
        chances = (minor.means() / 2).repeat(np.diff(minor.missing_starts))
        drawn = PILOT.generator().binomial(2, chances).astype(np.float32)
        called, filled = (
            scipy.sparse.csc_array(parts, shape=genotypes.shape)
            for parts in (
                (np.rint(minor.copies), minor.people, minor.starts),
                (drawn, minor.missing, minor.missing_starts),
            )
        )
        counts = called + filled
        counts.eliminate_zeros()
        varies = np.flatnonzero(np.diff(counts.indptr))
        if not len(varies):
            raise invalid(("x",), "has no site that varies.")
        self._counts = counts[:, varies].tocsr()
        self.frequencies = self._counts.sum(axis=0, dtype=np.float64) / (2 * self.individuals)
        self.inputs = input_files(
            "x",
            genotypes,
            LeftOut("sites", "constant", sites - len(varies)),
            LeftOut("calls", "missing, and drawn from the site's frequency", len(drawn)),
        )

    def draw(self, cases: int, others: int, log_odds: Floats, rng: np.random.Generator) -> Carriers:
        shares = scipy.special.softmax(self._counts @ log_odds)
        chosen = rng.choice(self.individuals, cases, p=shares)
        counts = self._counts[
            np.append(chosen, rng.integers(self.individuals, size=others))
        ].tocsc()
        starts, people = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32)
        return _without_missing(cases + others, starts, people, counts.data)


def among_cases(frequencies: Floats, log_odds: Floats | float) -> Floats:
    """The frequencies of alleles with these log odds ratios, given those among the controls."""
    odds = frequencies * np.exp(log_odds)
    return np.asarray(odds / (odds + 1 - frequencies))


def _require_sites(count: int, argument: str) -> None:
    if not 1 <= count <= MAX_SITES:
        problem = f"has {count} sites; give those of one gene or set, from 1 to {MAX_SITES}."
        raise invalid((argument,), problem)


def _without_missing(individuals: int, starts: Ints, people: People, copies: Singles) -> Carriers:
    none = np.zeros_like(starts)
    return Carriers(individuals, none[1:], starts, people, copies, none, people[:0])


@kernel
def _carriers(
    frequencies: Floats, bounds: Ints, rng: np.random.Generator
) -> tuple[Ints, People, Singles]:
    """`frequencies` are [site, group]. It skips from one carrier to the next."""
    starts, people, copies = np.zeros(len(frequencies) + 1, dtype=np.int64), [], []
    for site, by_group in enumerate(frequencies):
        for group, frequency in enumerate(by_group):
            rate, place = -2 * math.log1p(-frequency), bounds[group] - 1.0
            while True:
                place += 1 + np.floor(rng.standard_exponential() / rate)
                if place >= bounds[group + 1]:
                    break
                people.append(np.uint32(place))
                copies.append(np.float32(1 + (rng.random() * (2 - frequency) < frequency)))
        starts[site + 1] = len(people)
    return starts, np.array(people), np.array(copies)

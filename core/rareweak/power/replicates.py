"""How often the cohort test rejects, for one design and one signal.

Each simulated cohort has its own genotypes and causal sites, and 64 traits. Its statistics are the
real test's. But calibrating each cohort would cost a run of splitting, so cohorts with similar
numbers of alleles share the critical values of their middle one.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Floats
from rareweak.calibration.distribution import calibration_of
from rareweak.calibration.rejection import SplitRule
from rareweak.calibration.results import Calibration
from rareweak.calibration.seeds import SeedSequence
from rareweak.cohorts import blas
from rareweak.cohorts.analysis import CohortSpec, SetTest
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.permutation.null import LabelNull
from rareweak.cohorts.regression.null import ResidualNull
from rareweak.cohorts.traits import FittedTrait
from rareweak.errors import InputError
from rareweak.power import traits
from rareweak.power.estimates import effective_in_groups, powers
from rareweak.power.populations import Population
from rareweak.power.results import Powers

SPEC = CohortSpec.of(None, "two_sided", "minor")

CALIBRATED = 5
"""The number of cohorts whose null is found, in each cell."""

_REPLICATES_PER_COHORT = 5


def cohort_count(replicates: int) -> int:
    """With 64 traits each, fewer cohorts than `replicates` give about as much precision."""
    return max(math.ceil(replicates / _REPLICATES_PER_COHORT), 2 * CALIBRATED)


class _Replicate(NamedTuple):
    carriers: Carriers
    effects: Floats
    rng: np.random.Generator


@dataclass(frozen=True)
class Scenario:
    """One cell of a grid."""

    population: Population
    individuals: int
    cases: int | None
    """None for a quantitative trait."""
    causal: int
    protective: float
    """The share of the causal sites whose effect is the opposite."""
    effect: float
    """A log odds ratio, or a shift of the trait."""

    def power(
        self, level: float, replicates: int, seeds: SeedSequence
    ) -> tuple[Powers, Calibration]:
        """Of each statistic; and how one of the cohorts was calibrated."""
        count, names = cohort_count(replicates), [*SPEC.shown, "combined"]
        alleles = [len(self._cohort(seeds.child(k)).carriers.people) for k in range(count)]
        rates, calibration = np.zeros((count, 3, len(names))), None
        with blas.on_one_thread(self.individuals):
            for similar in np.array_split(np.argsort(alleles, kind="stable"), CALIBRATED):
                rule = None
                for index, test, table in self._tables(similar.tolist(), seeds):
                    if rule is None:
                        spec = test.spec._replace(reported=test.shown)
                        rule = SplitRule(test.null, spec, level, seeds.child(index).child(0))
                        calibration = calibration_of(
                            rule.size, test.null.quality, test.null.assumes
                        )
                    rates[index] = rule(table).mean(axis=0)
        null = ResidualNull if self.cases is None else LabelNull
        return (
            powers(names, rates.mean(axis=0), effective_in_groups(rates[:, 0], replicates)),
            calibration or calibration_of(0, null.quality, null.assumes),
        )

    def _cohort(self, seeds: SeedSequence) -> _Replicate:
        rng, effects = seeds.generator(), np.zeros(len(self.population.frequencies))
        sites, cases = rng.choice(len(effects), self.causal, replace=False), self.cases or 0
        whole, rest = divmod(self.protective * self.causal, 1)
        opposite = whole + (rest > 0 and rng.random() < rest)
        effects[sites] = np.where(np.arange(self.causal) < opposite, -1, 1) * self.effect
        carriers = self.population.draw(cases, self.individuals - cases, effects, rng)
        return _Replicate(carriers, effects, rng)

    def _tables(
        self, similar: list[int], seeds: SeedSequence
    ) -> Iterator[tuple[int, SetTest, Floats]]:
        """From the middle cohort on. One in which no site varies never rejects, and is left out."""
        trait, middle = None, len(similar) // 2
        for index in similar[middle:] + similar[:middle]:
            resources.checkpoint()
            carriers, effects, rng = self._cohort(seeds.child(index))
            values = traits.genetic_values(carriers, effects)
            trait = trait or self._fitted(values, rng)
            with contextlib.suppress(InputError):
                test = SetTest(carriers, trait, SPEC, None, None)
                yield index, test, self._table(test, values, rng)

    def _fitted(self, values: Floats, rng: np.random.Generator) -> FittedTrait:
        """A quantitative trait's null resamples its residuals, which hold the signal too."""
        if self.cases is None:
            return FittedTrait.of(values + rng.normal(size=len(values)), is_binary=False)
        return FittedTrait.of(
            np.where(np.arange(len(values)) < self.cases, 1.0, 0.0), is_binary=True
        )

    def _table(self, test: SetTest, values: Floats, rng: np.random.Generator) -> Floats:
        null = test.null
        if isinstance(null, ResidualNull):
            return null.of_scores(traits.normal_scores(test.carriers, values, rng))
        assert isinstance(null, LabelNull)
        assert self.cases
        words = traits.labellings(values[null.people], self.individuals, self.cases, rng)
        return null.measure(words[np.newaxis])

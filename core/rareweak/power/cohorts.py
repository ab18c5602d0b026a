"""The power of the cohort test, in a geneticist's units."""

import math
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, plans
from rareweak.calibration.results import Calibration
from rareweak.calibration.seeds import SeedSequence
from rareweak.cohorts.traits import MAX_INDIVIDUALS
from rareweak.data import Genotypes
from rareweak.errors import InputError, invalid
from rareweak.mixtures.families.shift import Normal
from rareweak.mixtures.family import WEAKEST
from rareweak.power.populations import (
    MAX_SITES,
    IndependentSites,
    Population,
    RealPeople,
    among_cases,
)
from rareweak.power.replicates import CALIBRATED, SPEC, Scenario, cohort_count
from rareweak.power.results import BoundaryPoint, Cell, PowerResult, Powers
from rareweak.power.study import Axis, PowerOptions, PowerStudy, axis_values

MAX_ODDS_RATIO = 1000.0
MAX_EFFECT = 10.0
MAX_ALLELES = 5_000_000
"""That one simulated cohort may be expected to carry."""

_LEAST_INDIVIDUALS = 10
_MOST_PER_FIXED = 100  # more of one group than this many times the other add next to nothing
_NEEDS_SIZE = "is needed. To find the sample size instead, give target_power and {}."
_BISECTIONS = 7
_BOUNDARY_POINTS = 65


def of_cohort(
    frequencies: ArrayLike | None = None,
    *,
    causal: ArrayLike,
    x: Genotypes | ArrayLike | None = None,
    cases: int | None = None,
    controls: int | None = None,
    individuals: int | None = None,
    odds_ratios: ArrayLike | None = None,
    effects: ArrayLike | None = None,
    protective: float = 0.0,
    **options: Unpack[PowerOptions],
) -> PowerResult:
    """Find the power of `cohorts.test` for one gene or set, in a study without covariates.

    The power is found for each pair of a number of causal sites and an effect. With `target_power`
    and no effects, the least effect with that power is found. With `target_power` and effects, the
    least sample size is.

    Parameters
    ----------
    frequencies : array_like, optional
        The minor allele frequency of each site among controls. The sites have no LD.
    causal : array_like of int
        Numbers of causal sites, which are chosen at random in each simulated cohort.
    x : Genotypes or array of shape (individuals, sites), optional
        In place of `frequencies`: real people, from whom cohorts are drawn with replacement.
    cases, controls : int, optional
        The sample size. A search for it keeps their ratio if both are given, keeps the one that is
        given alone, and otherwise takes equal numbers.
    individuals : int, optional
        The sample size, for a quantitative trait. The default is that of `x`.
    odds_ratios : array_like, optional
        For cases and controls: of each minor allele at a causal site.
    effects : array_like, optional
        For a quantitative trait: what each such allele adds, in standard deviations of the rest.
    protective : float, default 0
        The share of the causal sites that have the opposite effect.
    **options
        `replicates`, `level`, `seed`, `target_power` and `statistic`, as in `of_ising`.

    Returns
    -------
    PowerResult
        Its `cells` hold the power of each statistic and of `combined`, with 95% intervals.

    Examples
    --------
    >>> from rareweak import power
    >>> study = {"cases": 2000, "controls": 2000, "causal": [5], "replicates": 100, "seed": 1}
    >>> grid = power.of_cohort([0.002] * 20, odds_ratios=[1.2, 6], **study)
    >>> [cell.power["combined"].value > 0.8 for cell in grid.cells]
    [False, True]
    """
    study = CohortPowerStudy(
        frequencies,
        causal=causal,
        x=x,
        cases=cases,
        controls=controls,
        individuals=individuals,
        odds_ratios=odds_ratios,
        effects=effects,
        protective=protective,
        **options,
    )
    return plans.complete(study, "replicates")


class CohortPowerStudy(PowerStudy):
    """The work of `of_cohort` as a plan, whose cells can be run separately.

    Parameters
    ----------
    frequencies, causal, x, cases, controls, individuals, odds_ratios, effects, protective
        As in `of_cohort`. They are checked at once.
    **options
        Likewise.

    Examples
    --------
    >>> from rareweak import power
    >>> study = power.CohortPowerStudy([0.01] * 5, individuals=500, causal=[1, 5], effects=[1])
    >>> study.size
    2
    """

    def __init__(
        self,
        frequencies: ArrayLike | None = None,
        *,
        causal: ArrayLike,
        x: Genotypes | ArrayLike | None = None,
        cases: int | None = None,
        controls: int | None = None,
        individuals: int | None = None,
        odds_ratios: ArrayLike | None = None,
        effects: ArrayLike | None = None,
        protective: float = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._population = population = _population(frequencies, x)
        self._protective = checks.number(protective, "protective", 0, 1)
        self._is_binary = _is_binary(cases, controls, odds_ratios, individuals, effects)
        sites, strengths = len(population.frequencies), self._strengths(odds_ratios, effects)
        if (most := max(axis_values(causal, "causal", 0, MAX_SITES))) > sites:
            raise invalid(("causal",), f"has {most:g}, but the sites that vary number {sites}.")
        counts = Axis("causal", checks.indices(causal, "causal", 1, sites + 1, "they").tolist(), [])
        self._cases, self._controls = (
            None if size is None else checks.integer(size, name, 1, MAX_INDIVIDUALS)
            for name, size in (("cases", cases), ("controls", controls))
        )
        is_searched = self._target is not None and strengths.values is not None
        for axis, nothing in (
            ((counts, 0), (strengths, int(self._is_binary))) if is_searched else ()
        ):
            if nothing in (axis.values or ()):
                problem = f"has {nothing}, which is no signal, so no sample size has target_power."
                raise invalid((axis.name if axis is counts else f"{axis.name}s",), problem)
        self._individuals = None if is_searched else self._given_size(individuals)
        axes = [counts, strengths, *([self._sizes()] if is_searched else [])]
        self._set_axes(axes, SPEC.shown)

    def _strengths(self, odds_ratios: ArrayLike | None, effects: ArrayLike | None) -> Axis:
        if self._is_binary:
            name, given, ends = "odds_ratio", odds_ratios, (1 / MAX_ODDS_RATIO, MAX_ODDS_RATIO)
            grid = [1.0, 1.1, 1.5, 3.0, 8.0, 30.0, 150.0, MAX_ODDS_RATIO]
        else:
            name, given, ends = "effect", effects, (-MAX_EFFECT, MAX_EFFECT)
            grid = [0.0, *(MAX_EFFECT / 4**power for power in range(5, -1, -1))]
        values = None if given is None else axis_values(given, f"{name}s", *ends)
        return Axis(name, values, grid, _BISECTIONS)

    @property
    def _most_individuals(self) -> int:
        return min(MAX_INDIVIDUALS, int(MAX_ALLELES / (2 * self._population.frequencies.sum())))

    def _given_size(self, individuals: int | None) -> int:
        if self._is_binary:
            if self._cases is None or self._controls is None:
                lacking = "cases" if self._cases is None else "controls"
                raise invalid((lacking,), _NEEDS_SIZE.format("odds_ratios"))
            name, size = "controls", self._cases + self._controls
        else:
            if individuals is None and not isinstance(self._population, RealPeople):
                raise invalid(("individuals",), _NEEDS_SIZE.format("effects"))
            given = (
                getattr(self._population, "individuals", 0) if individuals is None else individuals
            )
            name, size = "individuals", checks.integer(given, "individuals", 1, MAX_INDIVIDUALS)
        if not _LEAST_INDIVIDUALS <= size <= self._most_individuals:
            allowed = f"give {_LEAST_INDIVIDUALS} to {self._most_individuals}"
            raise invalid((name,), f"makes {size} individuals; with these sites, {allowed}.")
        return size

    def _sizes(self) -> Axis:
        """The numbers of individuals to search among. A group that was given alone is in each."""
        given = [size for size in (self._cases, self._controls) if size]
        fixed = given[0] if len(given) == 1 else 0
        if (most := self._most_individuals - fixed) < _LEAST_INDIVIDUALS:
            problem = f"is too many; with these sites, give under {self._most_individuals}."
            raise invalid(("cases" if self._cases else "controls",), problem)
        most = min(most, _MOST_PER_FIXED * fixed or most)
        added = [size for power in range(11) if (size := _LEAST_INDIVIDUALS * 4**power) < most]
        return Axis("individuals", None, [fixed + size for size in (*added, most)], _BISECTIONS)

    def _cases_among(self, individuals: int) -> int | None:
        cases, controls = self._cases, self._controls
        if not self._is_binary:
            return None
        if (cases is None) != (controls is None):
            return cases or individuals - (controls or 0)
        share = cases / (cases + controls) if cases and controls else 0.5
        return min(max(round(share * individuals), 1), individuals - 1)

    def _scenario(self, causal: int, strength: float, individuals: int) -> Scenario:
        return Scenario(
            self._population,
            individuals,
            self._cases_among(individuals),
            causal,
            self._protective,
            math.log(strength) if self._is_binary else strength,
        )

    def _power(self, scenario: Scenario, seeds: SeedSequence) -> tuple[Powers, Calibration]:
        return scenario.power(self.options.level, self.replicates, seeds)

    def _cell(self, point: tuple[Any, ...], seeds: SeedSequence) -> Cell:
        causal, strength, *searched = point
        (individuals,) = searched or [self._individuals]
        scenario = self._scenario(causal, strength, individuals)
        return Cell(
            self._power(scenario, seeds)[0],
            True,
            causal=causal,
            individuals=individuals,
            cases=scenario.cases,
            controls=scenario.cases and individuals - scenario.cases,
            **{self._axes[1].name: strength, **_on_the_plane(scenario)},
        )

    def _seconds_per_cell(self) -> float:
        individuals = self._individuals or min(50_000, self._most_individuals)
        frequencies = self._population.frequencies
        alleles = 2 * individuals * frequencies.sum()
        cohort = 1e-3 + 1e-5 * len(frequencies) + 1e-8 * individuals + 2e-7 * alleles
        level = 2e-3 + 4e-5 * len(frequencies) + 1e-6 * alleles
        splitting = level * math.log(self.options.level / 8, 1 / 4)
        return float(cohort_count(self.replicates) * cohort + CALIBRATED * splitting)

    def _summary(self, parts: list[Cell], seeds: SeedSequence) -> dict[str, Any]:
        assert parts[0].individuals
        no_signal = self._scenario(0, 1.0, parts[0].individuals)
        size, calibration = self._power(no_signal, seeds)
        top = max(1.0, *(cell.r or 0.0 for cell in parts))
        strengths = np.linspace(0, min(top, Normal.strongest), _BOUNDARY_POINTS).tolist()
        return {
            "n": len(self._population.frequencies),
            "kind": "cohort_power",
            "axes": [axis.name for axis in self._axes[:2]],
            "method": "simulation",
            "size": size,
            "boundary": [BoundaryPoint(_beta_star(r), r) for r in strengths],
            "calibration": calibration,
            "inputs": self._population.inputs or None,
        }


def _population(frequencies: ArrayLike | None, x: Genotypes | ArrayLike | None) -> Population:
    if frequencies is not None and x is None:
        return IndependentSites(frequencies)
    if x is not None and frequencies is None:
        return RealPeople(x)
    raise InputError("Give exactly one of frequencies and x.", ("frequencies",))


def _is_binary(*given: object) -> bool:
    """From `cases`, `controls` and `odds_ratios`, and then `individuals` and `effects`."""
    of_labels, of_trait = (
        any(each is not None for each in part) for part in (given[:3], given[3:])
    )
    if of_labels == of_trait:
        kinds = (
            "cases, controls and odds_ratios; or, for a quantitative trait, individuals and effects"
        )
        raise InputError(f"Give {kinds}{', but not both' * of_labels}.", ("cases",))
    return of_labels


def _on_the_plane(scenario: Scenario) -> dict[str, float]:
    """`beta`, `r` and `beta_star`, if each site's score is taken as one normal observation."""
    frequencies, n, cases = scenario.population.frequencies, scenario.individuals, scenario.cases
    if len(frequencies) < 2 or not scenario.causal:
        return {}

    def mean_square(effect: float) -> float:
        if cases is None:
            return float(effect**2 * 2 * n * np.mean(frequencies * (1 - frequencies)))
        gaps = among_cases(frequencies, effect) - frequencies
        pooled = frequencies + gaps * cases / n
        return float(2 * cases * (n - cases) / n * np.mean(gaps**2 / (pooled * (1 - pooled))))

    share, log_sites = scenario.protective, math.log(len(frequencies))
    square = share * mean_square(-scenario.effect) + (1 - share) * mean_square(scenario.effect)
    r = square / (2 * log_sites)
    return {"beta": 1 - math.log(scenario.causal) / log_sites, "r": r, "beta_star": _beta_star(r)}


def _beta_star(r: float) -> float:
    return Normal(r=min(max(r, WEAKEST), Normal.strongest)).limit().beta_star

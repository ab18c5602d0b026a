"""The test of one set of a cohort's sites against one trait, with checked arguments."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, get_args

import numpy as np

from rareweak import checks
from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.calibrator import CalibratedRows, calibrate
from rareweak.calibration.null import Alternative, Candidates, Observed, Statistic, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.results import Calibration, Combined, Interval, PValue, StatisticResult
from rareweak.cohorts import bounds, effects, statistics
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.results import DroppedSite, MaskResult, TopSite
from rareweak.cohorts.statistics import SiteMasks
from rareweak.cohorts.traits import FittedTrait
from rareweak.data.alleles import Counted
from rareweak.errors import invalid
from rareweak.plans import Task
from rareweak.statistics import vectorized
from rareweak.statistics.registry import LOG_TINY, SPARSE_PARTS, Catalogue, SelectedStatistics

CATALOGUE = Catalogue(
    statistics.COLUMNS,
    defaults=(*SPARSE_PARTS, "cauchy", "magnetization", "burden", "skat", "sum_of_squares"),
    combined=(*SPARSE_PARTS, "burden", "sum_of_squares", "skat_burden", "truncated_product"),
)

ALL_SITES = "all"
"""The name of the mask that holds every site."""

SiteNamer: TypeAlias = Callable[[int, bool], tuple[str | int, str | None]]
"""From a column, and whether its other allele is the counted one, to its name and that allele."""


class CohortSpec(NamedTuple):
    """What to compute, whatever the sites."""

    selection: SelectedStatistics
    """It also reports the members of `combined`, whose p-values bound it."""
    shown: tuple[str, ...]
    counted: Counted
    max_frequencies: tuple[float, ...]

    @classmethod
    def of(
        cls,
        names: Sequence[str] | None,
        alternative: Alternative,
        counted: Counted,
        max_frequency: float | Sequence[float] | None = None,
    ) -> "CohortSpec":
        checks.choice(counted, "counted", get_args(Counted))
        shown = tuple(s.name for s in CATALOGUE.select(names, alternative).spec.reported)
        listed = [] if max_frequency is None else np.atleast_1d(max_frequency).tolist()
        cut_offs = {checks.number(each, "max_frequency", 1e-12, 0.5) for each in listed}
        selection = CATALOGUE.select([*shown, *CATALOGUE.combined], alternative)
        return cls(selection, shown, counted, tuple(sorted(cut_offs)))

    def mask_names(self, masks: Sequence[str]) -> dict[str, str]:
        """From the name of each mask at each cut-off to its name without one."""
        cut_offs = self.max_frequencies or [None]
        return {_mask_name(mask, cut_off): mask for mask in masks for cut_off in cut_offs}


class SetAnalysis(NamedTuple):
    """The answer for one set and one trait."""

    masks: dict[str, MaskResult | None]
    """None for a mask without a site that can be tested."""
    combined: Combined
    """Over all the masks."""
    sites_used: int
    dropped_sites: list[DroppedSite]
    calibration: Calibration
    seed: int
    note: str | None

    @property
    def best(self) -> MaskResult:
        """The mask with the smallest p-value; of those that tie, the first."""
        return min(filter(None, self.masks.values()), key=lambda mask: mask.combined.log10_p)

    @property
    def widest(self) -> MaskResult:
        return max(filter(None, self.masks.values()), key=lambda mask: mask.sites_used)


def analyse(
    carriers: Carriers,
    trait: FittedTrait,
    spec: CohortSpec,
    options: Options,
    *,
    name: SiteNamer,
    weights: Floats | None = None,
    masks: Mapping[str, Ints] | None = None,
    top_sites: int = 10,
    stop_early: bool = False,
) -> Task[SetAnalysis]:
    """Test the sites of `carriers`. `masks` names lists of them, and each has one of `weights`."""
    test = SetTest(trait.own(carriers), trait, spec, weights, masks)
    observed = test.observed(top_sites)
    task = calibrate.plan(test.null, test.spec, observed, options, stop_early=stop_early)
    return task.then(lambda calibrated: test.answer(calibrated, options, name, top_sites))


@functools.lru_cache(maxsize=64)
def _for_masks(selection: SelectedStatistics, count: int) -> TestSpec:
    """Each statistic of each mask, a `combined` for each mask, and one over them all."""
    width = statistics.WIDTH + len(selection.added)

    def of_mask(listed: Sequence[Statistic], mask: int) -> tuple[Statistic, ...]:
        return tuple(
            s._replace(name=f"{mask} {s.name}", column=mask * width + s.column) for s in listed
        )

    reported, subsets = (
        [of_mask(listed, mask) for mask in range(count)] for listed in selection.spec[:2]
    )
    return TestSpec(sum(reported, ()), sum(subsets, ()), tuple(subsets) if count > 1 else ())


class SetTest:
    """A set's sites, scored, with their `null`. Masks that hold the same sites are tested once."""

    def __init__(
        self,
        carriers: Carriers,
        trait: FittedTrait,
        spec: CohortSpec,
        weights: Floats | None,
        masks: Mapping[str, Ints] | None,
    ) -> None:
        self._all, self._trait, self._shown = carriers, trait, spec.shown
        given = carriers.frequencies()
        # Distances from the usual call give the same digits, whichever allele is counted.
        either = np.where(carriers.usual == 1, given, carriers.means() / 2)
        frequencies = np.minimum(either, 1 - either)
        wanted = _with_cut_offs(masks, frequencies, spec.max_frequencies)
        self._masked = chosen = np.flatnonzero(np.logical_or.reduce(list(wanted.values())))
        if not len(chosen):
            raise invalid(("x",), "has no site within the masks and the frequency cut-offs.")
        sites, self._note = trait.score(carriers.of_sites(chosen), spec.shown)
        self._columns = used = chosen[sites.used]
        if not len(used):
            raise invalid(("x",), f"has no site that varies {trait.where_sites_must_vary}.")
        members = {name: np.flatnonzero(is_member[used]) for name, is_member in wanted.items()}
        distinct = {each.tobytes(): each for each in members.values() if len(each)}
        order = {key: index for index, key in enumerate(distinct)}
        self._places = {name: order.get(each.tobytes()) for name, each in members.items()}
        if len(distinct) > 1 and "centered" in spec.shown:
            raise invalid(("statistics",), "has centered, which cannot be given for several masks.")
        self.carriers = carriers.of_sites(used)
        self._frequencies, self._variances = frequencies[used], sites.variances
        self._weights = 25 * (1 - self._frequencies) ** 24 if weights is None else weights[used]
        # Scores count distances from the usual call, and these signs turn them to an allele.
        is_major, to_given = given[used] > 0.5, np.where(carriers.usual[used] > 0, -1.0, 1.0)
        to_minor = np.where(is_major, -to_given, to_given)
        self._is_swapped = is_major & (spec.counted == "minor")
        self._signs = to_minor if spec.counted == "minor" else to_given
        self._masks = SiteMasks.of(
            list(distinct.values()), self._weights * to_minor, self._signs, sites.variances
        )
        self.spec = _for_masks(spec.selection, len(distinct))
        self._width = statistics.WIDTH + len(spec.selection.added)
        self.null = sites.null(self._masks, self._signs, spec.selection._replace(spec=self.spec))
        self._sites = self.null.observed()
        self._z = self._sites.scores * self._signs / np.sqrt(self._variances)
        self._leading = [
            own[np.lexsort((-np.abs(self._z[own]), -self._sites.neg_log_p[own]))]
            for own in distinct.values()
        ]

    @property
    def shown(self) -> tuple[Statistic, ...]:
        """Those of `spec.reported` that were asked for."""
        return tuple(s for s in self.spec.reported if s.name.partition(" ")[2] in self._shown)

    def observed(self, top_sites: int) -> Observed:
        table, scores, neg_log_p = self._sites
        precise, size = table.copy(), len(self._leading) * self._width
        by_mask = table[0, :size].reshape(-1, self._width)
        precise[0, :size] = self._masks.precisely(by_mask, scores, neg_log_p).ravel()
        as_drawn = np.minimum(neg_log_p, vectorized.LARGEST_NEG_LOG_P).astype(np.float32)
        maxima = (s for s in self.spec.reported if s.name.endswith(" min_p"))
        candidates = tuple(
            Candidates(
                maximum,
                as_drawn[self._leading[mask][:top_sites]].astype(np.float64),
                functools.partial(self._min_p_bounds, mask),
            )
            for mask, maximum in enumerate(maxima)
        )
        return Observed(table, precise, candidates=candidates)

    def answer(
        self, calibrated: CalibratedRows, options: Options, name: SiteNamer, top_sites: int
    ) -> SetAnalysis:
        (inference,), minor = calibrated.inferences, self.carriers.as_minor()
        results, members = [], []
        for mask, own_combined in enumerate(calibrated.subsets or [inference.combined]):
            found = {
                key.partition(" ")[2]: each
                for key, each in inference.statistics.items()
                if key.startswith(f"{mask} ")
            }
            leading, adjusted = self._leading[mask][:top_sites], calibrated.adjusted[mask]
            found["min_p"] = self._bounded(found["min_p"], mask, leading[0], options)
            members += (parts := [found[part] for part in CATALOGUE.combined])
            sites = [
                self._top_site(site, self._bounded(p, mask, site, options), minor, name)
                for site, p in zip(leading.tolist(), adjusted, strict=True)
            ]
            combined = _bounded_combined(own_combined, parts, options)
            results.append(self._mask_result(mask, found, combined, sites, minor))
        unused = sorted({*self._masked.tolist()} - {*self._columns.tolist()})
        called = self._all.called
        return SetAnalysis(
            {
                key: None if place is None else dataclasses.replace(results[place], mask=key)
                for key, place in self._places.items()
            },
            _bounded_combined(inference.combined, members, options),
            len(self._columns),
            [
                DroppedSite(name(s, False)[0], "constant" if called[s] else "missing")
                for s in unused
            ],
            calibrated.calibration,
            calibrated.seed,
            self._note,
        )

    def _bounded(
        self, estimate: bounds.Estimated, mask: int, site: int, options: Options
    ) -> bounds.Estimated:
        """The p-value of `min_p` at a site's value, within what the sites' own laws allow."""
        value = float(self._sites.neg_log_p[site])
        if bounds.needs_bounds(estimate) and (known := self._min_p_bounds(mask, value)):
            return bounds.confined(estimate, known, options.smallest_p)
        return estimate

    def _min_p_bounds(self, mask: int, neg_log_p: float) -> Interval | None:
        if (laws := self.null.site_laws()) is None:
            return None
        return bounds.of_min_p(laws, self.carriers, self._masks.members(mask), neg_log_p)

    def _top_site(self, site: int, adjusted: PValue, minor: Carriers, name: SiteNamer) -> TopSite:
        own, neg_log_p = slice(*minor.starts[site : site + 2]), float(self._sites.neg_log_p[site])
        label, allele = name(int(self._columns[site]), bool(self._is_swapped[site]))
        return TopSite(
            label,
            float(self._z[site]),
            math.exp(max(-neg_log_p, LOG_TINY)),
            -neg_log_p / math.log(10) + 0.0,
            adjusted.p_value,
            minor.individuals - int(minor.missing_starts[site + 1] - minor.missing_starts[site]),
            allele,
            direction="higher" if self._z[site] > 0 else "lower",
            frequency=float(self._frequencies[site]),
            **self._counts(minor.people[own][minor.copies[own] >= effects.CARRIER_DOSAGE]),
        )

    def _mask_result(
        self,
        mask: int,
        found: dict[str, StatisticResult],
        combined: Combined,
        top_sites: list[TopSite],
        minor: Carriers,
    ) -> MaskResult:
        sites = self._masks.members(mask)
        burden = effects.burdens(minor, sites, self._weights[sites])
        effect, is_binary = self._trait.effect(burden), self._trait.is_binary
        return MaskResult(
            mask=ALL_SITES,
            sites_used=len(sites),
            statistics={key: found[key] for key in self._shown},
            combined=combined,
            top_sites=top_sites,
            odds_ratio=effect if is_binary else None,
            effect=None if is_binary else effect,
            **self._counts(burden.carriers),
        )

    def _counts(self, people: Any) -> dict[str, Any]:
        if (is_case := self._trait.is_case) is None:
            return {"carriers": len(people)}
        cases = int(np.count_nonzero(is_case[people]))
        return {
            "carriers": len(people),
            "case_carriers": cases,
            "control_carriers": len(people) - cases,
        }


def _mask_name(mask: str, cut_off: float | None) -> str:
    return mask if cut_off is None else f"{mask}:{cut_off:g}"


def _with_cut_offs(
    masks: Mapping[str, Ints] | None, frequencies: Floats, cut_offs: Sequence[float]
) -> dict[str, Bools]:
    """Which sites each mask holds at each cut-off, named as in `LoF:0.01`."""
    count = len(frequencies)
    named = {ALL_SITES: np.arange(count)} if masks is None else masks
    members = {name: np.bincount(columns, minlength=count) > 0 for name, columns in named.items()}
    if not cut_offs:
        return members
    return {
        _mask_name(name, cut_off): is_member & (frequencies <= cut_off * (1 + 1e-12))
        for name, is_member in members.items()
        for cut_off in cut_offs
    }


def _bounded_combined(estimate: Combined, members: Sequence[PValue], options: Options) -> Combined:
    if not bounds.needs_bounds(estimate):
        return estimate
    moved = bounds.confined(estimate, bounds.of_combined(members), options.smallest_p)
    return dataclasses.replace(moved, reject=moved.p_value <= options.level)

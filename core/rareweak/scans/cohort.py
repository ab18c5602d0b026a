"""The scan of a cohort: each set's calls are read once, for all traits and masks."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import plans
from rareweak.calibration.null import Alternative
from rareweak.cohorts import blas
from rareweak.cohorts.analysis import CohortSpec, SetAnalysis, analyse
from rareweak.cohorts.options import CohortTestOptions, split
from rareweak.cohorts.results import COMBINED, MaskResult
from rareweak.cohorts.site_choice import SiteChoice
from rareweak.cohorts.study import CohortStudy
from rareweak.data import Genotypes, Labels, alleles
from rareweak.data.alleles import Counted
from rareweak.data.matrices import ColumnSource
from rareweak.errors import InputError
from rareweak.scans.inputs import Sets, site_names, site_sets
from rareweak.scans.plan import LEADING, ScanPlan, columns_of, set_row
from rareweak.scans.results import ScanResult, SetResult

_EMPTY_MASK = "The mask has no site that can be tested."


def of_cohort(
    x: Genotypes | ColumnSource,
    labels: Labels | ArrayLike | Mapping[str, Labels | ArrayLike] | None,
    sets: Sets,
    **options: Any,
) -> ScanResult:
    """Test each of many sets of sites against cases and controls, or against quantitative traits.

    Parameters
    ----------
    x : Genotypes or array
        A row for each individual. Only one set's columns are in memory at a time.
    labels : Labels, array, mapping or None
        1 for each case and 0 for each control; or several such, by name. `Labels` are joined to
        `x` by id. Give None if there is only a quantitative `trait`.
    sets : GeneSets, Regions, SlidingWindows or mapping
        The sites to test together. A mapping gives the columns of each set, by its id.
    **options
        Those of `cohorts.test`. `trait` may be a mapping of several too, and `offset` then has one
        for each name. `sites` names the columns of an `x` that has no names.

    Returns
    -------
    ScanResult
        A row for each set, trait and mask; the `inflation`; and how the inputs were matched.

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import scans
    >>> x = np.random.default_rng(1).binomial(2, 0.3, (40, 6))
    >>> result = scans.of_cohort(x, np.arange(40) % 2, {"A": [0, 1], "B": [2, 3, 4]}, seed=1)
    >>> [(row.id, row.sites_used) for row in result.sets]
    [('A', 2), ('B', 3)]
    """
    return plans.complete(CohortScan(x, labels, sets, **options), "sets")


class CohortScan(ScanPlan):
    """The plan that `of_cohort` carries out: each set is a part, which can run anywhere.

    Parameters
    ----------
    x, labels, sets, sites, max_frequency, statistics, alternative, counted, **options
        As for `of_cohort`.

    Examples
    --------
    >>> from rareweak import scans
    >>> scan = scans.CohortScan([[0, 1], [2, 0]], [1, 0], {"A": [0], "B": [1]}, seed=1)
    >>> scan.size, [row.id for row in scan.part(1)]
    (2, ['B'])
    """

    def __init__(
        self,
        x: Genotypes | ColumnSource,
        labels: Labels | ArrayLike | Mapping[str, Labels | ArrayLike] | None,
        sets: Sets,
        *,
        sites: Sequence[str] | None = None,
        max_frequency: float | Sequence[float] | None = None,
        statistics: Sequence[str] | None = None,
        alternative: Alternative = "two_sided",
        counted: Counted | None = None,
        **options: Unpack[CohortTestOptions],
    ) -> None:
        of_study, of_sites, of_test = split(options)
        self._spec = CohortSpec.of(
            statistics, alternative, alleles.to_count(x, counted), max_frequency
        )
        self._study = study = CohortStudy(x, labels, sites, of_study)
        study.require_statistics(self._spec)
        genotypes, n = study.genotypes, study.genotypes.shape[1]
        names = site_names(genotypes.column_ids, sites, n)
        found = site_sets(sets, names, n, genotypes.variants, genotypes.left_out_variants)
        super().__init__(found, n, names, of_test)
        self._choice = SiteChoice(study, self._sets, self._spec, of_sites, by_set_id=True)
        self._joins = study.joins
        self._inputs = study.inputs(self._choice.left_out()) + self._choice.inputs
        self.assumes = " ".join(dict.fromkeys(trait.assumes for trait in study.traits))
        self._order = self._by_chromosome()

    @property
    def seconds(self) -> float:
        study, individuals = self._study, len(self._study.genotypes)
        reading = (1e-10 if study.is_packed else 3e-9) * individuals
        tests = len(study.traits) * (1 + (len(self._choice.masks) - 1) / 2)
        by_site = reading + tests * (8e-6 + 1.5e-10 * individuals)
        return 1e-3 * tests + float(self._sizes.mean()) * by_site

    def part(self, index: int) -> list[SetResult]:
        with blas.on_one_thread(len(self._study.genotypes)):
            return self._test(self._order[index])

    def _test(self, index: int) -> list[SetResult]:
        study = self._study
        options = self._options_for(self._sets[index])
        try:
            columns_of(self._sets[index])
            columns, weights, masks = self._choice.of_set(index)
            with self._naming_sites(columns):
                carriers = study.carriers(columns)
        except InputError as error:
            return [row for each in study.traits for row in self._rows(index, each.name, error)]
        rows = []
        for trait in study.traits:
            found: SetAnalysis | Exception
            try:
                found = analyse(
                    carriers,
                    trait.fitted(columns),
                    self._spec,
                    options,
                    name=lambda site, is_other: study.name(int(columns[site]), is_other),
                    weights=weights,
                    masks=masks,
                    top_sites=LEADING,
                    stop_early=True,
                ).run()
            except (InputError, ArithmeticError, np.linalg.LinAlgError) as error:
                found = error
            rows += self._rows(index, trait.name, found)
        return rows

    def finish(self, parts: list[list[SetResult]]) -> ScanResult:
        return super().finish([parts[place] for place in np.argsort(self._order).tolist()])

    def _about_data(self, inflation: dict[str | None, float]) -> dict[str, Any]:
        columns = np.concatenate([np.asarray(each.sites) for each in self._sets])
        traits = [
            dataclasses.replace(each.summary(columns), inflation=inflation.get(each.name))
            for each in self._study.traits
        ]
        return {"counted_allele": alleles.DESCRIPTIONS[self._spec.counted], "traits": traits}

    def _by_chromosome(self) -> list[int]:
        """The order in which to test the sets, so that each chromosome's model is fitted once."""
        rows = next((t.chromosomes for t in self._study.traits if t.chromosomes is not None), None)
        if rows is None:
            return list(range(self.size))
        firsts = [rows[np.asarray(each.sites)[:1]].tolist() for each in self._sets]
        return sorted(range(self.size), key=firsts.__getitem__)

    def _rows(
        self, index: int, trait: str | None, found: SetAnalysis | Exception
    ) -> list[SetResult]:
        """One for each mask, if there are any, and then the set's own."""
        choice = self._choice

        def row(mask: str | None, used: int, note: str | None, **fields: Any) -> SetResult:
            members = choice.members(index, mask or COMBINED)
            return set_row(self._sets[index], members, used, note, trait=trait, mask=mask, **fields)

        masks, own = ([*choice.masks], COMBINED) if choice.has_masks else ([], None)
        if isinstance(found, Exception):
            return [row(mask, 0, str(found)) for mask in (*masks, own)]
        rows, draws, best = [], found.calibration.draws, found.best
        for mask in masks:
            if each := found.masks[mask]:
                rows.append(row(mask, each.sites_used, found.note, draws=draws, **_fields(each)))
            else:
                rows.append(row(mask, 0, _EMPTY_MASK))
        whole = _fields(best) | {"combined": found.combined, "best_mask": own and best.mask}
        return [*rows, row(own, found.sites_used, found.note, draws=draws, **whole)]


def _fields(mask: MaskResult) -> dict[str, Any]:
    """What a row takes from a mask."""
    fields = {name: each for name, each in vars(mask).items() if name not in ("mask", "sites_used")}
    return fields | {"leading_sites": [str(top.site) for top in mask.top_sites]}

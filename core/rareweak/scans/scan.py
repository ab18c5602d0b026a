"""Scans, as plans whose parts are their sets. Each set stops as early as it can."""

import abc
import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks, limits, plans
from rareweak.arrays import Ints
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.p_values import q_values
from rareweak.calibration.results import Result
from rareweak.calibration.seeds import MAX_SEED, seed_or_fresh
from rareweak.cohorts.analysis import CohortSpec, analyse
from rareweak.cohorts.calls import as_calls, filled
from rareweak.cohorts.study import Study, read_carriers
from rareweak.data import Genotypes, InputFile, Join, Labels, SiteScores, Strata, alleles
from rareweak.data.alignment import site_ids
from rareweak.data.alleles import Counted
from rareweak.data.dosages import mean_filled
from rareweak.data.joins import joined_files
from rareweak.data.matrices import ColumnSource
from rareweak.data.origin import input_files
from rareweak.data.scores import join_panel
from rareweak.errors import InputError, invalid
from rareweak.scans.inputs import Sets, score_variants, site_names, site_sets
from rareweak.scans.results import ScanResult, SetResult
from rareweak.sets import correlation
from rareweak.sets.analysis import CATALOGUE, MAX_SCORE, against_matrix
from rareweak.sets.null import NormalNull
from rareweak.statistics.nulls import UniformNull
from rareweak.version import __version__

_LEADING = 3

Value = TypeVar("Value")


def of_cohort(
    x: Genotypes | ColumnSource, labels: Labels | ArrayLike | None, sets: Sets, **options: Any
) -> ScanResult:
    """Test each of many sets of sites for a difference between cases and controls.

    Parameters
    ----------
    x : Genotypes or array
        A row for each individual. Only one set's columns are in memory at a time.
    labels : Labels or array
        1 for each case and 0 for each control. `Labels` are joined to `x` by id.
    sets : GeneSets, Regions, SlidingWindows or mapping
        The sites to test together. A mapping gives the columns of each set, by its id.
    **options
        Those of `cohorts.test`. `sites` names the columns of an `x` that has no names.

    Returns
    -------
    ScanResult
        A row for each set, with its q-value, and how the inputs were matched.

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


def of_scores(z: SiteScores | ArrayLike, sets: Sets, **options: Any) -> ScanResult:
    """Test each of many sets of z-scores, as `sets.test` does one.

    Parameters
    ----------
    z : SiteScores or array
        A score for each site; NaN where there is none.
    sets : GeneSets, Regions, SlidingWindows or mapping
        The sites to test together. A mapping gives the positions in `z` of each set, by its id.
    **options
        `panel` is genotypes, from which each set gets its LD; it is joined to `z` by id if it has
        ids. In its place, `independent=True` says that there is no LD. `sites` names scores that
        have no names. The rest are `seed`, `draws`, `level`, `calibration` and `smallest_p`.

    Returns
    -------
    ScanResult
        A row for each set, with its q-value, and how the inputs were matched.

    Examples
    --------
    >>> from rareweak import scans
    >>> result = scans.of_scores([5, 4, 0.1], {"A": [0, 1], "B": [2]}, independent=True, seed=1)
    >>> [row.q_value < 0.05 for row in result.sets]
    [True, False]
    """
    return plans.complete(ScoreScan(z, sets, **options), "sets")


class _Scan(abc.ABC):
    assumes: str
    _joins: list[Join]
    _inputs: list[InputFile]
    _counted_allele: str | None = None

    def __init__(
        self,
        sets: Sets,
        n: int,
        names: Any,
        variants: Any,
        choices: TestOptions,
        left_out: Any = None,
    ) -> None:
        options = Options(**choices)
        self._seed, self._options, self._names = seed_or_fresh(options.seed), options, names
        listed, self._set_inputs = site_sets(sets, names, n, variants, left_out)
        if not listed:
            raise invalid(("sets",), "is empty.")
        limits.require("sets", len(listed), "sets")
        self._sets = listed
        self._columns = [checks.indices(each.sites, "sets", 1, n, "sites") for each in listed]
        self._sizes = np.array([len(columns) for columns in self._columns], dtype=np.float64)

    @property
    def size(self) -> int:
        return len(self._sets)

    def part(self, index: int) -> SetResult:
        chosen, columns = self._sets[index], np.unique(self._columns[index])
        # A set's seed comes from its id, so its answer does not depend on the other sets.
        digest = hashlib.sha256(f"{self._seed} {chosen.id}".encode()).digest()
        options = dataclasses.replace(self._options, seed=int.from_bytes(digest[:4]) & MAX_SEED)
        members = len(columns) + chosen.absent
        place: dict[str, Any] = {
            "chromosome": chosen.chromosome,
            "start": chosen.start,
            "end": chosen.end,
        }
        try:
            if not len(columns):
                raise InputError("None of its sites are in the data.")
            result, leading, note = self._test(columns, options)
        except InputError as error:
            return SetResult(
                id=chosen.id,
                status="untestable",
                **place,
                sites_used=0,
                sites_dropped=members,
                note=str(error),
            )
        return SetResult(
            id=chosen.id,
            status="incomplete" if note else "ok",
            **place,
            sites_used=result.n,
            sites_dropped=members - result.n,
            combined=result.combined,
            method=result.combined.method,
            statistics=result.statistics,
            draws=result.calibration.draws,
            leading_sites=[self._name(site) for site in leading[:_LEADING]],
            note=note,
        )

    def finish(self, parts: list[SetResult]) -> ScanResult:
        tested = {index: part.combined.p_value for index, part in enumerate(parts) if part.combined}
        adjusted = q_values(list(tested.values()))
        for (index, p), q in zip(tested.items(), adjusted, strict=True):
            parts[index] = dataclasses.replace(
                parts[index], q_value=q, bonferroni=min(p * len(tested), 1.0)
            )
        return ScanResult(
            len(tested),
            self._seed,
            __version__,
            self._options.level,
            self.assumes,
            parts,
            self._joins,
            self._counted_allele,
            inputs=[*self._inputs, *self._set_inputs] or None,
        )

    def _name(self, site: int) -> str:
        return str(site if self._names is None else self._names[int(site)])

    def _read(self, columns: Ints, read: Callable[[], Value]) -> Value:
        try:
            return read()
        except InputError as error:
            if len(error.location) < 3:
                raise
            site = self._name(columns[int(error.location[2])])
            raise InputError(f"Site {site} has a dosage that is not from 0 to 2.") from None

    @abc.abstractmethod
    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        """The result, the leading columns, and a note if it is incomplete."""


class CohortScan(_Scan):
    """The plan that `of_cohort` carries out: each set is a part, which can run anywhere.

    Parameters
    ----------
    x, labels, sets, strata, sites, statistics, alternative, counted, **choices
        As for `of_cohort`.

    Examples
    --------
    >>> from rareweak import scans
    >>> scan = scans.CohortScan([[0, 1], [2, 0]], [1, 0], {"A": [0], "B": [1]}, seed=1)
    >>> scan.size, scan.part(1).id
    (2, 'B')
    """

    def __init__(
        self,
        x: Genotypes | ColumnSource,
        labels: Labels | ArrayLike | None,
        sets: Sets,
        *,
        trait: ArrayLike | None = None,
        covariates: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        max_frequency: float | Sequence[float] | None = None,
        strata: Strata | ArrayLike | None = None,
        sites: Sequence[str] | None = None,
        statistics: Sequence[str] | None = None,
        alternative: Alternative = "two_sided",
        counted: Counted | None = None,
        **choices: Unpack[TestOptions],
    ) -> None:
        self._study = Study(
            x,
            labels,
            trait=trait,
            strata=strata,
            covariates=covariates,
            offset=offset,
            weights=weights,
        )
        cohort, counted = self._study.cohort, alleles.to_count(x, counted)
        n, self.assumes = cohort.x.shape[1], self._study.trait.assumes
        names = site_names(cohort.genotypes.column_ids, sites, n)
        variants, left_out = cohort.genotypes.variants, cohort.genotypes.left_out_variants
        super().__init__(sets, n, names, variants, choices, left_out)
        self._x = cohort.genotypes
        self._spec = CohortSpec.of(statistics, alternative, counted, max_frequency)
        self._joins, self._counted_allele = cohort.joins, alleles.DESCRIPTIONS[counted]
        self._inputs = cohort.inputs

    @property
    def seconds(self) -> float:
        individuals = self._x.shape[0]
        return 1.5e-3 + 1e-7 * individuals + float(self._sizes.mean()) * (6e-6 + 1e-8 * individuals)

    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        found = analyse(
            self._read(columns, lambda: read_carriers(self._x, columns)),
            self._study.trait,
            self._spec,
            options,
            name=lambda site, _: (int(columns[site]), None),
            weights=self._study.weights(columns),
            top_sites=_LEADING,
            stop_early=True,
        ).run()
        mask = found.widest
        result = Result(
            found.sites_used,
            found.seed,
            __version__,
            mask.statistics,
            found.combined,
            found.calibration,
        )
        return result, [top.site for top in mask.top_sites], found.note


class ScoreScan(_Scan):
    """The plan that `of_scores` carries out: each set is a part, which can run anywhere.

    Parameters
    ----------
    z, sets, panel, independent, sites, **choices
        As for `of_scores`.

    Examples
    --------
    >>> from rareweak import scans
    >>> scan = scans.ScoreScan([0.5, 2], {"A": [0], "B": [1]}, independent=True, seed=1)
    >>> scan.size, scan.part(1).id
    (2, 'B')
    """

    def __init__(
        self,
        z: SiteScores | ArrayLike,
        sets: Sets,
        *,
        panel: Genotypes | ColumnSource | None = None,
        independent: bool = False,
        sites: Sequence[str] | None = None,
        **choices: Unpack[TestOptions],
    ) -> None:
        self._z = checks.numeric(z, "z", 1).astype(np.float64)
        if (panel is None) != bool(independent):
            raise invalid(("panel",), "or independent is needed for scores, but not both.")
        self._selection = CATALOGUE.select(None)
        n, variants = len(self._z), z.variants if isinstance(z, SiteScores) else None
        names = site_names(site_ids(z), sites, n)
        self._panel, self._joins, self._inputs = None, [], input_files("z", z)
        if panel is not None:
            joined = join_panel(names, n, panel, has_places=variants is not None)
            self._panel, self._joins = joined.panel, [joined.join]
            self._inputs = joined_files(joined.join, z, panel)
            variants = score_variants(variants, joined.variants, names, panel)
            if self._panel.shape[1] != n:
                raise invalid(("panel",), f"has {self._panel.shape[1]} sites, but z has {n}.")
        super().__init__(sets, n, names, variants, choices)
        self.assumes = UniformNull.assumes if panel is None else NormalNull.assumes

    @property
    def seconds(self) -> float:
        individuals = 0 if self._panel is None else self._panel.shape[0]
        by_site = 5e-6 + 5e-9 * individuals + self._sizes * (2e-8 + 3e-11 * individuals)
        return 1e-3 + float(np.mean(self._sizes * by_site))

    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        unscored, matrix = np.isnan(self._z[columns]), None
        note = (
            f"Site {self._name(columns[unscored.argmax()])} has no score."
            if unscored.any()
            else None
        )
        if unscored.all():
            raise InputError("None of its sites has a score.")
        columns = columns[~unscored]
        if (sizes := np.abs(self._z[columns])).max() > MAX_SCORE:
            raise InputError(
                f"Site {self._name(columns[sizes.argmax()])} has the score {sizes.max():g}."
            )
        if (panel := self._panel) is not None:
            limits.require("calls", panel.shape[0] * len(columns))
            limits.require("coupled_pairs", len(columns) ** 2 / 2)
            matrix, varies = correlation.of_columns(
                self._read(columns, lambda: _panel_dosages(panel[:, columns]))
            )
            if not varies.any():
                raise InputError("None of its sites varies in the panel.")
            columns = columns[varies]
        z = self._z[columns]
        result = against_matrix(z, matrix, self._selection, options, stop_early=True).run()
        return result, columns[np.argsort(-np.abs(z), kind="stable")[:_LEADING]].tolist(), note


def _panel_dosages(values: NDArray[Any]) -> NDArray[np.float32]:
    return mean_filled(values, "x") if values.dtype.kind == "f" else filled(as_calls(values))

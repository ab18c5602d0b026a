"""The scan of summary statistics."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks, limits, plans
from rareweak.arrays import Ints
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import Result
from rareweak.cohorts.calls import as_calls, filled
from rareweak.data import Genotypes, SiteScores
from rareweak.data.alignment import site_ids
from rareweak.data.dosages import mean_filled
from rareweak.data.joins import joined_files
from rareweak.data.matrices import ColumnSource
from rareweak.data.origin import input_files
from rareweak.data.scores import join_panel
from rareweak.errors import InputError, invalid
from rareweak.scans.inputs import Sets, score_variants, site_names, site_sets
from rareweak.scans.plan import LEADING, ScanPlan, columns_of, set_row
from rareweak.scans.results import ScanResult, SetResult
from rareweak.sets import correlation
from rareweak.sets.analysis import CATALOGUE, MAX_SCORE, against_matrix
from rareweak.sets.null import NormalNull
from rareweak.statistics.nulls import UniformNull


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


class ScoreScan(ScanPlan):
    """The plan that `of_scores` carries out: each set is a part, which can run anywhere.

    Parameters
    ----------
    z, sets, panel, independent, sites, **choices
        As for `of_scores`.

    Examples
    --------
    >>> from rareweak import scans
    >>> scan = scans.ScoreScan([0.5, 2], {"A": [0], "B": [1]}, independent=True, seed=1)
    >>> scan.size, [row.id for row in scan.part(1)]
    (2, ['B'])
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
        super().__init__(site_sets(sets, names, n, variants), n, names, choices)
        self.assumes = UniformNull.assumes if panel is None else NormalNull.assumes

    @property
    def seconds(self) -> float:
        individuals = 0 if self._panel is None else self._panel.shape[0]
        by_site = 5e-6 + 5e-9 * individuals + self._sizes * (2e-8 + 3e-11 * individuals)
        return 1e-3 + float(np.mean(self._sizes * by_site))

    def part(self, index: int) -> list[SetResult]:
        chosen = self._sets[index]
        members = np.size(chosen.sites) + chosen.absent
        try:
            result, leading, note = self._test(columns_of(chosen), self._options_for(chosen))
        except InputError as error:
            return [set_row(chosen, members, 0, str(error))]
        fields = {
            "combined": result.combined,
            "statistics": result.statistics,
            "draws": result.calibration.draws,
            "leading_sites": [self._name(site) for site in leading],
        }
        return [set_row(chosen, members, result.n, note, **fields)]

    def _test(self, columns: Ints, options: Options) -> tuple[Result, list[Any], str | None]:
        """The result, the leading columns, and a note if it is incomplete."""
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
            with self._naming_sites(columns):
                matrix, varies = correlation.of_columns(_panel_dosages(panel[:, columns]))
            if not varies.any():
                raise InputError("None of its sites varies in the panel.")
            columns = columns[varies]
        z = self._z[columns]
        result = against_matrix(z, matrix, self._selection, options, stop_early=True).run()
        return result, columns[np.argsort(-np.abs(z), kind="stable")[:LEADING]].tolist(), note


def _panel_dosages(values: NDArray[Any]) -> NDArray[np.float32]:
    return mean_filled(values, "x") if values.dtype.kind == "f" else filled(as_calls(values))

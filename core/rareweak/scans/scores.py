"""The scan of summary statistics."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, plans
from rareweak.arrays import Ints
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import Combined, StatisticResult
from rareweak.data import Genotypes, LeftOut, Regions, SiteScores, SlidingWindows
from rareweak.data.matrices import ColumnSource
from rareweak.data.origin import input_files
from rareweak.data.panel_join import JoinedPanel, Positions, join_panel
from rareweak.errors import InputError, invalid
from rareweak.scans import ancestry
from rareweak.scans.inputs import Sets, site_names, site_sets
from rareweak.scans.plan import LEADING, ScanPlan, columns_of, set_row
from rareweak.scans.results import ScanResult, SetResult
from rareweak.scans.score_panel import ScorePanel
from rareweak.sets import analysis, bonferroni, omissions, rarity
from rareweak.sets.null import NormalNull, has_burden
from rareweak.sets.panel_ld import ld_of_panel
from rareweak.statistics.nulls import UniformNull

_BUILDS_DIFFER = (
    "is needed: the ids of z match the panel's but their positions do not, so the genome builds "
    "differ. Say whose positions the regions follow: z or panel, as in --positions panel."
)
_NO_POSITION = "no position"
_NOT_ALIGNED = "has burden, which needs the effect allele in z and the alleles in the panel."


class _SetAnswer(NamedTuple):
    """The fields of a row that its test gives."""

    combined: Combined
    statistics: dict[str, StatisticResult]
    draws: int
    sites_without_ld: int | None = None
    note: str | None = None


def of_scores(z: SiteScores | ArrayLike, sets: Sets, **options: Any) -> ScanResult:
    """Test each of many sets of z-scores, as `sets.test` does one.

    Parameters
    ----------
    z : SiteScores or array
        A score for each site; NaN where there is none.
    sets : GeneSets, Regions, SlidingWindows or mapping
        The sites to test together. A mapping gives the positions in `z` of each set, by its id.
    **options
        `panel` is genotypes, from which each set gets its LD. It is matched to `z` by id, or by
        position and alleles. In its place, `independent=True` says that there is no LD.
        `positions` says whose the regions follow, "z" or "panel", if their builds differ.
        `sites` names scores that have no names. `statistics` are as in `sets.test`. The rest are
        `seed`, `draws`, `level`, `calibration` and `smallest_p`.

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
    z, sets, panel, independent, positions, sites, statistics, **choices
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
        positions: Positions | None = None,
        sites: Sequence[str] | None = None,
        statistics: Sequence[str] | None = None,
        **choices: Unpack[TestOptions],
    ) -> None:
        z = SiteScores.of(z)
        z = dataclasses.replace(z, ids=site_names(z.ids, sites, len(z)))
        if (panel is None) != bool(independent):
            raise invalid(("panel",), "or independent is needed for scores, but not both.")
        if positions is not None:
            checks.choice(positions, "positions", ("z",) if independent else get_args(Positions))
        self._selection = analysis.select(statistics, z)
        self._omissions = omissions.Omissions(z)
        self._panel, self._joins, of_panel = None, [], []
        if panel is not None:
            joined = join_panel(z, panel, positions, self._omissions.is_kept)
            self._require_agreement(joined, isinstance(sets, Regions) and positions is None)
            z, self._joins = joined.z, [joined.join]
            self._panel = ScorePanel(z, joined)
            self._omissions.add(omissions.OTHER_ALLELES, joined.match.is_contradicted)
            unused = LeftOut("sites", "not in z", joined.join.only_second)
            of_panel = input_files("panel", panel, unused)
        found = self._panel.rarity if self._panel else rarity.assess(z)
        self._omissions.add(omissions.TOO_RARE, found.is_too_rare)
        super().__init__(site_sets(sets, z.ids, len(z), z.variants), len(z), z.ids, choices)
        self._z, self._unplaced = z, self._without_position(z, sets)
        unplaced = LeftOut("sites", _NO_POSITION, len(self._unplaced))
        self._inputs = input_files("z", z, *self._omissions.left_out(), unplaced) + of_panel
        self.assumes = UniformNull.assumes if panel is None else NormalNull.assumes

    def _require_agreement(self, joined: JoinedPanel, needs_one_build: bool) -> None:
        if joined.match.builds_differ and needs_one_build:
            raise invalid(("positions",), _BUILDS_DIFFER)
        if has_burden(self._selection) and not joined.match.signs.any():
            raise invalid(("statistics",), _NOT_ALIGNED)

    def _without_position(self, z: SiteScores, sets: Sets) -> Ints:
        """The scores that no region can hold."""
        if z.variants is None or not isinstance(sets, Regions | SlidingWindows):
            return np.empty(0, np.int64)
        return self._omissions.kept(np.flatnonzero(z.variants["position"].is_null().to_numpy()))

    @property
    def seconds(self) -> float:
        individuals = self._panel.individuals if self._panel else 0
        by_site = 3e-6 + 2e-9 * individuals + self._sizes * (2e-9 + 6e-12 * individuals)
        return 5e-4 + float(np.mean(self._sizes * by_site))

    def part(self, index: int) -> list[SetResult]:
        chosen, used, fields = self._sets[index], 0, dict[str, Any]()
        try:
            members = columns_of(chosen)
            sites, note = self._omissions.kept(members), self._omissions.note(self._z, members)
            if note:
                too_rare = self._omissions.having(omissions.TOO_RARE, members)
                fields["sites_too_rare"] = len(too_rare) or None
            if len(sites):
                found = self._test(sites, self._options_for(chosen))
                used, note = len(sites), omissions.sentences(found.note, note)
                fields |= found._asdict() | {"leading_sites": self._leading(sites)}
                del fields["note"]
        except InputError as error:
            note = str(error)
        return [set_row(chosen, np.size(chosen.sites) + chosen.absent, used, note, **fields)]

    def _leading(self, sites: Ints) -> list[str]:
        order = np.argsort(-np.abs(self._z.values[sites]), kind="stable")
        return [self._name(site) for site in sites[order[:LEADING]]]

    def _test(self, sites: Ints, options: Options) -> _SetAnswer:
        z, selection = self._z.values, self._selection
        if self._panel is None:
            result = analysis.against_ld(z[sites], None, selection, options, stop_early=True).run()
            return _SetAnswer(result.combined, result.statistics, result.calibration.draws)
        linked = self._panel.link(sites)
        if linked is None or not len(linked.sites):
            bound = bonferroni.alone(z[sites], options.level)
            note = ancestry.MISMATCH if linked is None else omissions.without_ld(self._z, sites)
            return _SetAnswer(bound.combined, bound.statistics, 0, len(sites), note)
        result = analysis.against_ld(
            np.where(linked.signs < 0, -1, 1) * z[linked.sites],
            ld_of_panel(linked.genotypes),
            selection,
            options,
            weights=linked.burden_weights if has_burden(selection) else None,
            stop_early=True,
        ).run()
        statistics, others = result.statistics, linked.others
        if not linked.signs.any():
            statistics.pop("burden", None)
        combined = bonferroni.widened(result.combined, result.n, z[others], options.level)
        note = omissions.without_ld(self._z, others)
        return _SetAnswer(combined, statistics, result.calibration.draws, len(others) or None, note)

    def finish(self, parts: list[list[SetResult]]) -> ScanResult:
        result, notes = super().finish(parts), []
        if self._panel and self._panel.is_mismatched:
            notes.append(ancestry.MISMATCH)
        if any(row.sites_too_rare for row in result.sets):
            notes += ["Scores of too few alleles were left out.", omissions.COHORT_TEST]
        unplaced = omissions.left_out(self._z, self._unplaced, _NO_POSITION)
        return dataclasses.replace(result, note=omissions.sentences(result.note, *notes, unplaced))

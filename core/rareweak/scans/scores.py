"""The scan of summary statistics."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, plans
from rareweak.arrays import Floats, Ints
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import Inference, Result
from rareweak.data import Genotypes, LeftOut, Regions, SiteScores, SlidingWindows
from rareweak.data.matrices import ColumnSource
from rareweak.data.origin import input_files
from rareweak.data.panel_join import JoinedPanel, Positions, join_panel
from rareweak.errors import InputError, invalid
from rareweak.scans import ancestry
from rareweak.scans.inputs import Sets, site_names, site_sets
from rareweak.scans.plan import LEADING, ScanPlan, columns_of, set_row
from rareweak.scans.results import ScanResult, SetResult
from rareweak.scans.score_panel import LinkedScores, ScorePanel
from rareweak.sets import analysis, bonferroni, omissions, rarity
from rareweak.sets.null import NormalNull, has_burden
from rareweak.sets.panel_ld import ld_of_panel
from rareweak.statistics.nulls import UniformNull

_BUILDS_DIFFER = (
    "is needed: the ids of z match the panel's but their positions do not, so the genome builds "
    "differ. Say whose positions the regions follow: z or panel, as in --positions panel."
)
_NOT_ALIGNED = "has burden, which needs the effect allele in z and the alleles in the panel."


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
        unplaced = LeftOut("sites", "no position", len(self._unplaced))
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
        chosen, used, fields = self._sets[index], 0, {}
        try:
            members = columns_of(chosen)
            note = self._omissions.note(self._z, members)
            if too_rare := len(self._omissions.having(omissions.TOO_RARE, members)):
                fields["sites_too_rare"] = too_rare
            if used := len(sites := self._omissions.kept(members)):
                found, about_ld = self._test(sites, self._options_for(chosen))
                fields, note = fields | found, omissions.sentences(about_ld, note)
        except InputError as error:
            used, note = 0, str(error)
        return [set_row(chosen, np.size(chosen.sites) + chosen.absent, used, note, **fields)]

    def _test(self, sites: Ints, options: Options) -> tuple[dict[str, Any], str | None]:
        """The fields of a row, and a note if the panel's LD did not serve every site."""
        z, others, draws = self._z.values[sites], sites[:0], 0
        linked = self._panel.link(sites) if self._panel else None
        found: Inference
        if self._panel and not (linked and len(linked.sites)):
            found, others = bonferroni.alone(z, options.level), sites
        else:
            found = result = self._joint_test(z, linked, options)
            draws = result.calibration.draws
            if linked and len(linked.sites) < len(sites):
                others = np.setdiff1d(sites, linked.sites, assume_unique=True)
                lone = self._z.values[others]
                combined = bonferroni.widened(result.combined, result.n, lone, options.level)
                found = Inference(result.statistics, combined)
        fields = {
            "combined": found.combined,
            "statistics": found.statistics,
            "draws": draws,
            "leading_sites": [
                *map(self._name, sites[np.argsort(-abs(z), kind="stable")[:LEADING]])
            ],
            "sites_without_ld": len(others) or None,
        }
        is_mismatched = self._panel and not linked
        return fields, ancestry.MISMATCH if is_mismatched else omissions.without_ld(self._z, others)

    def _joint_test(self, z: Floats, linked: LinkedScores | None, options: Options) -> Result:
        """Of the `linked` scores; or of all of `z`, which are then independent."""
        ld, weights = None, None
        if linked:
            z = self._z.values[linked.sites] * np.where(linked.signs < 0, -1, 1)
            ld = ld_of_panel(linked.genotypes)
            weights = linked.burden_weights if has_burden(self._selection) else None
        test = analysis.against_ld(
            z, ld, self._selection, options, weights=weights, stop_early=True
        )
        return test.run()

    def finish(self, parts: list[list[SetResult]]) -> ScanResult:
        result, notes = super().finish(parts), []
        if self._panel and self._panel.is_mismatched:
            notes.append(ancestry.MISMATCH)
        if any(row.sites_too_rare for row in result.sets):
            notes += ["Scores of too few alleles were left out.", omissions.COHORT_TEST]
        if count := len(self._unplaced):
            named = omissions.strongest(self._z, self._unplaced)
            notes.append(f"Left out {count} with no position in z or in the panel: {named}.")
        return dataclasses.replace(result, note=omissions.sentences(result.note, *notes))

"""The null of a set of sites under a fitted model: its carriers' residuals, redrawn."""

import functools
import math

import numpy as np

from rareweak.arrays import Floats, Singles
from rareweak.calibration.null import SamplerInfo
from rareweak.calibration.splitting.markov_kernel import ImportanceFunction, States
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.null import CohortNull, ObservedSites, ScoredSites, SiteLaws
from rareweak.cohorts.regression import draws
from rareweak.cohorts.regression.model import NullModel
from rareweak.cohorts.regression.scores import RegressionScores
from rareweak.cohorts.statistics import WIDTH, SiteMasks, fill_table, workspace
from rareweak.compiled import piecewise
from rareweak.compiled.blocks import to_rows
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, store, where
from rareweak.compiled.piecewise import INTERCEPT, KNOT, Piecewise
from rareweak.compiled.streams import Stream, lane_stream, normal_pair, uniform
from rareweak.statistics import vectorized
from rareweak.statistics.redrawing import importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence


class RedrawnSites(ScoredSites):
    """Sites that are scored against the residuals of a null model."""

    def __init__(self, carriers: Carriers, model: NullModel) -> None:
        self._scores = RegressionScores(carriers, model)
        self.used, self.variances = self._scores.used, self._scores.variances

    def null(self, masks: SiteMasks, signs: Floats, selection: SelectedStatistics) -> CohortNull:
        return ResidualNull(self._scores, masks, signs, selection)


class ResidualNull(CohortNull):
    """Plain draws take each carrier's residual. Splitting instead moves one latent normal for each
    class of carriers, by Crank-Nicolson steps, and turns it into the class's sum.

    The table has one more column: the most extreme of those normals. It leads splitting smoothly to
    the rare outcomes of one class, between which the statistics only jump.
    """

    assumes = (
        "Under the null, the individuals are unrelated or have an offset that accounts for it, and "
        "the covariates explain whatever links their genotypes with the trait."
    )
    quality = SamplerInfo("simulation", "residuals", certified=True)
    step_sizes = (0.6, 1.7)

    def __init__(
        self,
        sites: RegressionScores,
        masks: SiteMasks,
        signs: Floats,
        selection: SelectedStatistics,
    ) -> None:
        super().__init__(masks, selection)
        self._sites, self._signs, self._law = sites, signs, sites.model.law
        self._classes, self._map = draws.score_map(sites, masks)
        self._tails, self._class_count = sites.tails(), len(self._classes.starts) - 1
        last = len(masks.scales) * (WIDTH + len(selection.added))
        self.importance_functions = importance_functions_of(selection.spec)
        if self._class_count:
            self.importance_functions.append(ImportanceFunction(last, is_auxiliary=True))
        entries = 4 * len(self._classes.people) + self._map.normal_parts.size
        self.seconds = 2 * vectorized.seconds(len(masks.sites)) + 1e-9 * entries

    def observed(self) -> ObservedSites:
        """Rows that the draws leave unadjusted go through the draws' arithmetic, so that ties are
        ties. The others are the scores themselves."""
        sites, count = self._sites, len(self._sites.scores)
        state = np.zeros((1, self._map.state_size, LANES), dtype=np.float32)
        state[0, : self._class_count] = self._law.observed_sums(self._classes)[:, np.newaxis]
        rows = draws.scores_of(self._map, self.masks, state)
        found, true = rows[0, :, 0], np.append(sites.scores, self.masks.sums(sites.scores))
        if sites.model.log_odds is None and len(sites.carriers.missing):
            # Call rates may follow a quantitative trait, and so scores are centred and scaled for
            # them. That may only shrink a score, or it could pass all that can be drawn.
            (shifts, spreads), starts = sites.call_rate_effects(), self.masks.starts
            of_masks = np.add.reduceat(spreads[self.masks.sites], starts[:-1]) / np.diff(starts)
            spreads = np.append(spreads, of_masks.repeat(2))
            allowed = (found + np.append(shifts, self.masks.sums(shifts))) / spreads
            found, true = np.where(np.abs(allowed) < np.abs(found), allowed, found), true / spreads
        has_remainder = np.logical_or.reduceat(
            sites.has_remainder[self.masks.sites], self.masks.starts[:-1]
        ).repeat(2)
        is_true = np.append(sites.has_remainder, has_remainder)
        is_true[self._map.projected] = True
        rows[0] = np.where(is_true, true, found)[:, np.newaxis]
        neg_log_p = _neg_log_ps(self._tails, rows)[0, :count, 0].astype(np.float64)
        return ObservedSites(self._table(rows, np.zeros(LANES))[:1], sites.scores, neg_log_p)

    def site_laws(self) -> SiteLaws | None:
        if self._sites.model.log_odds is None:
            return None
        sizes, is_counted = np.diff(self._tails.starts), self._sites.is_counted
        roots = self._tails.pieces[is_counted.repeat(sizes), INTERCEPT]
        return SiteLaws(np.append(0, np.cumsum(sizes * is_counted)), (roots * roots).astype(float))

    def draw(self, rng: np.random.Generator, blocks: int) -> Floats:
        stream = lane_stream(rng)
        states = np.zeros((blocks, self._map.state_size, LANES), dtype=np.float32)
        self._law.draw_sums(self._classes, states, stream)
        _crank_nicolson(states, np.ones(blocks), 1.0, self._class_count, stream)
        return self._table(draws.scores_of(self._map, self.masks, states), np.zeros(blocks * LANES))

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return self.move(np.zeros((blocks, self._map.state_size, LANES), np.float32), 1.0, rng)

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        """Small steps of all the normals suit one extreme class. But they only flip the same few
        borderline counts back and forth, so half of the steps move fewer normals further."""
        moved = states.copy()
        shares = np.where(rng.random(len(states)) < 0.5, 1.0, size**0.75)
        _crank_nicolson(moved, shares, size, 0, lane_stream(rng))
        return moved

    def measure(self, states: States) -> Floats:
        sums, extremes = _from_latent(self._quantiles, states)
        return self._table(draws.scores_of(self._map, self.masks, sums), extremes.ravel())

    @functools.cached_property
    def _quantiles(self) -> Piecewise:
        return self._law.quantiles(self._classes)

    def _table(self, rows: Singles, extremes: Floats | Singles) -> Floats:
        def evidence() -> SiteEvidence:
            scores = to_rows(rows, np.float64)[:, : len(self._signs)]
            z = scores * self._signs / np.sqrt(self._sites.variances)
            return SiteEvidence(z, to_rows(_neg_log_ps(self._tails, rows), np.float64))

        table = self._flat(_measure(self._tails, self.masks, rows), evidence)
        return np.column_stack([table, extremes])


@kernel
def _crank_nicolson(
    states: Singles, shares: Floats, size: float, first: int, stream: Stream
) -> None:
    """In place, from row `first` on. In each block a random share of the normals moves, by as much
    as renews `size` of the whole."""
    for block, share in enumerate(shares):
        state, kept = states[block], 1 - size / share
        fresh = math.sqrt(1 - kept**2)
        for row in range(first, len(state), 2):
            noises, lots = normal_pair(stream), uniform(stream)
            for side in range(min(2, len(state) - row)):
                old, lot = load(state, row + side, LANES), 1 - 2**-24 - lots if side else lots
                store(state, row + side, where(share > lot, old * kept + noises[side] * fresh, old))


@kernel
def _from_latent(quantiles: Piecewise, states: Singles) -> tuple[Singles, Singles]:
    """The states with each class's sum in place of its latent normal, and the largest of those
    normals in size. A normal counts only as far out as it still changes its class's sum."""
    sums, extremes = np.empty_like(states), np.empty((len(states), LANES), dtype=np.float32)
    classes, pieces = len(quantiles.centres), quantiles.pieces
    for block in range(len(states)):
        state, largest = states[block], load(states[block], 0, LANES) * 0
        for index in range(classes):
            latent = load(state, index, LANES)
            first, last = quantiles.starts[index], quantiles.starts[index + 1]
            store(sums[block], index, piecewise.evaluate(quantiles, index, latent))
            if last - first > 1:
                up = minimum(latent, pieces[last - 1, KNOT] + np.float32(0.1))
                down = minimum(0 - latent, np.float32(0.1) - pieces[first + 1, KNOT])
                largest = maximum(largest, maximum(up, down))
        for index in range(classes, len(state)):
            store(sums[block], index, load(state, index, LANES))
        store(extremes, block, largest)
    return sums, extremes


@inline
def _neg_log_p(tails: Piecewise, site: int, score: Lanes) -> Lanes:
    root = piecewise.evaluate(tails, site, maximum(score, 0 - score))
    return root * root


@kernel
def _neg_log_ps(tails: Piecewise, rows: Singles) -> Singles:
    found = np.empty((len(rows), len(tails.centres), LANES), dtype=np.float32)
    for block in range(len(rows)):
        for site in range(found.shape[1]):
            store(found[block], site, _neg_log_p(tails, site, load(rows[block], site, LANES)))
    return found


@kernel
def _measure(tails: Piecewise, masks: SiteMasks, rows: Singles) -> Floats:
    """[draw, mask, column], from the rows of scores."""
    sites = len(tails.centres)
    table, work = np.empty((len(rows) * LANES, len(masks.scales), WIDTH)), workspace(sites)
    for block in range(len(rows)):
        scores = rows[block]
        for site in range(sites):
            store(work.neg_log_ps, site, _neg_log_p(tails, site, load(scores, site, LANES)))
        fill_table(masks, scores, scores[sites:], work, table[block * LANES :])
    return table

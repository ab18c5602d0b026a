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
from rareweak.cohorts.statistics import WIDTH, SiteMasks, Workspace, fill_table, workspace
from rareweak.compiled import piecewise
from rareweak.compiled.blocks import empty_blocks, to_rows
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, store
from rareweak.compiled.piecewise import INTERCEPT, KNOT, Piecewise
from rareweak.compiled.streams import (
    Stream,
    fill_normal,
    lane_stream,
    normal_pair,
    random_bits,
    random_subset,
)
from rareweak.statistics import vectorized
from rareweak.statistics.redrawing import importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence

_NO_QUANTILES = Piecewise(
    np.zeros(1, np.int64), np.empty(0, np.int64), np.empty((0, 3), np.float32)
)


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
        sites = self._sites
        state = np.zeros((self._map.state_size, LANES), dtype=np.float32)
        state[: self._class_count] = self._law.observed_sums(self._classes)[:, np.newaxis]
        rows = draws.empty_scores(self._map, self.masks, 1)
        draws.fill_scores(self._map, self.masks, state, rows[0])
        true = np.append(sites.scores, self.masks.sums(sites.scores))
        found = rows[0, : len(true), 0]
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
        rows[0, : len(true)] = np.where(is_true, true, found)[:, np.newaxis]
        table, neg_log_ps = self._of_rows(rows)
        return ObservedSites(table[:1], sites.scores, neg_log_ps[:, 0].astype(np.float64))

    def of_scores(self, scores: Floats) -> Floats:
        """The table of 64 data sets, from their scores as [site, lane]."""
        rows = np.vstack([scores, self.masks.sums(scores).reshape(-1, LANES)])
        return self._of_rows(rows[np.newaxis].astype(np.float32))[0]

    def _of_rows(self, rows: Singles) -> tuple[Floats, Singles]:
        """The table of one block of rows of scores, and the sites' -log p."""
        count = len(self._signs)
        table, neg_log_ps = _empty_table(self.masks, 1), empty_blocks(1, count)
        _summarize(self._tails, self.masks, rows[0], neg_log_ps[0], workspace(count), table)
        table[:, -1] = np.sqrt(2 * neg_log_ps[0].max(axis=0))  # about the best site's z-score
        return self._complete(table, lambda: self._evidence(rows, neg_log_ps)), neg_log_ps[0]

    def site_laws(self) -> SiteLaws | None:
        if self._sites.model.log_odds is None:
            return None
        sizes, is_counted = np.diff(self._tails.starts), self._sites.is_counted
        roots = self._tails.pieces[is_counted.repeat(sizes), INTERCEPT]
        return SiteLaws(np.append(0, np.cumsum(sizes * is_counted)), (roots * roots).astype(float))

    def draw(self, rng: np.random.Generator, blocks: int) -> Floats:
        stream, sums = lane_stream(rng), empty_blocks(blocks, self._map.state_size)
        self._law.draw_sums(self._classes, sums, stream)
        fill_normal(sums, self._class_count, stream)
        return self._table(sums, _NO_QUANTILES)

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        states = empty_blocks(blocks, self._map.state_size)
        fill_normal(states, 0, lane_stream(rng))
        return states

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        return _crank_nicolson(states, size, lane_stream(rng))

    def measure(self, states: States) -> Floats:
        return self._table(states, self._quantiles)

    @functools.cached_property
    def _quantiles(self) -> Piecewise:
        return self._law.quantiles(self._classes)

    def _table(self, states: States, quantiles: Piecewise) -> Floats:
        keeps = bool(self._selection.added)
        table, *kept = _measure(self._tails, self.masks, self._map, quantiles, states, keeps)
        return self._complete(table, lambda: self._evidence(*kept))

    def _evidence(self, rows: Singles, neg_log_ps: Singles) -> SiteEvidence:
        scores = to_rows(rows, np.float64)[:, : len(self._signs)]
        z = scores * self._signs / np.sqrt(self._sites.variances)
        return SiteEvidence(z, to_rows(neg_log_ps, np.float64))


@kernel
def _crank_nicolson(states: Singles, size: float, stream: Stream) -> Singles:
    """Each step renews `size` of the whole. Small steps of all the normals suit one extreme class.
    But they only flip the same few borderline counts back and forth, so in half of the blocks a
    random share of the normals moves further."""
    moved, rows = empty_blocks(len(states), states.shape[1]), np.empty(states.shape[1], np.uint64)
    moves_all = random_bits(stream) > 2**31
    for block in range(len(states)):
        old, new = states[block], moved[block]
        share = 1.0 if moves_all >> np.uint64(block % LANES) & np.uint64(1) else size**0.75
        kept, count = 1 - size / share, random_subset(0, len(old), share, rows, stream)
        fresh = math.sqrt(1 - kept**2)
        for row in range(len(old) if count < len(old) else 0):
            store(new, row, load(old, row, LANES))
        for index in range(0, count, 2):
            pair = rows[index], rows[min(index + 1, count - 1)]
            for row, noise in zip(pair, normal_pair(stream)):  # noqa: B905 - numba has no strict
                store(new, row, load(old, row, LANES) * kept + noise * fresh)
    return moved


@inline
def _from_latent(quantiles: Piecewise, state: Singles, sums: Singles) -> Lanes:
    """Copy a block with each class's sum in place of its latent normal, and give the largest of
    those normals in size. A normal counts only as far out as it still changes its class's sum."""
    classes, pieces, largest = len(quantiles.centres), quantiles.pieces, load(state, 0, LANES) * 0
    for index in range(classes):
        latent = load(state, index, LANES)
        first, last = quantiles.starts[index], quantiles.starts[index + 1]
        store(sums, index, piecewise.evaluate(quantiles, index, latent))
        if last - first > 1:
            up = minimum(latent, pieces[last - 1, KNOT] + np.float32(0.1))
            down = minimum(0 - latent, np.float32(0.1) - pieces[first + 1, KNOT])
            largest = maximum(largest, maximum(up, down))
    for index in range(classes, len(state)):
        store(sums, index, load(state, index, LANES))
    return largest


@kernel
def _measure(
    tails: Piecewise,
    masks: SiteMasks,
    mapping: draws.ScoreMap,
    quantiles: Piecewise,
    states: Singles,
    keeps: bool,
) -> tuple[Floats, Singles, Singles]:
    """The table; and if it `keeps` them, the rows of scores and the sites' -log p.

    A block goes through every stage while it is in the cache. Without `quantiles`, the states
    hold the classes' sums already.
    """
    kept, sites = len(states) if keeps else 1, len(tails.centres)
    rows, neg_log_ps = draws.empty_scores(mapping, masks, kept), empty_blocks(kept, sites)
    sums, extremes = empty_blocks(1, states.shape[1])[0], np.zeros(LANES, dtype=np.float32)
    table, work = _empty_table(masks, len(states)), workspace(sites)
    for block in range(len(states)):
        state, own = states[block], table[block * LANES :]
        if len(quantiles.centres):
            store(extremes, 0, _from_latent(quantiles, state, sums))
            state = sums
        draws.fill_scores(mapping, masks, state, rows[block % kept])
        _summarize(tails, masks, rows[block % kept], neg_log_ps[block % kept], work, own)
        for lane in range(LANES):
            own[lane, -1] = extremes[lane]
    return table, rows, neg_log_ps


@kernel
def _empty_table(masks: SiteMasks, blocks: int) -> Floats:
    return np.empty((blocks * LANES, len(masks.scales) * WIDTH + 1))


@kernel
def _summarize(
    tails: Piecewise,
    masks: SiteMasks,
    scores: Singles,
    neg_log_ps: Singles,
    work: Workspace,
    table: Floats,
) -> None:
    """Fill one block's `neg_log_ps` and its 64 rows of the table, from its rows of scores."""
    for site in range(len(neg_log_ps)):
        score = load(scores, site, LANES)
        root = piecewise.evaluate(tails, site, maximum(score, 0 - score))
        store(neg_log_ps, site, root * root)
    fill_table(masks, scores, neg_log_ps, scores[len(neg_log_ps) :], work, table)

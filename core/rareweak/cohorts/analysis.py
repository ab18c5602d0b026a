"""The test of one set of a cohort's sites, whose arguments have been checked."""

import math
from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from rareweak import checks, ising
from rareweak.arrays import Bools, Floats
from rareweak.calibration.calibrator import CalibratedRows, calibrate
from rareweak.calibration.null import Alternative, Candidates, Observed
from rareweak.calibration.options import Options
from rareweak.cohorts import counting, missing
from rareweak.cohorts.groups import MISSING, Calls, Groups
from rareweak.cohorts.null import LabelNull
from rareweak.cohorts.results import CohortResult, DroppedSite, TopSite
from rareweak.cohorts.sites import Tallies
from rareweak.data.alleles import DESCRIPTIONS, Counted
from rareweak.errors import invalid
from rareweak.ising.spins import in_every_lane
from rareweak.plans import Task
from rareweak.statistics import precise, vectorized
from rareweak.statistics.registry import LOG_TINY, Catalogue, SelectedStatistics

CATALOGUE = Catalogue(
    counting.COLUMNS, defaults=("hc", "berk_jones", "min_p", "cauchy", "magnetization")
)

_TOP_SITES = 10


class CohortSpec(NamedTuple):
    """What to compute, whatever the sites."""

    selection: SelectedStatistics
    counted: Counted

    @classmethod
    def of(
        cls, statistics: Sequence[str] | None, alternative: Alternative, counted: Counted
    ) -> "CohortSpec":
        checks.choice(counted, "counted", get_args(Counted))
        return cls(CATALOGUE.select(statistics, alternative), counted)


def of_calls(
    calls: Calls,
    groups: Groups,
    names: Sequence[str | int],
    cohort_spec: CohortSpec,
    options: Options,
    *,
    stop_early: bool,
) -> Task[CohortResult]:
    """Test the sites in `calls`, which have these `names`, against the labels of `groups`."""
    calls, selection = groups.arranged(calls), cohort_spec.selection
    tallies, note, spec = Tallies(calls, groups), None, selection.spec
    has_gaps = (tallies.called < calls.shape[1]).any()
    if has_gaps and missing.biases_permutations(calls, groups, spec, tallies.alleles):
        calls, note = missing.shared_between_groups(calls, groups), missing.NOTE
        tallies = Tallies(calls, groups)
    used = tallies.used
    if not len(used):
        raise invalid(("x",), "has no site that varies where there are both cases and controls.")
    is_negated = tallies.is_flipped ^ (tallies.is_major & (cohort_spec.counted == "minor"))
    signs, residuals = 1.0 - 2 * is_negated[used], np.empty(0)
    if any(statistic.name == "centered" for statistic in spec.reported):
        residuals = _residuals(tallies.carriers(), calls[used] != MISSING, signs, groups)
    null = LabelNull(tallies.sites(signs), groups, residuals, selection)
    labels = in_every_lane(groups.is_case)[np.newaxis]
    (z,), (neg_log_p,) = null.site_scores(labels, 1)
    top = np.lexsort((-np.abs(z), -neg_log_p))[:_TOP_SITES]

    def result(calibrated: CalibratedRows) -> CohortResult:
        cases, unused = int(groups.cases.sum()), np.setdiff1d(np.arange(len(calls)), used, True)
        top_sites = [
            TopSite(
                names[used[site]],
                float(z[site]),
                math.exp(max(-neg_log_p[site], LOG_TINY)),
                -float(neg_log_p[site]) / math.log(10) + 0.0,
                adjusted.p_value,
                int(tallies.called[used[site]]),
            )
            for site, adjusted in zip(top.tolist(), calibrated.adjusted, strict=True)
        ]
        return CohortResult(
            **vars(calibrated.result(len(used))),
            note=note,
            counted_allele=DESCRIPTIONS[cohort_spec.counted],
            cases=cases,
            controls=len(groups.order) - cases,
            top_sites=top_sites,
            dropped_sites=[
                DroppedSite(names[site], "constant" if tallies.called[site] else "missing")
                for site in unused.tolist()
            ],
        )

    observed = _observed(null.measure(labels)[:1], neg_log_p, neg_log_p[top])
    return calibrate.plan(null, spec, observed, options, stop_early=stop_early).then(result)


def _observed(table: Floats, neg_log_p: Floats, of_top_sites: Floats) -> Observed:
    """The kernel's table, with the values to report and the sites whose p-values are adjusted."""
    best, unrounded = table.copy(), slice(precise.HC, precise.CAUCHY + 1)
    best[0, unrounded] = precise.of_neg_log_p(neg_log_p)[unrounded]
    as_drawn = np.minimum(of_top_sites, vectorized.LARGEST_NEG_LOG_P).astype(np.float32)
    candidates = Candidates(precise.STATISTICS["min_p"], as_drawn.astype(np.float64))
    return Observed(table, best, candidates=candidates)


def _residuals(carriers: Bools, is_called: Bools, signs: Floats, groups: Groups) -> Floats:
    """Each individual's sum of residuals, under a model of the carriers that ignores the labels.

    They are scaled so that their sum over the cases has mean 0 and variance 1.
    """
    model, spins = ising.fit(carriers.T), np.where(carriers, 1.0, -1.0)
    pulls = model.couplings @ spins + model.uniform * (spins.sum(axis=0) - spins)
    residuals = (spins - np.tanh(pulls + model.field[:, np.newaxis])) * is_called
    sizes = np.diff(groups.starts)
    stratum = groups.stratum_of_each()
    # Centring each site on its calls keeps missing calls from looking like signal.
    sums, counts = (
        np.add.reduceat(a, groups.starts[:-1], axis=1, dtype=float) for a in (residuals, is_called)
    )
    totals = signs @ (residuals - (sums / np.maximum(counts, 1))[:, stratum] * is_called)
    weights = groups.cases * (sizes - groups.cases) / np.maximum(sizes * (sizes - 1), 1)
    return np.asarray(totals / math.sqrt(max(totals**2 @ weights[stratum], 1e-12)))

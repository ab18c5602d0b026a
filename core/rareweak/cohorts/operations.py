"""What the library does with a cohort."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, ising, limits
from rareweak.arrays import Bools, Floats
from rareweak.calibration import calibrator
from rareweak.calibration.null import Alternative, Statistic, TestSpec
from rareweak.calibration.options import Options, TestOptions
from rareweak.cohorts import counting, missing
from rareweak.cohorts.groups import MISSING, Calls, Groups, as_calls
from rareweak.cohorts.null import LabelNull
from rareweak.cohorts.results import CohortResult, DroppedSite, TopSite
from rareweak.cohorts.sites import Tallies
from rareweak.errors import invalid
from rareweak.ising.spins import in_every_lane
from rareweak.statistics import vectorized
from rareweak.statistics.precise import COMBINED, LOG_TINY, MIN_P, STATISTICS

Name: TypeAlias = Literal[
    "hc_star", "hc", "berk_jones", "min_p", "cauchy", "magnetization", "centered"
]
Counted: TypeAlias = Literal["given", "minor"]

DEFAULT_STATISTICS: tuple[Name, ...] = get_args(Name)[1:-1]

_TOP_SITES = 10


class CohortSpec(NamedTuple):
    """What to compute, whatever the sites."""

    spec: TestSpec
    counted: Counted

    @classmethod
    def of(
        cls, statistics: Sequence[Name], alternative: Alternative, counted: Counted
    ) -> "CohortSpec":
        checks.choice(alternative, "alternative", get_args(Alternative))
        checks.choice(counted, "counted", get_args(Counted))
        if isinstance(statistics, str) or not len(statistics):
            raise invalid(("statistics",), "must be a list of one or more names.")
        for name in statistics:
            checks.choice(name, "statistics", get_args(Name))
        known = (
            *STATISTICS.values(),
            Statistic("magnetization", counting.BURDEN, alternative),
            Statistic("centered", counting.CENTERED, alternative),
        )
        return cls(TestSpec(tuple(s for s in known if s.name in statistics), COMBINED), counted)


def test(
    x: ArrayLike,
    labels: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    sites: Sequence[str] | None = None,
    statistics: Sequence[Name] = DEFAULT_STATISTICS,
    alternative: Alternative = "two_sided",
    counted: Counted = "given",
    **choices: Unpack[TestOptions],
) -> CohortResult:
    """Test whether a few sites differ between cases and controls.

    Args:
        x: [individual, site]: 0/1, or dosages 0/1/2. NaN or None is a missing call.
        labels: 1 for each case and 0 for each control.
        strata: A group for each individual, such as a population. Labels are permuted within it.
        sites: Names for the columns.
        statistics: Which to report. `centered`, which fits a model first, and `hc_star`, which
            reads discrete p-values as signal, are given only on request.
        alternative: The direction for `magnetization` and `centered`; `greater` is more in cases.
        counted: The allele that `magnetization` and the z-scores count: as `given`, or the `minor`
            one of dosages.
        choices: `seed`, `draws`, `level`, `calibration` and `smallest_p`.
    """
    options, question = Options(**choices), CohortSpec.of(statistics, alternative, counted)
    calls = as_calls(x)
    limits.require("sites", len(calls), "x")
    if sites is not None and len(sites) != len(calls):
        raise invalid(("sites",), f"has {len(sites)} names, but x has {len(calls)} columns.")
    groups = Groups.of(labels, strata, calls.shape[1])
    names = range(len(calls)) if sites is None else list(sites)
    return of_calls(calls, groups, names, question, options, stop_early=False)


def of_calls(
    calls: Calls,
    groups: Groups,
    names: Sequence[str | int],
    question: CohortSpec,
    options: Options,
    *,
    stop_early: bool,
) -> CohortResult:
    """`test` with checked arguments."""
    calls, spec = groups.arranged(calls), question.spec
    tallies, note = Tallies(calls, groups), None
    has_gaps = (tallies.called < calls.shape[1]).any()
    if has_gaps and missing.misleads(calls, groups, spec, tallies.alleles):
        calls, note = missing.evened(calls, groups), missing.NOTE
        tallies = Tallies(calls, groups)
    used = tallies.used
    if not len(used):
        raise invalid(("x",), "has no site that varies where there are both cases and controls.")
    signs = (
        1.0 - 2 * (tallies.is_flipped ^ (tallies.is_major & (question.counted == "minor")))[used]
    )
    sites, residuals = tallies.sites(signs), np.empty(0)
    if any(statistic.name == "centered" for statistic in spec.reported):
        residuals = _residuals(tallies.carriers(), calls[used] != MISSING, signs, groups)
    null, words = LabelNull(sites, groups, residuals, spec), in_every_lane(groups.is_case)
    z, surprises = counting.site_scores(sites, words)
    top = np.lexsort((-np.abs(z), -surprises))[:_TOP_SITES]
    # A site's adjusted p-value is that of a min_p equal to its own.
    table = np.full((1 + len(top), counting.COLUMNS), -1e30)
    table[:, counting.BURDEN :] = 0
    table[0] = null.measure(words[np.newaxis])[0]
    table[1:, MIN_P] = np.minimum(surprises[top], vectorized.MOST_SURPRISE).astype(np.float32)
    probed = spec._replace(reported=tuple(dict.fromkeys([*spec.reported, STATISTICS["min_p"]])))
    result, adjusted = calibrator.test_own(
        null,
        probed,
        table,
        len(used),
        options,
        stop_early=stop_early,
        precise=vectorized.precise_values(surprises),
    )
    place = probed.reported.index(STATISTICS["min_p"])
    found = {s.name: result.statistics[s.name] for s in spec.reported}
    cases, unused = int(groups.cases.sum()), np.setdiff1d(np.arange(len(calls)), used, True)
    return CohortResult(
        **vars(dataclasses.replace(result, statistics=found)),
        note=note,
        cases=cases,
        controls=len(groups.order) - cases,
        top_sites=[
            TopSite(
                names[used[site]],
                float(z[site] * signs[site]),
                math.exp(max(-surprises[site], LOG_TINY)),
                -float(surprises[site]) / math.log(10) + 0.0,
                estimates[place].p_value,
                int(tallies.called[used[site]]),
            )
            for site, estimates in zip(top.tolist(), adjusted, strict=True)
        ],
        dropped_sites=[
            DroppedSite(names[site], "constant" if tallies.called[site] else "missing")
            for site in unused.tolist()
        ],
    )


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

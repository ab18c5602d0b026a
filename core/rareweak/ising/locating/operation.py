"""`locate`: which sets of sites stand out, under a known model or one with unknown parameters."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rareweak import resources
from rareweak.arrays import Int32s
from rareweak.calibration.null import Alternative, Observed
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import StatisticResult
from rareweak.calibration.seeds import SeedSequence, seed_or_fresh
from rareweak.compiled.lanes import LANES
from rareweak.data import GeneSets
from rareweak.data.messages import quoted
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.ising.calls import SpinCalls
from rareweak.ising.choice import null_for_tests
from rareweak.ising.exchangeable import Star
from rareweak.ising.locating import candidates
from rareweak.ising.locating.agreement import Agreement
from rareweak.ising.locating.candidates import CandidateSets
from rareweak.ising.locating.overview import overview
from rareweak.ising.locating.results import Located, LocatedRegion
from rareweak.ising.locating.search import LEAST_REGIONS, RegionSearch
from rareweak.ising.models.layout import Track
from rareweak.ising.nulls import SampledNull
from rareweak.ising.operations import ModelLike, as_null_model
from rareweak.ising.row_nulls import FreshDraws, RowNull
from rareweak.ising.statistics import spec_for
from rareweak.ising.unknown.conditional import ASSUMES, ConditionalNull
from rareweak.plans import Task, planned
from rareweak.version import __version__

_PILOT_BLOCKS = 16
_SECONDS_PER_ENTRY = 3e-9


@planned
def locate(
    x: ArrayLike,
    model: ModelLike,
    *,
    sets: Mapping[str, Sequence[int] | Sequence[str]] | GeneSets | None = None,
    segments: Mapping[str, int] | None = None,
    neighbourhoods: Mapping[str, Sequence[int]] | None = None,
    alternative: Alternative = "greater",
    **options: Unpack[TestOptions],
) -> Task[Located]:
    """Find the sets of sites that have more +1 than `model` allows.

    Give one of `sets`, `segments` and `neighbourhoods`.

    Parameters
    ----------
    x : LabelledVector or array of shape (sites,)
        Spins, as 0/1, -1/+1 or booleans. NaN or None is a site without a call.
    model : Model or matrix
        The null hypothesis. It may have `unknown` parameters and `covariates`.
    sets : mapping or GeneSets, optional
        The sites of each set by its id: numbers from 0, or names if the sites have them.
    segments : mapping, optional
        `{"min": 5, "max": 200}` searches the runs of that many consecutive sites.
    neighbourhoods : mapping, optional
        `{"radii": [1, 2]}` searches the sites within that many steps of each site on the graph.
    alternative : {"greater", "less", "two_sided"}
        Whether to look for too many +1, too few, or either.
    **options
        `seed`, `draws` and `level`, as in every test. `calibration` and `smallest_p` have no
        effect, since every p-value comes from the draws.

    Returns
    -------
    Located
        The p-value of the best set as `scan` and `combined`; the best `regions` that do not
        overlap, with family-wise p-values; and `model_check`.

    Examples
    --------
    >>> from rareweak import ising
    >>> signal = [0] * 900 + [1.5] * 60 + [0] * 1040
    >>> x = ising.sample(ising.cycle(0.5, n=2000, field=-0.3), signal=signal, seed=1).samples[0]
    >>> model = ising.cycle(n=2000, unknown=["theta", "field"])
    >>> best = ising.locate(x, model, segments={"min": 10, "max": 100}, seed=2).regions[0]
    >>> 930 in best.sites, best.adjusted_p_value < 0.01
    (True, True)
    """
    checked = Options(**options)
    spec_for(alternative)
    calls = SpinCalls.of(x, 1, as_null_model(model))
    layout = calls.model.layout
    graph = calls.model.couplings if layout.graph is None else layout.graph
    searched = _candidates(calls, graph, sets, segments, neighbourhoods)
    calls, draws = _draws(calls, checked.draws)
    per_block = draws.seconds + _SECONDS_PER_ENTRY * (len(searched.members) + len(searched.stops))
    seconds = per_block * (checked.draws / LANES + 2 * _PILOT_BLOCKS)
    inputs = [*calls.inputs, *input_files("sets", sets, *searched.left_out)]

    def run() -> Located:
        resources.require_time(seconds, "draws")
        seed = seed_or_fresh(checked.seed)
        source, up, is_called = draws.source(SeedSequence(seed)), calls.up[0], calls.is_called[0]
        pilot, agreement = source.pilot(_PILOT_BLOCKS), Agreement.of(graph, is_called)
        search = RegionSearch(searched, up, is_called, pilot, agreement, alternative, checked.draws)
        null = RowNull(source, search, Observed(search.observed()), draws.assumes)
        calibrated = null.calibrated(search.spec, dataclasses.replace(checked, seed=seed), False)
        check, *maxima = calibrated.inferences[0].statistics.values()
        regions = _regions(calls, searched, search, maxima, checked.level)
        ranks = np.zeros(len(up), dtype=np.int64)
        for rank, (region, index) in enumerate(zip(regions, search.regions, strict=False), 1):
            ranks[searched.sites(index)] = rank * (region.adjusted_p_value <= checked.level)
        return Located(
            calls.model.n,
            seed,
            __version__,
            {"scan": maxima[0]},
            calibrated.inferences[0].combined,
            calibrated.calibration,
            regions,
            len(searched.stops),
            checked.level,
            check if agreement else None,
            overview(calls, ranks, has_order=segments is not None),
            [*calls.left_out, *searched.left_out] or None,
            inputs=inputs or None,
        )

    return Task(seconds, run)


def _candidates(
    calls: SpinCalls, graph: sparse.csr_array, sets: Any, segments: Any, neighbourhoods: Any
) -> CandidateSets:
    if sum(each is not None for each in (sets, segments, neighbourhoods)) != 1:
        raise invalid(("sets",), "or segments or neighbourhoods is required, and only one of them.")
    if segments is not None:
        return candidates.segments(segments, calls)
    if neighbourhoods is not None:
        return candidates.neighbourhoods(neighbourhoods, graph, calls)
    if isinstance(sets, GeneSets) and calls.site_names is not None:
        _require_descriptions(sets, set(calls.site_names))
    return candidates.given_sets(sets, calls)


def _require_descriptions(sets: GeneSets, names: set[str]) -> None:
    """A file of sets that has no descriptions would lose each first member, if read as GMT."""
    for name, cell in sets.descriptions.items():
        if cell in names and cell not in sets.members[name]:
            raise invalid(
                ("sets",),
                f"has {quoted(cell)} where GMT has the description of {quoted(name)}, but that is "
                "a site. Say which it is with `format`: gmt, or set_lines if all are members.",
            )


class _NullSource(NamedTuple):
    source: Callable[[SeedSequence], Star | FreshDraws]
    seconds: float
    """The rough cost of a block."""
    assumes: str


def _draws(calls: SpinCalls, count: int) -> tuple[SpinCalls, _NullSource]:
    """The calls with any that must be held counted, and where the draws will come from."""
    if calls.model.unknowns:
        conditional = ConditionalNull(calls)
        return calls.holding(conditional.free), _NullSource(
            lambda seeds: conditional.star(0, count, seeds, may_stop_early=False),
            conditional.seconds_per_block,
            ASSUMES,
        )
    null = null_for_tests(calls.model)
    seconds = null.seconds_per_draw * LANES
    if isinstance(null, SampledNull):
        return calls, _NullSource(partial(FreshDraws, null.sampler), seconds, null.assumes)
    free = calls.free_sites()
    star = partial(null.star, calls.up[0], free[0], count, may_stop_early=False)
    return calls.holding(free), _NullSource(star, seconds, null.assumes)


def _regions(
    calls: SpinCalls,
    sets: CandidateSets,
    search: RegionSearch,
    maxima: list[StatisticResult],
    level: float,
) -> list[LocatedRegion]:
    """No region is more significant than one that scores higher."""
    regions: list[LocatedRegion] = []
    worst, names = maxima[0], calls.site_names
    for index, own in zip(search.regions.tolist(), maxima, strict=True):
        worst = max(worst, own, key=lambda each: each.p_value)
        if len(regions) >= LEAST_REGIONS and worst.p_value > level:
            break
        sites = sets.sites(index)
        region = LocatedRegion(
            id=sets.name(index),
            sites=sites.tolist() if names is None else names.gather(sites).to_list(),
            z=search.z(index),
            adjusted_p_value=worst.p_value,
            at_floor=worst.at_floor,
            called=int(search.null.sizes[index]),
            count=int(search.counts[index]),
            expected=float(search.null.means[index]),
        )
        regions.append(_placed(region, sites, calls.model.layout.track))
    return regions


def _placed(region: LocatedRegion, sites: Int32s, track: Track | None) -> LocatedRegion:
    """With its place on the genome, if it lies on one chromosome."""
    if track is None or np.ptp(codes := track.chromosome_codes[sites]):
        return region
    name, bases = track.chromosomes[codes[0]] if track.chromosomes else None, track.positions[sites]
    return dataclasses.replace(
        region, chromosome=name, start=int(bases.min()), end=int(bases.max())
    )

"""Traits of a simulated cohort, given its genotypes and the effects of their alleles."""

import numpy as np
import scipy
from scipy import special

from rareweak.arrays import Floats, Ints, Words
from rareweak.cohorts.carriers import Carriers
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load
from rareweak.compiled.streams import Stream, fill_normal, lane_stream, set_random_bits

_PROPOSALS = 3 * LANES


def genetic_values(carriers: Carriers, effects: Floats) -> Floats:
    """For each individual, the sum of the effects of their alleles."""
    terms = carriers.copies * effects.repeat(np.diff(carriers.starts))
    return np.asarray(np.bincount(carriers.people, terms, carriers.individuals), np.float64)


def labellings(log_odds: Floats, individuals: int, cases: int, rng: np.random.Generator) -> Words:
    """64 draws of who is a case among some people, when the whole cohort has `cases`.

    These people have `log_odds` more than everyone else. It is a logistic model given its number of
    cases, which is the law of a case-control study's labels given its genotypes.
    """
    values, groups = np.unique(np.append(log_odds.round(9), 0), return_inverse=True)
    listed = np.bincount(groups[:-1], minlength=len(values))
    sizes = listed + (values == 0) * (individuals - len(log_odds))
    counts = _cases_by_group(sizes, values, cases, rng)
    words = np.empty(len(log_odds), dtype=np.uint64)
    words[np.argsort(groups[:-1], kind="stable")] = _chosen(counts, listed, sizes, lane_stream(rng))
    return words


def _cases_by_group(sizes: Ints, log_odds: Floats, cases: int, rng: np.random.Generator) -> Floats:
    """[group, lane]: binomial counts given their total, by rejection on the most variable one."""
    far = 40 + np.abs(log_odds).max()
    shift = scipy.optimize.brentq(lambda a: sizes @ special.expit(log_odds + a) - cases, -far, far)
    chances = special.expit(log_odds + shift)
    last = np.argmax(sizes * chances * (1 - chances))
    size, mode = sizes[last], min(int((sizes[last] + 1) * chances[last]), sizes[last])

    def log_weight(count: Ints | int) -> Floats:
        ways = special.gammaln(count + 1) + special.gammaln(np.maximum(size - count + 1, 0))
        return np.asarray(count * (log_odds[last] + shift) - ways)

    kept = np.empty((0, len(sizes)))
    while len(kept) < LANES:
        counts = rng.binomial(sizes, chances, (_PROPOSALS, len(sizes)))
        counts[:, last] += cases - counts.sum(axis=1)
        gaps = log_weight(mode) - log_weight(np.maximum(counts[:, last], -1))
        kept = np.vstack([kept, counts[gaps < rng.standard_exponential(_PROPOSALS)]])
    return np.ascontiguousarray(kept[:LANES].T, dtype=np.float32)


@kernel
def _chosen(counts: Floats, listed: Ints, sizes: Ints, stream: Stream) -> Words:
    """Each group's cases at random. Only its first `listed` members are marked."""
    words, first = np.empty(listed.sum(), dtype=np.uint64), 0
    for group, count in enumerate(listed):
        own = words[first : first + count]
        set_random_bits(load(counts, group, LANES), own, sizes[group], stream)
        first += count
    return words


def normal_scores(carriers: Carriers, values: Floats, rng: np.random.Generator) -> Floats:
    """[site, lane]: the scores against 64 traits, each `values` plus standard normal noise."""
    n, is_carrier = carriers.individuals, np.bincount(carriers.people, None, len(values)) > 0
    people, places = np.flatnonzero(is_carrier), np.cumsum(is_carrier) - 1
    traits = empty_blocks(1, len(people))
    fill_normal(traits, 0, lane_stream(rng))
    traits[0] += values[people, np.newaxis].astype(np.float32)
    total = traits[0].sum(axis=0) + rng.normal(0, np.sqrt(n - len(people)), LANES)
    parts = carriers.copies, places[carriers.people], carriers.starts
    sums = scipy.sparse.csr_array(parts, shape=(carriers.sites, len(people))) @ traits[0]
    deviations = np.sqrt(values.var() + rng.chisquare(n - 1, LANES) / (n - 1))
    return np.asarray((sums - np.outer(carriers.means(), total)) / deviations)

"""hc_star, hc, berk_jones, min_p and cauchy in double precision, of any p-values.

Each p-value u enters as its logit, which keeps both u and 1 - u exact.
"""

import math
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.compiled.jit import inline, kernel
from rareweak.statistics.registry import Catalogue, in_column

COLUMNS = ("hc_star", "hc", "berk_jones", "min_p", "cauchy")
"""What every kernel that summarizes p-values fills first, each on its scale in the registry."""

HC_STAR, HC, BERK_JONES, MIN_P, CAUCHY = range(len(COLUMNS))

STATISTICS = {name: in_column(name, COLUMNS) for name in COLUMNS}

CATALOGUE = Catalogue(COLUMNS, defaults=COLUMNS, has_site_scores=False)
"""For independent observations."""

_LOGIT_OF_ONE = 53 * math.log(2)  # a p-value that rounds to 1 is within 2^-53 of it
_HUGE = 1e300


class Tally(NamedTuple):
    """Data sets as the statistics read them."""

    logits: Floats
    """In increasing order: of each observation, or of each attainable value if u is discrete."""
    counts: Ints
    """If u is discrete, [data set, value]; otherwise of shape (1, 0)."""
    n: int

    @classmethod
    def continuous(cls, logits: Floats) -> "Tally":
        return cls(np.sort(logits), np.empty((1, 0), dtype=np.int64), len(logits))


class Summary(NamedTuple):
    """The table of statistics, and where the first three reach their suprema."""

    table: Floats
    places: Ints
    """[data set, column]: an index into the logits, or -1 if there is no candidate."""
    deficits: Ints
    """[data set]: 1 where `hc_star` is reached by too few small p-values."""


def summarize(tally: Tally) -> Summary:
    """Compute every statistic."""
    return Summary(*_summarize(*tally))


def of_neg_log_p(neg_log_p: Floats) -> Floats:
    """The `COLUMNS` of one data set, from minus the logs of its p-values."""
    with np.errstate(divide="ignore"):
        logits = -neg_log_p - np.log(np.abs(np.expm1(-neg_log_p)))
    row: Floats = summarize(Tally.continuous(logits)).table[0]
    return row


@inline
def log_sigmoid(logit: float) -> float:
    """log u from logit u."""
    return min(logit, 0.0) - math.log1p(math.exp(-abs(logit)))


@inline
def _gap(count: int, n: int, logit: float, tail: float) -> float:
    """count - n u, where `tail` is the smaller of u and 1 - u."""
    return count - n * tail if logit < 0 else n * tail - (n - count)


@inline
def _standardized(gap: float, logit: float, n: int) -> float:
    """asinh(gap / sqrt(n u (1 - u)))."""
    if abs(logit) < 1000 or gap == 0:
        return math.asinh(gap * 2 * math.cosh(min(abs(logit), 1000) / 2) / math.sqrt(n))
    return math.copysign(math.log(2 * abs(gap) / math.sqrt(n)) + abs(logit) / 2, gap)


@inline
def _signed_square(asinh: float) -> float:
    z = math.sinh(asinh)
    return max(min(z * abs(z), _HUGE), -_HUGE)


@inline
def divergence(count: float, n: int, logit: float) -> float:
    """n KL(count / n, u)."""
    total = count * (math.log(count / n) - log_sigmoid(logit)) if count else 0.0
    if count < n:
        total += (n - count) * (math.log1p(-count / n) - log_sigmoid(-logit))
    return total


@kernel
def _summarize(logits: Floats, counts: Ints, n: int) -> tuple[Floats, Ints, Ints]:
    table = np.zeros((len(counts), 5))
    places, deficits = np.full((len(counts), 3), -1), np.zeros(len(counts), dtype=np.int64)
    for row in range(len(counts)):
        deficits[row] = _suprema(logits, counts[row], n, table[row], places[row])
        table[row, MIN_P], table[row, CAUCHY] = _min_p_and_cauchy(logits, counts[row], n)
    return table, places, deficits


@inline
def _suprema(logits: Floats, counts: Ints, n: int, values: Floats, places: Ints) -> bool:
    """Each candidate is screened by its squared z, so that few of them cost a logarithm."""
    discrete, half, last = len(counts) > 0, (n + 1) // 2, len(logits) - 1
    star_bar, hc_bar, deficit, below = 0.0, -_HUGE, False, 0
    values[HC] = -math.inf
    for place in range(len(logits) - discrete):  # the last discrete value is u = 1
        before, here = below, counts[place] if discrete else 1
        below += here
        # Along a run of empty values z only falls, so the run's last value stands for it.
        if here == 0 and counts[place + 1] == 0 and place + 1 < last:
            continue
        logit = logits[place] if logits[place] < math.inf else _LOGIT_OF_ONE
        tail = math.exp(-abs(logit))
        tail /= 1 + tail
        gap = _gap(below, n, logit, tail)
        variance = n * tail * (1 - tail)
        # A continuous u also has the moment just before its jump.
        widest = max(gap, -gap if discrete else -_gap(before, n, logit, tail))
        if widest**2 > star_bar * variance:
            z = _standardized(widest, logit, n)
            if z > values[HC_STAR]:
                values[HC_STAR], places[HC_STAR] = z, place
                star_bar, deficit = _signed_square(z), widest > gap
        if here == 0 or logits[place] == math.inf:
            continue
        if gap * abs(gap) > hc_bar * variance:
            z = _standardized(gap, logit, n)
            if z > values[HC]:
                values[HC], places[HC], hc_bar = z, place, _signed_square(z)
        rank = min(below, half)
        excess = gap - (below - rank)
        bound = 2 * values[BERK_JONES] * min(variance, rank * (1 - rank / n))
        if before < half and excess > 0 and excess**2 > bound:
            kl = divergence(rank, n, logit)
            if kl > values[BERK_JONES]:
                values[BERK_JONES], places[BERK_JONES] = kl, place
    if places[HC] < 0:  # every u is 1
        values[HC] = 0
        if discrete and last:  # where that has a probability, it must rank below all else
            values[HC] = _standardized(-n / (1 + math.exp(-logits[last - 1])), logits[last - 1], n)
    return deficit


@inline
def _min_p_and_cauchy(logits: Floats, counts: Ints, n: int) -> tuple[float, float]:
    """`cauchy` is the mean of cot(pi u) over the observations, with 0 for each u above 1/2."""
    first, total = math.nan, 0.0
    for place, logit in enumerate(logits):
        here = counts[place] if len(counts) else 1
        if here:
            if math.isnan(first):
                first = log_sigmoid(logit)
            if logit >= 0:
                break
            # In units of 1 / min_p, which may be past the range of doubles.
            log_u = log_sigmoid(logit)
            u = max(math.exp(log_u), 1e-100)
            total += here * math.exp(first - log_u) * u / math.tan(math.pi * u)
    if total == 0:
        return -first, 0.0
    log_mean = math.log(total / n) - first
    return -first, math.asinh(math.exp(log_mean)) if log_mean < 100 else log_mean + math.log(2)

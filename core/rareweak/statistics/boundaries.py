"""The event that a statistic reaches a value, written as a boundary-crossing event.

Higher Criticism, Berk-Jones and the smallest p-value each reach a value exactly when the empirical
distribution function of the p-values crosses some boundary. `crossing.py` gives the probability of
that. Values are on the scale on which `precise.py` computes the statistics, not the reported one.
"""

import math

import numpy as np

from rareweak.arrays import Floats, Int32s
from rareweak.calibration.ties import tie_threshold
from rareweak.compiled.jit import inline, kernel
from rareweak.statistics.crossing import CrossingBoundary
from rareweak.statistics.precise import divergence, log_sigmoid


def one_sided(
    n: int, *, hc: float | None = None, berk_jones: float | None = None, min_p: float | None = None
) -> CrossingBoundary:
    """The boundary at which continuous p-values bring any given statistic to its positive value."""
    logits = np.full((n + 1) // 2 if hc is None else n, -np.inf)
    if hc is not None:
        _raise_to_hc(logits, hc)
    if berk_jones is not None:
        _raise_to_berk_jones(logits, n, berk_jones)
    if min_p is not None:
        logits[0] = max(logits[0], -min_p - math.log(-math.expm1(-min_p)))
    # The i-th smallest p-value crosses if it is below threshold i. If it is below an earlier
    # threshold then so is that earlier p-value, so a running maximum leaves the event unchanged.
    return CrossingBoundary(
        np.maximum.accumulate(logits, out=logits), np.arange(1, len(logits) + 1, dtype=np.int32)
    )


def two_sided(n: int, hc_star: float) -> CrossingBoundary:
    """The boundary at which continuous p-values, or their complements, bring `hc` to the value."""
    logits = np.full(n, -np.inf)
    _raise_to_hc(logits, hc_star)
    return CrossingBoundary(*_with_mirror_image(logits))


def two_sided_discrete(logits: Floats, n: int, hc_star: float) -> CrossingBoundary:
    """The boundary of `hc_star` for discrete p-values, whose values below 1 have these `logits`."""
    return CrossingBoundary(*_discrete_limits(logits, n, hc_star))


@inline
def _log_sinh(value: float) -> float:
    return value + math.log(-math.expm1(-2 * value) / 2)


@kernel
def _raise_to_hc(logits: Floats, value: float) -> None:
    """Raise each rank's threshold to the p-value at which its Higher Criticism equals `value`.

    For rank i = c n and the z-score b, the odds o of that p-value solve (c - (1 - c) o)^2 = o b^2 /
    n.
    """
    n = len(logits)
    log_spread = 2 * _log_sinh(value) - math.log(n)
    spread = math.exp(min(log_spread, 300))
    for index in range(n):
        share = (index + 1) / n
        cross = 2 * share * (n - 1 - index) / n
        odds = 2 * share**2 / (cross + spread + math.sqrt(spread * (spread + 2 * cross)))
        logits[index] = max(logits[index], math.log(odds) - max(log_spread - 300, 0))


@kernel
def _raise_to_berk_jones(logits: Floats, n: int, value: float) -> None:
    """Raise each rank's threshold to the p-value at which its Berk-Jones term equals `value`.

    The term is convex in the logit, so Newton's method converges. Each rank starts from the roots
    of the two before it.
    """
    root = earlier = -math.inf
    for rank in range(1, (n + 1) // 2 + 1):
        if rank == n:
            root = -value - math.log(-math.expm1(-value))
        else:
            peak = math.log(rank / (n - rank))
            guess = 2 * root - earlier if rank > 2 else peak - value / rank - 1
            earlier, root = root, guess if guess < peak else root
            for _ in range(100):
                gap = rank - n / (1 + math.exp(-root))
                step = (divergence(rank, n, root) - value) / gap
                root = min(root + step, (root + peak) / 2)
                if abs(step) * (1 + rank / gap) < 1e-6 or abs(step) < 1e-14 * abs(root):
                    break
        logits[rank - 1] = max(logits[rank - 1], root)


@kernel
def _with_mirror_image(upper: Floats) -> tuple[Floats, Int32s]:
    """Add a lower boundary that mirrors the upper one: N(1 - t_i) <= n - i for N(t_i) >= i."""
    n = len(upper)
    logits, limits = np.empty(2 * n), np.empty(2 * n, dtype=np.int32)
    ahead = behind = 0
    for check in range(2 * n):
        if behind == n or (ahead < n and upper[ahead] < -upper[n - 1 - behind]):
            logits[check], limits[check] = upper[ahead], ahead + 1
            ahead += 1
        else:
            logits[check], limits[check] = -upper[n - 1 - behind], -behind
            behind += 1
    return logits, limits


@kernel
def _discrete_limits(levels: Floats, n: int, value: float) -> tuple[Floats, Int32s]:
    """At each possible p-value, the counts that are high or low enough to reach `value`."""
    logits, limits = np.empty(2 * len(levels)), np.empty(2 * len(levels), dtype=np.int32)
    log_z, size = _log_sinh(max(tie_threshold(value), 1e-300)), 0
    for logit in levels:
        # Count on the rarer side of the level, where the mean keeps its digits.
        log_rare, log_common = log_sigmoid(-abs(logit)), log_sigmoid(abs(logit))
        mean = n * math.exp(log_rare)
        gap = math.exp(min(log_z + (math.log(n) + log_rare + log_common) / 2, math.log(2 * n)))
        many, few = max(math.ceil(mean + gap), 1), math.floor(mean - gap) if gap > 0 else -1
        at_least, at_most = (many, few) if logit < 0 else (n - few, n - many)
        if at_least <= n:
            logits[size], limits[size] = logit, at_least
            size += 1
        if at_most >= 0:
            logits[size], limits[size] = logit, -at_most
            size += 1
    return logits[:size], limits[:size]

"""The statistics and their nulls, from the formulas. Imports nothing of rareweak."""

import functools

import mpmath
import numpy as np
from scipy import special


def statistics(u, attainable=None):
    """Of p-values u; discrete ones come with their attainable values."""
    u = np.sort(u)
    n, ranks = len(u), np.arange(1, len(u) + 1)

    def z(count, at):
        return (count - n * at) / np.sqrt(n * at * (1 - at))

    inside = u < 1 - 1e-12
    if attainable is None:
        hc_star = max(np.abs(z(ranks[inside] - side, u[inside])).max() for side in (0, 1))
    else:
        levels = attainable[attainable < 1 - 1e-12]
        hc_star = np.abs(z((u[:, None] <= levels + 1e-12).sum(axis=0), levels)).max()
    share = ranks / n
    kl = special.rel_entr(share, u) + special.rel_entr(1 - share, np.abs(1 - u))
    return {
        "hc_star": hc_star,
        "hc": z(ranks[inside], u[inside]).max(initial=-np.inf),
        "berk_jones": (n * kl)[(ranks <= np.ceil(n / 2)) & (u < share)].max(initial=0),
        "min_p": u[0],
        "cauchy": (1 / np.tan(np.pi * u[u < 0.5])).sum() / n,
    }


def ghc(z, correlation):
    """Generalized Higher Criticism (Barnett, Mukherjee and Lin 2017).

    The chance that two scores both pass t comes from Owen's T function.
    """
    t = np.sort(np.abs(z))[::-1, None]
    n, u = len(t), 2 * special.ndtr(-t)
    r, pairs = np.unique(correlation[np.triu_indices(n, 1)], return_counts=True)
    slope = np.sqrt((1 - r) / (1 + r))
    both = 2 * u - 4 * (special.owens_t(t, slope) + special.owens_t(t, 1 / slope))
    variance = n * u * (1 - u) + 2 * ((both - u**2) * pairs).sum(axis=1, keepdims=True)
    return ((np.arange(1, n + 1)[:, None] - n * u) / np.sqrt(variance)).max()


def crossing(lower, upper):
    """1 - P(lower[i] < U_(i) < upper[i] for all i), by Steck's (1971) determinant."""
    n = len(lower)
    matrix = mpmath.zeros(n)
    for i in range(n):
        for j in range(max(i - 1, 0), n):
            power = j - i + 1
            matrix[i, j] = max(upper[i] - lower[j], 0) ** power / mpmath.factorial(power)
    minors = [mpmath.mpf(1)]  # of a Hessenberg matrix with ones below its diagonal
    for j in range(n):
        minors.append(sum((-1) ** (j - i) * matrix[i, j] * minors[i] for i in range(j + 1)))
    return 1 - mpmath.factorial(n) * minors[n]


@functools.cache
@mpmath.workdps(40)  # the bisection finds 16 digits
def boundary(name, value, n):
    """The u at or below which each rank makes the statistic reach `value`."""
    value = mpmath.mpf(value)

    def reaches(rank, u):
        share = mpmath.mpf(rank) / n
        if name == "min_p":
            return rank == 1 and u <= value
        if name == "hc":
            return (rank - n * u) / mpmath.sqrt(n * u * (1 - u)) >= value
        kl = share * mpmath.log(share / u) + (1 - share) * mpmath.log((1 - share) / (1 - u) or 1)
        return rank <= (n + 1) // 2 and u < share and n * kl >= value

    def root(rank):
        low, high = mpmath.mpf(-3000), mpmath.mpf(0)
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (middle, high) if reaches(rank, mpmath.exp(middle)) else (low, middle)
        return mpmath.exp(low)

    return list(np.maximum.accumulate([root(rank) for rank in range(1, n + 1)]))


def tail(name, value, n):
    if name != "hc_star":
        return crossing(boundary(name, value, n), [1] * n)
    lower = boundary("hc", value, n)
    return crossing(lower, [1 - u for u in reversed(lower)])

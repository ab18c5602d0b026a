"""Boundaries of the named families: at one strength, over a range of them, and inverted."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from rareweak import checks
from rareweak.boundaries.finite import MAX_N, Hellinger, finite_boundary
from rareweak.boundaries.results import Boundary
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.mixtures.family import WEAKEST, AsymptoticBoundary, Family

MAX_POINTS = 2000


@dataclass(frozen=True)
class CurvePoint:
    """The boundary at one strength."""

    r: float
    """The signal's strength."""
    beta_star: float
    """The boundary as n grows."""
    finite_n_beta: float | None = None
    """The boundary at the given n. Left out if no n was given, or if there is none at that n."""


@dataclass(frozen=True)
class Curve(Tabular):
    """The boundary over a range of strengths."""

    kind: str
    parameter: str
    """What `r` holds: `r`, or `mu` for Curie-Weiss rows."""
    points: list[CurvePoint]
    n: float | None = None

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["points"])


@dataclass(frozen=True)
class LeastStrength(Tabular):
    """The weakest signal that can be detected at one sparsity."""

    parameter: str
    """What `r` holds: `r`, or `mu` for Curie-Weiss rows."""
    beta: float
    r: float | None
    """The least strength as n grows. 0 if any will do; null if none will, as `note` says."""
    note: str
    finite_n_r: float | None = None
    """The least strength at the n that was given; left out if no strength will do."""


def of_family(family: Family, *, n: float | None = None, beta: float | None = None) -> Boundary:
    """Find the sparsest signal of a mixture family that can be detected.

    Among n observations, a fraction n^-beta is signal. As n grows, some test finds the signal if
    beta is below beta*, and no test does if it is above.

    Parameters
    ----------
    family : mixtures.Family
        The null and the signal, with the signal's strength.
    n : float, optional
        The size of a study, from 2 to 1e100. With it, the result also has the boundary at that
        size, which is the one to plan with: beta* is optimistic at every real n.
    beta : float, optional
        The sparsity at which to bound the best test's error. It needs `n`. The default is the
        boundary at `n`.

    Returns
    -------
    Boundary
        `beta_star`, and `finite_n` if `n` was given.

    Raises
    ------
    InputError
        If the family lacks a parameter that its boundary depends on, or has no boundary.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> found = boundaries.of_family(mixtures.Normal(r=0.1), n=1e6)
    >>> round(found.beta_star, 3), round(found.finite_n.beta, 3)
    (0.6, 0.546)
    """
    if n is None:
        if beta is not None:
            raise invalid(("n",), "is needed to give the error at a beta.")
        return _asymptotic(_limit(family))
    family = family.in_exponents(checks.number(n, "n", 2, MAX_N))
    limit, finite = family.limit(), finite_boundary(family, n, beta)
    if limit is None:
        note = f"The {family.kind} family does not change with n, so only finite_n applies."
        return Boundary(None, 0.0, 1.0, 0.0, False, note, finite_n=finite)
    return dataclasses.replace(_asymptotic(limit), finite_n=finite)


def _limit(family: Family) -> AsymptoticBoundary:
    limit = family.limit()
    if limit is None:
        raise invalid(
            ("n",), f"is needed: the {family.kind} family has a boundary only at a given n."
        )
    return limit


def _asymptotic(limit: AsymptoticBoundary) -> Boundary:
    beta = limit.beta_star
    if not limit.tail_condition:
        note = "One signal stands out, and HC* sees it. The tail condition of Theorem 2.1 fails."
    elif limit.convex:
        note = "Theorem 3.1 makes HC* optimal."
    else:
        note = "Theorem 3.1 needs a convex rate function, but HC* attains hc_lower."
    return Boundary(
        beta, beta, beta, beta, limit.convex and limit.tail_condition, note, limit.regime
    )


def curve(
    family: Family,
    *,
    r_min: float = 0.0,
    r_max: float = 1.0,
    points: int = 101,
    n: float | None = None,
) -> Curve:
    """Find the detection boundary of a mixture family at evenly spaced signal strengths.

    Parameters
    ----------
    family : mixtures.Family
        The null and the signal. Its own strength is ignored.
    r_min, r_max : float, default 0 and 1
        The range of the strength, which is `r`, or `mu` for `mixtures.CurieWeiss`.
    points : int, default 101
        The number of strengths, from 2 to 2000.
    n : float, optional
        The size of a study. With it, each point also has the boundary at that size.

    Returns
    -------
    Curve
        The boundary at each strength, which `plot` draws.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> found = boundaries.curve(mixtures.Normal(), points=5)
    >>> [round(point.beta_star, 2) for point in found.points]
    [0.5, 0.75, 0.91, 0.98, 1.0]
    """
    low = checks.number(r_min, "r_min", 0, family.strongest)
    high = checks.number(r_max, "r_max", 0, family.strongest)
    if high <= low:
        raise invalid(("r_max",), f"is {high:g}; it must be above r_min.")
    strengths = np.linspace(low, high, checks.integer(points, "points", 2, MAX_POINTS)).tolist()
    families = [_with_strength(family, r, n) for r in strengths]
    found = [
        CurvePoint(
            r, _limit(member).beta_star, None if n is None else Hellinger(member, n).beta_at(1 / n)
        )
        for r, member in zip(strengths, families, strict=True)
    ]
    return Curve(family.kind, family.strength, found, n)


def _with_strength(family: Family, strength: float, n: float | None) -> Family:
    member = family.with_strength(max(strength, WEAKEST))
    return member if n is None else member.in_exponents(checks.number(n, "n", 2, MAX_N))


def inverse(family: Family, beta: float, *, n: float | None = None) -> LeastStrength:
    """Find the weakest signal of a mixture family that can be detected at a given sparsity.

    Parameters
    ----------
    family : mixtures.Family
        The null and the signal. Its own strength is ignored.
    beta : float
        The sparsity, from 0 to 1: a fraction n^-beta of the observations is signal.
    n : float, optional
        The size of a study. With it, the result also has the least strength at that size.

    Returns
    -------
    LeastStrength
        Its `r` is 0 if any strength is detectable, and None if none is.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> round(boundaries.inverse(mixtures.Normal(), 0.75).r, 3)
    0.25
    """
    beta = checks.number(beta, "beta", 0, 1)
    least = _smallest_root(
        lambda r: _limit(_with_strength(family, r, n)).beta_star - beta, family.strongest
    )
    note = "Any greater strength is detectable as n grows."
    if least is None:
        note = f"No {family.strength} up to {family.strongest:g} brings beta* to {beta:g}."
    if n is None:
        return LeastStrength(family.strength, beta, least, note)
    finite = _smallest_root(
        lambda r: n * Hellinger(_with_strength(family, r, n), n).squared(beta) - 1, family.strongest
    )
    return LeastStrength(
        family.strength, beta, least, f"{note} {family.note_on_defaults()}".strip(), finite
    )


def _smallest_root(function: Callable[[float], float], strongest: float) -> float | None:
    """The first strength at which an increasing function reaches 0, or None if it never does.

    The function may stay at 0 from there on, as it does when beta* has reached 1.
    """
    if function(0) >= 0:
        return 0.0
    low, high = 0.0, 1.0
    while function(high) < 0:
        if high == strongest:
            return None
        low, high = high, min(4 * high, strongest)
    # Brent's method would stop at any zero, so make each of them count as positive.
    return float(
        scipy.optimize.brentq(lambda r: function(r) or 1e-3, low, high, xtol=1e-12, maxiter=500)
    )

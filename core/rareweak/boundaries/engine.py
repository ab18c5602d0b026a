"""The detection boundary of any sparse mixture, from its rate function (Kotekal, Theorem 2.1).

The rate function I says that log L / log n is near t with null probability n^-I(t), where L is the
likelihood ratio. With g(t) = t - I(t) + min(1, I(t)) / 2, beta* lies between 1/2 + sup g over t >
0, and 1/2 + the positive part of sup g over t >= 0.

The paper's bound (17) on what HC* attains always equals the lower of the two: wherever I dips again
to the right of t, g is larger there than at t.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.boundaries.results import Boundary
from rareweak.boundaries.tables import ROUNDING_TOLERANCE, TableValues, TabulatedFunction, tabulate
from rareweak.errors import InputError, invalid
from rareweak.mixtures.family import RateFunction

_TOLERANCE = 1e-9
_GRID = np.geomspace(1e-9, 1e6, 1500)

_NOTES = {
    "convex": "The bounds meet, and Theorem 3.1 makes HC* optimal.",
    "met": "The bounds meet. Theorem 3.1 needs a convex rate function, but HC* attains hc_lower.",
    "apart": "The two bounds of Theorem 2.1 differ, so it does not determine beta*.",
    "heavy": "The tail condition of Theorem 2.1 fails or cannot be seen to hold, so it gives no "
    "upper bound below 1. If the table stops before the function becomes infinite, extend it.",
}


def _objective(t: Floats, rate: Floats) -> Floats:
    """The function g, whose supremum gives the boundary."""
    return t - rate + np.minimum(rate, 1) / 2


def _from_suprema(
    over_positive: float, over_non_negative: float, *, convex: bool, tail_condition: bool
) -> Boundary:
    """The boundary, from the suprema of g over t > 0 and over t >= 0."""
    lower, upper = max(0.5 + over_positive, 0.0), 0.5 + max(over_non_negative, 0.0)
    if not tail_condition:
        return Boundary(None, lower, 1.0, lower, False, _NOTES["heavy"])
    if upper - lower > _TOLERANCE:
        return Boundary(None, lower, upper, lower, False, _NOTES["apart"])
    return Boundary(upper, upper, upper, upper, convex, _NOTES["convex" if convex else "met"])


def _of_table(table: TabulatedFunction, tail_condition: bool) -> Boundary:
    t, rate = table.cut(level=1)
    objective = _objective(t, rate)
    # g at 0 is a limit from the right only if the function goes on from there.
    approached = (t > 0) | ((t == 0) & np.append(np.isfinite(rate[1:]), False))
    over_positive, over_non_negative = (
        float(objective[part].max(initial=-np.inf)) for part in (approached, t >= 0)
    )
    return _from_suprema(
        over_positive, over_non_negative, convex=table.is_convex(), tail_condition=tail_condition
    )


def from_rate_table(t: ArrayLike, rate: TableValues) -> Boundary:
    """Find the detection boundary from a table of the rate function.

    The rate function I says that log L / log n is near t with null probability n^-I(t), where L is
    the likelihood ratio of the signal to the null.

    Parameters
    ----------
    t : array_like
        Increasing points at which I is given.
    rate : array_like
        I at those points; None or inf where it is infinite. I is taken as linear between adjacent
        finite entries, and as infinite everywhere else.

    Returns
    -------
    Boundary
        Its `beta_star` is None if the theorem does not determine it, and `note` then says why.

    Raises
    ------
    InputError
        If I(t) is negative or below t, which no likelihood ratio allows.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorem 2.1.

    Examples
    --------
    A normal shift with r = 0.1 has the boundary 1/2 + r:

    >>> import numpy as np
    >>> from rareweak import boundaries
    >>> t = np.linspace(-1, 2, 301)
    >>> round(boundaries.from_rate_table(t, (t + 0.1) ** 2 / 0.4).beta_star, 3)
    0.6
    """
    t, rate = TabulatedFunction.read(t, rate, ("t", "rate"))
    checks.require(rate >= -_TOLERANCE, rate, "rate", "a rate cannot be negative.")
    rule = "no likelihood ratio has a rate below t, since its mean would exceed 1."
    checks.require(rate >= t - ROUNDING_TOLERANCE * np.maximum(1, t), rate, "rate", rule)
    table = TabulatedFunction(t, np.maximum(rate, np.maximum(t, 0)))
    return _of_table(table, _meets_tail_condition(table))


def _meets_tail_condition(table: TabulatedFunction) -> bool:
    """Whether I(t) = t somewhere, as it does at the signal's typical t under the tail condition.

    That point may fall between two entries, so the table's curvature there is allowed for.
    """
    gaps = table.y - table.x
    best = int(gaps.argmin())
    near = slice(max(best - 1, 0), best + 2)
    hidden = 0.0
    if len(gaps[near]) == 3 and np.isfinite(gaps[near]).all():
        widths = np.diff(table.x[near])
        hidden = min(np.diff(np.diff(gaps[near]) / widths).item() * widths.max() / 4, 0.05)
    return bool(gaps[best] <= 10 * ROUNDING_TOLERANCE + hidden)


def from_rate_function(
    rate: Callable[[float], float] | RateFunction, landmarks: Sequence[float] = ()
) -> Boundary:
    """Find the detection boundary from the rate function, given as a Python function.

    Parameters
    ----------
    rate : callable
        I(t), as defined in `from_rate_table`, for one float t. It returns inf where I is infinite,
        and is sampled for t from -1e6 to 1e6.
    landmarks : sequence of float, optional
        Any isolated points at which I is finite, which sampling would miss.

    Returns
    -------
    Boundary
        Its `beta_star` is None if the theorem does not determine it, and `note` then says why.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorem 2.1.

    Examples
    --------
    >>> from rareweak import boundaries
    >>> round(boundaries.from_rate_function(lambda t: (t + 0.1) ** 2 / 0.4).beta_star, 3)
    0.6
    """
    function, marks = rate if isinstance(rate, RateFunction) else (_vectorized(rate), ())

    def objectives(table: TabulatedFunction) -> list[Floats]:
        return [np.where(table.x >= 0, _objective(*table), -np.inf), table.x - table.y]

    table = tabulate(function, np.concatenate([-_GRID, [0], _GRID, marks, landmarks]), objectives)
    return _solve_sampled(table, from_rate_table, "rate")


def _vectorized(function: Callable[[float], float]) -> Callable[[Floats], Floats]:
    return lambda points: np.array([function(point) for point in points.tolist()], dtype=np.float64)


def _solve_sampled(
    table: TabulatedFunction, solve: Callable[[Floats, Floats], Boundary], name: str
) -> Boundary:
    """Solve a table that was sampled from the caller's function.

    The caller never saw the table, so an error names the function's argument and not an index.
    """
    try:
        return solve(table.x, np.where(table.y > 1e100, np.inf, table.y))
    except InputError as error:
        match error.location:
            case (_, int(index)):
                problem = str(error).partition(" ")[2]
                raise InputError(f"{name}({table.x[index]:.9g}) {problem}", (name,)) from None
        raise


def from_cumulant_table(lambdas: ArrayLike, values: TableValues) -> Boundary:
    """Find the detection boundary from a table of the limiting cumulant generating function.

    That function is the limit of log E L^lambda / log n under the null, where L is the likelihood
    ratio. Its Legendre transform is taken as the rate function.

    Parameters
    ----------
    lambdas : array_like
        Increasing values of lambda. They should reach 2, unless the function is infinite before.
    values : array_like
        The function at those points; None or inf where it is infinite.

    Returns
    -------
    Boundary
        Its `beta_star` is None if the theorem does not determine it, and `note` then says why.

    Raises
    ------
    InputError
        If the values are not convex, or are not 0 at lambda = 0 and at lambda = 1.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorems 2.1 and 3.2.

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import boundaries
    >>> lambdas = np.linspace(0, 2.5, 251)
    >>> found = boundaries.from_cumulant_table(lambdas, 0.1 * lambdas * (lambdas - 1))
    >>> round(found.beta_star, 3)
    0.6
    """
    x, y = TabulatedFunction.read(lambdas, values, ("lambdas", "values"))
    known = np.isin(x, (0, 1))
    checks.require(
        ~known | (np.abs(y) <= ROUNDING_TOLERANCE),
        y,
        "values",
        "a cumulant function is 0 at 0 and at 1.",
    )
    places = x[~known].searchsorted([0, 1])
    table = TabulatedFunction(np.insert(x[~known], places, [0, 1]), np.insert(y[~known], places, 0))
    if not table.is_convex():
        raise invalid(
            ("values",), "must be convex, as a cumulant function is, and 0 at 0 and at 1."
        )
    corners, heights = table.hull()
    slopes = np.diff(heights) / np.diff(corners)
    # The transform bends at each slope, and beyond the last rises at least as fast as t.
    t = np.unique([*slopes, 0, max(slopes[-1], 0) + 2])
    touching = slopes.searchsorted(t)
    rate = np.maximum(corners[touching] * t - heights[touching], np.maximum(t, 0))
    return _of_table(TabulatedFunction(t, rate), tail_condition=bool(corners[-1] > 1))


def from_cumulant_function(cumulant: Callable[[float], float]) -> Boundary:
    """Find the detection boundary from the cumulant generating function, as a Python function.

    Parameters
    ----------
    cumulant : callable
        The function of `from_cumulant_table`, for one float lambda. It returns inf where it is
        infinite, and is sampled for lambda from 0 to 2.5.

    Returns
    -------
    Boundary
        Its `beta_star` is None if the theorem does not determine it, and `note` then says why.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorems 2.1 and 3.2.

    Examples
    --------
    >>> from rareweak import boundaries
    >>> round(boundaries.from_cumulant_function(lambda x: 0.1 * x * (x - 1)).beta_star, 3)
    0.6
    """
    table = tabulate(_vectorized(cumulant), np.linspace(0, 2.5, 25_001), lambda _: [])
    return _solve_sampled(table, from_cumulant_table, "cumulant")


def from_quantile_table(s: ArrayLike, gamma: TableValues) -> Boundary:
    """Find the detection boundary from a table of Cai and Wu's quantile exponent.

    The exponent gamma(s) is log L / log n at the null's n^-s quantile, where L is the likelihood
    ratio. Their formula takes an essential supremum, so isolated entries do not count.

    Parameters
    ----------
    s : array_like
        Increasing points, none of them negative.
    gamma : array_like
        The exponent at those points. None marks a gap.

    Returns
    -------
    Boundary
        Its `beta_star` is None if gamma is nowhere positive.

    Raises
    ------
    InputError
        If gamma(s) is above s, which no likelihood ratio allows.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorem 2.2, which restates Theorem 3 of Cai and Wu (2014).

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import boundaries
    >>> s = np.linspace(0, 2, 201)
    >>> round(boundaries.from_quantile_table(s, 2 * np.sqrt(0.1 * s) - 0.1).beta_star, 3)
    0.6
    """
    s, gamma = TabulatedFunction.read(s, gamma, ("s", "gamma"))
    checks.require(s >= 0, s, "s", "it cannot be negative.")
    rule = "no likelihood ratio has gamma above s, since its mean would exceed 1."
    checks.require(
        np.isinf(gamma) | (gamma <= s + ROUNDING_TOLERANCE * np.maximum(1, s)), gamma, "gamma", rule
    )
    shifted, gamma = TabulatedFunction(s - 1, gamma).cut(
        level=0
    )  # so that there is an entry at s = 1
    finite = np.pad(np.isfinite(gamma), 1)
    counted = finite[1:-1] & (finite[:-2] | finite[2:])
    if not counted.any():
        raise invalid(("gamma",), "must be finite over some interval.")
    s, gamma = shifted[counted] + 1, gamma[counted]
    supremum = max(float(_objective(np.minimum(gamma, s), s).max()), 0.0)
    if gamma.max() <= 0:
        note = "Theorem 2.2 needs gamma to be positive somewhere, so it does not determine beta*."
        return Boundary(None, 0.0, 0.5 + supremum, 0.0, False, note)
    # The rate function inverts gamma where that rises, so it is convex if gamma is concave.
    rising = slice(int(gamma.argmax()) + 1)
    convex = (
        bool(np.ptp(np.flatnonzero(counted)) == len(s) - 1)
        and TabulatedFunction(s[rising], -gamma[rising]).is_convex()
    )
    return _from_suprema(supremum, supremum, convex=convex, tail_condition=True)


def from_quantile_function(gamma: Callable[[float], float]) -> Boundary:
    """Find the detection boundary from Cai and Wu's quantile exponent, as a Python function.

    Parameters
    ----------
    gamma : callable
        The exponent of `from_quantile_table`, for one float s. It is sampled for s from 0 to 1e6.

    Returns
    -------
    Boundary
        Its `beta_star` is None if gamma is nowhere positive.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Theorem 2.2, which restates Theorem 3 of Cai and Wu (2014).

    Examples
    --------
    >>> from rareweak import boundaries
    >>> found = boundaries.from_quantile_function(lambda s: 2 * (0.1 * s) ** 0.5 - 0.1)
    >>> round(found.beta_star, 3)
    0.6
    """
    table = tabulate(
        _vectorized(gamma),
        np.append([0, 1], _GRID),
        lambda at: [_objective(np.where(np.isfinite(at.y), at.y, -np.inf), at.x)],
    )
    return _solve_sampled(table, from_quantile_table, "gamma")

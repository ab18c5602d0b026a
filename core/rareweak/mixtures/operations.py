"""What the library does with a family of sparse mixtures."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, limits, resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.null import Observed
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import PValue, Result
from rareweak.calibration.seeds import SAMPLES, SeedSequence, seed_or_fresh
from rareweak.data import LabelledVector, SiteScores
from rareweak.data.messages import quoted
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.mixtures.families.general import PValues
from rareweak.mixtures.family import Family
from rareweak.plans import Task, planned, with_inputs
from rareweak.statistics import exact
from rareweak.statistics.observations import ScoredObservations
from rareweak.statistics.precise import CATALOGUE, summarize
from rareweak.statistics.registry import DEFINITIONS
from rareweak.statistics.suprema import Supremum, find_suprema

_DELTA = 0.1
_P = r"p([-_. ]?val(ue)?s?)?"
_HEADERS = {"values": _P, "neg_log10_p": rf"(-|m|(neg|minus)[_. ]?)?log_?(10)?[_. (]?{_P}\)?"}
"""Those that say which field a column of the family `p_values` belongs in."""


@dataclass(frozen=True)
class MixtureResult(Result):
    """The answer to a test for a sparse mixture; `n` is the number of observations."""

    suprema: dict[str, Supremum]
    """For `hc_star`, `hc` and `berk_jones`; one is left out if no threshold shows any excess."""
    asymptotic_cutoff: float | None = None
    """sqrt(2.2 log log n) for n >= 3, for reference only: most null data sets exceed it."""


@planned
def test(
    data: ArrayLike | None,
    family: Family,
    *,
    neg_log10_p: ArrayLike | None = None,
    statistics: Sequence[str] | None = None,
    **options: Unpack[TestOptions],
) -> Task[MixtureResult]:
    """Test whether a few of many independent observations come from the family's signal law.

    Parameters
    ----------
    data : LabelledVector or array
        A number or a row for each observation, as the family says.
    family : Family
        Such as `Normal()` or `PValues()`.
    neg_log10_p : array, optional
        For `PValues`, in place of `data`.
    statistics : list of str, optional
        Which to report. `combined` always covers `hc`, `berk_jones` and `min_p`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    MixtureResult
        Each statistic with its p-value; `combined`, the one p-value to report; and in `suprema` the
        observations that drove them.

    References
    ----------
    Kotekal, "Statistical limits of sparse mixture detection".

    Examples
    --------
    >>> from rareweak import mixtures
    >>> result = mixtures.test([1e-5, 0.4, 0.7, 0.2], mixtures.PValues())
    >>> round(result.statistics["min_p"].p_value, 7)
    4e-05
    """
    checked = Options(**options)
    spec = CATALOGUE.select(family.default_statistics if statistics is None else statistics).spec
    scored = _score(family, data, neg_log10_p)
    null, summary = scored.null, summarize(scored.tally)
    suprema = find_suprema(scored, summary, spec)
    calibration = calibrate.plan(null, spec, Observed(summary.table), checked)
    exact_seconds = exact.seconds(null.n) if checked.calibration == "auto" else 0.0

    def run() -> MixtureResult:
        resources.require_time(exact_seconds, "values", "Send fewer")
        result = calibration.run().result(null.n)
        cutoff = math.sqrt(2 * (1 + _DELTA) * math.log(math.log(null.n))) if null.n >= 3 else None
        return MixtureResult(**vars(result), suprema=suprema, asymptotic_cutoff=cutoff)

    inputs = input_files("values" if family.ndim == 1 else "rows", data)
    inputs += input_files("neg_log10_p", neg_log10_p)
    return with_inputs(Task(exact_seconds + calibration.seconds, run), inputs)


def _score(
    family: Family, data: ArrayLike | None, neg_log10_p: ArrayLike | None
) -> ScoredObservations:
    for name, given in (("values", data), ("neg_log10_p", neg_log10_p)):
        if isinstance(given, LabelledVector):
            _check_column(given, name, isinstance(family, PValues))
    if neg_log10_p is None:
        name = "values" if family.ndim == 1 else "rows"
        return family.score(_observations(data, name, family.ndim))
    if not isinstance(family, PValues) or data is not None:
        raise invalid(("neg_log10_p",), "is for the p_values family, in place of values.")
    return family.score_logarithms(_observations(neg_log10_p, "neg_log10_p", 1))


def _check_column(given: LabelledVector, name: str, wants_p_values: bool) -> None:
    """Refuse a column whose header says that it is on another scale, or that has a gap."""
    if wants_p_values and isinstance(given, SiteScores) and given.is_derived:
        raise invalid((name,), "is an association file; name its column of p-values.")
    for header in given.origin.columns.get("value", []) if given.origin and wants_p_values else []:
        for field, pattern in _HEADERS.items():
            if field != name and re.fullmatch(pattern, header, re.IGNORECASE):
                raise invalid((name,), f"is a column headed {quoted(header)}. Give it as {field}.")
    if given.values.dtype.kind == "f" and len(gaps := np.flatnonzero(np.isnan(given.values))):
        row = int(gaps[0])
        which = "" if given.ids is None else f": {quoted(given.ids[row])} has no value"
        raise invalid((name, row), f"is missing{which}. Remove the rows without a value.")


def _observations(data: ArrayLike | None, name: str, ndim: int) -> ArrayLike:
    if data is None or (isinstance(data, list) and not data):
        raise invalid((name,), "must hold one observation or more.")
    array = checks.numeric(data, name, ndim)
    if not 1 <= len(array) <= limits.current.observations:
        raise invalid(
            (name,), f"has {len(array)} observations; give 1 to {limits.current.observations}."
        )
    return array


def p_value(statistic: str, value: float, n: int) -> PValue:
    """Give the exact p-value of a statistic of `n` independent, continuous observations.

    Parameters
    ----------
    statistic : {"hc_star", "hc", "berk_jones", "min_p", "cauchy"}
        Its name.
    value : float
        Its value, as `test` reports it.
    n : int
        The number of observations.

    Returns
    -------
    PValue
        The null probability of a value at least as extreme.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> round(mixtures.p_value("min_p", 0.01, n=2).p_value, 4)  # 1 - 0.99^2
    0.0199
    """
    checks.choice(statistic, "statistic", CATALOGUE.names)
    low, high = (math.ulp(0.0), 1) if statistic == "min_p" else (-1e308, 1e308)
    column = DEFINITIONS[statistic].scale.to_column(checks.number(value, "value", low, high))
    return p_values.exact(
        *exact.log_tail(statistic, column, checks.integer(n, "n", 1, limits.current.observations))
    )


def sample(family: Family, n: int, *, beta: float | None = None, seed: int | None = None) -> Floats:
    """Draw observations from a family, with or without signal.

    Parameters
    ----------
    family : Family
        With `beta`, it needs its strength, as in `Normal(r=0.4)`.
    n : int
        The number of observations.
    beta : float, optional
        Each observation comes from the signal law with probability n^-beta. By default none does.
    seed : int, optional
        Makes the draws repeatable.

    Returns
    -------
    array
        A number or a row for each observation, as `test` takes them.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> mixtures.sample(mixtures.Normal(r=0.4), 1000, beta=0.6, seed=1).shape
    (1000,)
    """
    n = checks.integer(n, "n", 1, limits.current.observations)
    rng = SeedSequence(seed_or_fresh(Options(seed).seed), SAMPLES).generator()
    data = family.draw(rng, n, n, signal=False)
    if beta is not None:
        signals = rng.random(n) < n ** -checks.number(beta, "beta", 0, 1)
        data[signals] = family.draw(rng, int(signals.sum()), n, signal=True)
    return data

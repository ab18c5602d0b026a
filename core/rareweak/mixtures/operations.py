"""What the library does with a family of sparse mixtures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from numpy.typing import ArrayLike

from rareweak import checks, limits, resources
from rareweak.arrays import Floats
from rareweak.calibration import calibrator, p_values
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import PValue, Result
from rareweak.calibration.seeds import SAMPLES, SeedSequence, seed_or_fresh
from rareweak.errors import invalid
from rareweak.mixtures.families.general import PValues
from rareweak.mixtures.family import Family
from rareweak.statistics import exact
from rareweak.statistics.precise import STATISTICS, Name, column_value, scan, spec_for
from rareweak.statistics.scores import Scores
from rareweak.statistics.suprema import Supremum, find_suprema

_DELTA = 0.1


@dataclass(frozen=True)
class MixtureResult(Result):
    """The answer to a test for a sparse mixture; `n` is the number of observations."""

    suprema: dict[str, Supremum]
    """For `hc_star`, `hc` and `berk_jones`; one is left out if no threshold shows any excess."""
    asymptotic_cutoff: float | None = None
    """sqrt(2.2 log log n) for n >= 3, for reference only: most null data sets exceed it."""


def test(
    data: ArrayLike | None,
    family: Family,
    *,
    neg_log10_p: ArrayLike | None = None,
    statistics: Sequence[Name] | None = None,
    **choices: Unpack[TestOptions],
) -> MixtureResult:
    """Test whether a few of many independent observations come from the family's signal law.

    Args:
        data: A number or a row for each observation, as the family says.
        family: Such as `Normal()` or `PValues()`.
        neg_log10_p: For `PValues`, in place of `data`.
        statistics: Which to report. `combined` always covers `hc`, `berk_jones` and `min_p`.
        choices: `seed`, `draws`, `level`, `calibration` and `smallest_p`.
    """
    options = Options(**choices)
    spec = spec_for(family.default_statistics if statistics is None else statistics)
    scores = _score(family, data, neg_log10_p)
    if options.calibration == "auto":
        resources.require_time(exact.seconds(scores.null.n), "values", "Send fewer")
    null, found = scores.null, scan(scores.tally)
    suprema = find_suprema(scores, found, spec)
    del scores  # at ten million observations, the p-values need its memory
    result = calibrator.test_one(null, spec, found.table, null.n, options)
    cutoff = math.sqrt(2 * (1 + _DELTA) * math.log(math.log(null.n))) if null.n >= 3 else None
    return MixtureResult(**vars(result), suprema=suprema, asymptotic_cutoff=cutoff)


def _score(family: Family, data: ArrayLike | None, neg_log10_p: ArrayLike | None) -> Scores:
    if neg_log10_p is None:
        name = "values" if family.ndim == 1 else "rows"
        return family.score(_observations(data, name, family.ndim))
    if not isinstance(family, PValues) or data is not None:
        raise invalid(("neg_log10_p",), "is for the p_values family, in place of values.")
    return family.score_logarithms(_observations(neg_log10_p, "neg_log10_p", 1))


def _observations(data: ArrayLike | None, name: str, ndim: int) -> ArrayLike:
    if data is None or (isinstance(data, list) and not data):
        raise invalid((name,), "must hold one observation or more.")
    array = checks.numeric(data, name, ndim)
    if not 1 <= len(array) <= limits.current.observations:
        raise invalid(
            (name,), f"has {len(array)} observations; give 1 to {limits.current.observations}."
        )
    return array


def p_value(statistic: Name, value: float, n: int) -> PValue:
    """The exact p-value of a statistic of `n` independent, continuous scores."""
    checks.choice(statistic, "statistic", STATISTICS)
    low, high = (math.ulp(0.0), 1) if statistic == "min_p" else (-1e308, 1e308)
    column = column_value(statistic, checks.number(value, "value", low, high))
    return p_values.exact(
        *exact.log_tail(statistic, column, checks.integer(n, "n", 1, limits.current.observations))
    )


def sample(family: Family, n: int, *, beta: float | None = None, seed: int | None = None) -> Floats:
    """`n` observations: from P, or each from Q with probability n^-beta."""
    n = checks.integer(n, "n", 1, limits.current.observations)
    rng = SeedSequence(seed_or_fresh(Options(seed).seed), SAMPLES).generator()
    data = family.draw(rng, n, n, signal=False)
    if beta is not None:
        signals = rng.random(n) < n ** -checks.number(beta, "beta", 0, 1)
        data[signals] = family.draw(rng, int(signals.sum()), n, signal=True)
    return data

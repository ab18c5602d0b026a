"""What the library does with an Ising model."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks, limits, resources
from rareweak.calibration import calibrator
from rareweak.calibration.critical import CriticalValues, find_critical_values
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import (
    DEFAULT_DRAWS,
    DEFAULT_LEVEL,
    CalibrationMode,
    Options,
)
from rareweak.calibration.reference import account
from rareweak.calibration.results import BatchResult, Calibration, Provenance, Result
from rareweak.calibration.seeds import SAMPLES, Source, seed_or_fresh
from rareweak.errors import invalid
from rareweak.ising.across_rows import AcrossRows, across_rows
from rareweak.ising.choice import null_for_tests, null_without_data
from rareweak.ising.drawing import draw_spins
from rareweak.ising.models.matrices import Matrix, from_matrix
from rareweak.ising.models.model import Model
from rareweak.ising.spins import read_spins
from rareweak.ising.statistics import design_for
from rareweak.ising.theory import Norms, Theory, norms, theory
from rareweak.version import __version__

ModelLike: TypeAlias = Model | Matrix
"""A model, or a bare coupling matrix, which stands for `from_matrix` of it."""


@dataclass(frozen=True)
class Batch(BatchResult):
    """The answer for each row, and for the rows together."""

    across_rows: AcrossRows


@dataclass(frozen=True, kw_only=True)
class Description(Theory, Provenance):
    """What is known about a model before any data."""

    norms: Norms
    critical_values: dict[str, CriticalValues] | None = None
    """By statistic. Left out, with `calibration`, if they were not asked for."""
    calibration: Calibration | None = None


@dataclass(frozen=True)
class Samples(Provenance):
    """Draws from a model."""

    samples: NDArray[np.int8]
    """Rows of -1 and +1."""
    calibration: Calibration


def test(
    x: ArrayLike,
    model: ModelLike,
    *,
    alternative: Alternative = "greater",
    seed: int | None = None,
    draws: int = DEFAULT_DRAWS,
    level: float = DEFAULT_LEVEL,
    calibration: CalibrationMode = "auto",
) -> Result:
    """Test whether some sites of `x` lean further towards +1 than `model` allows.

    The p-values assume that the model was known before `x` was seen. One that was fitted to
    data, even to other data, gives too many false positives.

    Args:
        x: n spins, as 0/1, -1/+1 or booleans.
        model: The null hypothesis: a `Model`, or a dense or sparse coupling matrix.
        alternative: The direction for `magnetization`, `centered` and `combined`.
        seed: Below 2^31. Without one, the result reports the seed that it used.
        draws: The size of a simulated null.
        level: `combined` rejects at a p-value of at most this.
        calibration: `simulation` uses draws even where an exact law exists.
    """
    options, design = Options(seed, draws, level, calibration), design_for(alternative)
    model = as_model(model)
    rows = read_spins(x, 1, model.n)
    return calibrator.test_one(null_for_tests(model), design, rows, model.n, options)


def batch(
    x: ArrayLike,
    model: ModelLike,
    *,
    alternative: Alternative = "greater",
    seed: int | None = None,
    draws: int = DEFAULT_DRAWS,
    level: float = DEFAULT_LEVEL,
    calibration: CalibrationMode = "auto",
) -> Batch:
    """`test` each row of `x` against one model, with q-values, and test the rows together.

    The rows share one null. Under exchangeable draws each has its own, and stops early.
    """
    options, design = Options(seed, draws, level, calibration), design_for(alternative)
    model = as_model(model)
    rows = read_spins(x, 2, model.n)
    null = null_for_tests(model)
    result = calibrator.test_many(null, design, rows, model.n, options)
    return Batch(**vars(result), across_rows=across_rows(null, rows, options, result.seed))


def describe(
    model: ModelLike,
    *,
    critical_values: bool = True,
    alternative: Alternative = "greater",
    seed: int | None = None,
    draws: int = DEFAULT_DRAWS,
    level: float = DEFAULT_LEVEL,
    calibration: CalibrationMode = "auto",
) -> Description:
    """The norms of Q, the theorems that apply, and the critical values of `test`.

    Raises:
        MixingError: Critical values were asked for, and the model cannot be sampled.
    """
    options, design = Options(seed, draws, level, calibration), design_for(alternative)
    model = as_model(model)
    used_seed, bounds, made_by = seed_or_fresh(options.seed), None, None
    if critical_values:
        null = null_without_data(model)
        bounds, reference = find_critical_values(null, design, options)
        used_seed, made_by = reference.seed, reference.calibration(null.assumes)
    return Description(
        model.n,
        used_seed,
        __version__,
        **vars(theory(model)),
        norms=norms(model),
        critical_values=bounds,
        calibration=made_by,
    )


def sample(
    model: ModelLike, count: int = 1, *, signal: ArrayLike | None = None, seed: int | None = None
) -> Samples:
    """Draw `count` vectors from `model`, with `signal` (n numbers) added to its field.

    Raises:
        MixingError: The model has no certified sampler, and tempering fails its diagnostics.
    """
    count = checks.integer(count, "count", 1, limits.current.draws)
    seed = seed_or_fresh(Options(seed).seed)
    model = as_model(model) if signal is None else as_model(model).with_signal(signal)
    null = null_without_data(model)
    resources.require_time(count * null.seconds_per_draw, "count")
    spins, quality = draw_spins(null.sampler, null.measure, count, Source(seed, SAMPLES))
    assumes = "Nothing." if quality.certified else "The chains have found every mode of the model."
    return Samples(model.n, seed, __version__, spins, account(count, quality, assumes))


def as_model(model: ModelLike) -> Model:
    """A model as it is, or the model of a bare coupling matrix."""
    return model if isinstance(model, Model) else from_matrix(model)


def as_known_model(model: ModelLike) -> Model:
    """`as_model`, for uses that simulate a null from it."""
    model = as_model(model)
    if model.estimated:
        raise invalid(
            ("model",),
            "was estimated, and a null simulated from it gives far too many false positives. "
            "Test against the rows that it was fitted to instead: give them as reference.",
        )
    return model

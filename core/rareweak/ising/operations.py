"""What the library does with an Ising model."""

from dataclasses import dataclass
from typing import TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks, limits, resources
from rareweak.arrays import Bools
from rareweak.calibration import calibrator
from rareweak.calibration.critical import CriticalValues, find_critical_values
from rareweak.calibration.distribution import account
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import (
    DEFAULT_DRAWS,
    DEFAULT_LEVEL,
    CalibrationMode,
    Options,
    TestOptions,
)
from rareweak.calibration.results import BatchResult, Calibration, Provenance, Result
from rareweak.calibration.seeds import SAMPLES, SeedSequence, seed_or_fresh
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.ising.across_rows import AcrossRows, across_rows
from rareweak.ising.choice import null_for_tests, null_without_data
from rareweak.ising.drawing import draw_spins
from rareweak.ising.fitting import reference_null
from rareweak.ising.models.matrices import Matrix, from_matrix
from rareweak.ising.models.model import Model
from rareweak.ising.nulls import ExchangeableNull, SampledNull
from rareweak.ising.spins import read_spins
from rareweak.ising.statistics import spec_for
from rareweak.ising.theory import Norms, Theory, norms, theory
from rareweak.version import __version__

ModelLike: TypeAlias = Model | Matrix
"""A model, or a bare coupling matrix, which stands for `from_matrix` of it."""


@dataclass(frozen=True)
class Batch(BatchResult):
    """The answer for each row, and for the rows together."""

    across_rows: AcrossRows


@dataclass(frozen=True, kw_only=True)
class Description(Theory, Provenance, Tabular):
    """What is known about a model before any data."""

    norms: Norms
    critical_values: dict[str, CriticalValues] | None = None
    """By statistic. Left out, with `calibration`, if they were not asked for, or if the model
    was estimated."""
    calibration: Calibration | None = None


@dataclass(frozen=True)
class Samples(Provenance, Tabular):
    """Draws from a model."""

    samples: NDArray[np.int8]
    """Rows of -1 and +1."""
    calibration: Calibration

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return [{f"site_{site}": x for site, x in enumerate(row)} for row in result["samples"]]


def test(
    x: ArrayLike,
    model: ModelLike | None = None,
    *,
    reference: ArrayLike | None = None,
    alternative: Alternative = "greater",
    **choices: Unpack[TestOptions],
) -> Result:
    """Test whether some sites of `x` lean further towards +1 than `model` allows.

    The p-values assume that the model was known before `x` was seen. One that was fitted to
    data, even to other data, gives too many false positives.

    Args:
        x: n spins, as 0/1, -1/+1 or booleans.
        model: The null hypothesis: a `Model`, or a dense or sparse coupling matrix.
        reference: In place of a model, rows of spins without signal. `x` is ranked among half of
            them, by the statistics of a model fitted to the other half.
        alternative: The direction for `magnetization`, `centered` and `combined`.
        choices: `seed`, `draws`, `level`, `calibration` and `smallest_p`.
    """
    options, spec = Options(**choices), spec_for(alternative)
    rows, null = _data_and_null(x, 1, model, reference)
    return calibrator.test_one(null, spec, rows, rows.shape[1], options)


def batch(
    x: ArrayLike,
    model: ModelLike | None = None,
    *,
    reference: ArrayLike | None = None,
    alternative: Alternative = "greater",
    **choices: Unpack[TestOptions],
) -> Batch:
    """`test` each row of `x` against one model, with q-values, and test the rows together.

    The rows share one null. Under exchangeable draws each has its own, and stops early.
    """
    options, spec = Options(**choices), spec_for(alternative)
    rows, null = _data_and_null(x, 2, model, reference)
    result = calibrator.test_many(null, spec, rows, rows.shape[1], options)
    return Batch(**vars(result), across_rows=across_rows(null, rows, options, result.seed))


def _data_and_null(
    x: ArrayLike, ndim: int, model: ModelLike | None, reference: ArrayLike | None
) -> tuple[Bools, SampledNull | ExchangeableNull | HeldOutNull]:
    if model is not None and reference is None:
        known = as_known_model(model)
        return read_spins(x, ndim, known.n), null_for_tests(known)
    if model is None and reference is not None:
        panel = checks.numeric(reference, "reference", 2)
        return read_spins(x, ndim, panel.shape[1]), reference_null(panel)
    raise invalid(
        ("model",), "or reference is required, but not both. Real sites are not fair coins."
    )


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
    options, spec = Options(seed, draws, level, calibration), spec_for(alternative)
    model = as_model(model)
    used_seed, bounds, made_by = seed_or_fresh(options.seed), None, None
    if critical_values and not model.estimated:
        null = null_without_data(model)
        bounds, reference = find_critical_values(null, spec, options)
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
    spins, quality = draw_spins(null.sampler, null.measure, count, SeedSequence(seed, SAMPLES))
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

"""What the library does with an Ising model."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks, limits, resources
from rareweak.calibration.calibrator import CalibratedRows
from rareweak.calibration.critical import CriticalValues, find_critical_values
from rareweak.calibration.distribution import calibration_of
from rareweak.calibration.null import Alternative, TestSpec
from rareweak.calibration.options import (
    DEFAULT_DRAWS,
    DEFAULT_LEVEL,
    CalibrationMode,
    Options,
    TestOptions,
)
from rareweak.calibration.results import BatchResult, Calibration, Provenance, Result
from rareweak.calibration.seeds import SAMPLES, SeedSequence, seed_or_fresh
from rareweak.data.alignment import aligned, row_names, site_ids
from rareweak.data.origin import input_files
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.inputs import InputFile, LeftOut
from rareweak.ising.across_rows import AcrossRows
from rareweak.ising.calls import SpinCalls
from rareweak.ising.choice import null_without_data
from rareweak.ising.drawing import draw_spins
from rareweak.ising.fitting import reference_null
from rareweak.ising.models.matrices import CouplingMatrix, from_matrix
from rareweak.ising.models.model import Model
from rareweak.ising.spins import read_spins
from rareweak.ising.stand_in import stand_in
from rareweak.ising.statistics import spec_for
from rareweak.ising.testing import PlannedTest, against, plan_test
from rareweak.ising.theory import Norms, Theory, norms, theory
from rareweak.plans import Task, planned, with_inputs
from rareweak.version import __version__

ModelLike: TypeAlias = Model | CouplingMatrix
"""A model, or a bare coupling matrix, which stands for `from_matrix` of it."""

_SMALLER = " The draws are of a like lattice of {} sites, whose statistics have the same law."


@dataclass(frozen=True)
class SpinResult(Result):
    """The answer to the test of one vector of spins."""

    left_out: list[LeftOut] | None = None
    """The sites that did not count, by reason, if there are any."""


@dataclass(frozen=True)
class Batch(BatchResult):
    """The answer for each row, and for the rows together."""

    across_rows: AcrossRows
    row_names: list[str] | None = None
    """Where a dataset gave them."""
    left_out: list[LeftOut] | None = None
    """The sites that did not count, by reason. One without a call counts once for each row."""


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


@planned
def test(
    x: ArrayLike,
    model: ModelLike | None = None,
    *,
    reference: ArrayLike | None = None,
    alternative: Alternative = "greater",
    **options: Unpack[TestOptions],
) -> Task[SpinResult]:
    """Test whether some sites of `x` lean further towards +1 than `model` allows.

    The p-values assume that what the model states was known before `x` was seen. Values that were
    fitted, even to other data, give too many false positives: list them in its `unknown` instead.

    Parameters
    ----------
    x : LabelledVector or array of shape (sites,)
        Spins, as 0/1, -1/+1 or booleans. If they and the null both have ids, they are matched.
        Under a model, NaN or None is a site without a call.
    model : Model or matrix, optional
        The null hypothesis. A dense or sparse coupling matrix stands for `from_matrix` of it.
    reference : LabelledMatrix or array of shape (rows, sites), optional
        In place of a model, rows of spins without signal. A model is fitted to half of them, and
        the data are ranked among the other half.
    alternative : {"greater", "less", "two_sided"}
        The direction for `magnetization`, `centered` and `combined`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    SpinResult
        `magnetization`, `centered` and `hc_star` with their p-values, and `combined`, the one
        p-value to report.

    References
    ----------
    Mukherjee, Mukherjee and Yuan, "Global testing against sparse alternatives under Ising models".
    Kotekal, "Statistical limits of sparse mixture detection".

    Examples
    --------
    >>> from rareweak import ising
    >>> result = ising.test([1] * 11 + [0], ising.independent(n=12))
    >>> round(result.statistics["magnetization"].p_value * 2**12)  # 13 vectors have 11 ones or more
    13
    """
    tested = _plan_test(x, 1, model, reference, spec_for(alternative), Options(**options))

    def result(calibrated: CalibratedRows) -> SpinResult:
        return SpinResult(**vars(calibrated.result(tested.n)), left_out=tested.left_out)

    return with_inputs(tested.test.rows.then(result), tested.inputs)


@planned
def batch(
    x: ArrayLike,
    model: ModelLike | None = None,
    *,
    reference: ArrayLike | None = None,
    alternative: Alternative = "greater",
    **options: Unpack[TestOptions],
) -> Task[Batch]:
    """Test each row of `x` against one model, and test whether a few of the rows carry signal.

    Parameters
    ----------
    x : LabelledMatrix or array of shape (rows, sites)
        Spins, as 0/1, -1/+1 or booleans. If they and the null both have ids, they are matched.
        Under a model, NaN or None is a site without a call.
    model : Model or matrix, optional
        The null hypothesis. A dense or sparse coupling matrix stands for `from_matrix` of it.
    reference : LabelledMatrix or array of shape (rows, sites), optional
        In place of a model, rows of spins without signal. A model is fitted to half of them, and
        the data are ranked among the other half.
    alternative : {"greater", "less", "two_sided"}
        The direction for `magnetization`, `centered` and `combined`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    Batch
        For each row, what `test` gives and a Benjamini-Hochberg `q_value`; and `across_rows`.

    References
    ----------
    Mukherjee, Mukherjee and Yuan, "Global testing against sparse alternatives under Ising models".
    Kotekal, "Statistical limits of sparse mixture detection".

    Examples
    --------
    >>> from rareweak import ising
    >>> result = ising.batch([[1] * 12, [1, 0] * 6], ising.cycle(0.3, n=12), seed=1)
    >>> [row.q_value < 0.05 for row in result.rows]
    [True, False]
    """
    tested = _plan_test(x, 2, model, reference, spec_for(alternative), Options(**options))

    def result(calibrated: CalibratedRows) -> Batch:
        return Batch(
            **vars(calibrated.batch(tested.n)),
            across_rows=tested.test.together(calibrated.seed),
            row_names=tested.row_names,
            left_out=tested.left_out,
        )

    return with_inputs(tested.test.rows.then(result), tested.inputs)


def _inputs(model: ModelLike | None, **others: object) -> list[InputFile]:
    """The files behind some arguments and a model."""
    files = [each for name, given in others.items() for each in input_files(name, given)]
    return [*files, *(model.inputs if isinstance(model, Model) else input_files("model.q", model))]


class _TestOfRows(NamedTuple):
    test: PlannedTest
    n: int
    row_names: list[str] | None
    left_out: list[LeftOut] | None
    inputs: list[InputFile]


def _plan_test(
    x: ArrayLike,
    ndim: int,
    model: ModelLike | None,
    reference: ArrayLike | None,
    spec: TestSpec,
    options: Options,
) -> _TestOfRows:
    if model is not None and reference is None:
        test, calls = plan_test(SpinCalls.of(x, ndim, as_null_model(model)), spec, options)
        return _TestOfRows(
            test, calls.model.n, calls.row_names, calls.left_out or None, calls.inputs
        )
    if model is None and reference is not None:
        panel, inputs = (
            checks.numeric(reference, "reference", 2),
            _inputs(None, x=x, reference=reference),
        )
        x = aligned(x, "x", site_ids(reference), "reference")
        rows = read_spins(x, ndim, panel.shape[1])
        test = against(reference_null(panel), rows, spec, options)
        return _TestOfRows(test, rows.shape[1], row_names(x), None, inputs)
    raise invalid(
        ("model",), "or reference is required, but not both. Real sites are not fair coins."
    )


@planned
def describe(
    model: ModelLike,
    *,
    critical_values: bool = True,
    alternative: Alternative = "greater",
    seed: int | None = None,
    draws: int = DEFAULT_DRAWS,
    level: float = DEFAULT_LEVEL,
    calibration: CalibrationMode = "auto",
) -> Task[Description]:
    """Say what is known about a model before any data are seen.

    Parameters
    ----------
    model : Model or matrix
        A dense or sparse coupling matrix stands for `from_matrix` of it.
    critical_values : bool
        Turn off to skip simulation, or to describe a model that cannot be sampled.
    alternative : {"greater", "less", "two_sided"}
        The direction of the tests that the critical values are for.
    seed : int, optional
        Makes simulated critical values repeatable.
    draws : int
        The size of a simulated null.
    level : float
        The level of those tests.
    calibration : {"auto", "simulation"}
        `simulation` uses draws even where an exact law exists, and draws a huge lattice whole.

    Returns
    -------
    Description
        The norms of Q, its regime, the theorems that apply, the detection threshold, and the values
        of each statistic beyond which `test` rejects.

    Raises
    ------
    MixingError
        Critical values were asked for, and the model cannot be sampled.

    References
    ----------
    Mukherjee, Mukherjee and Yuan, "Global testing against sparse alternatives under Ising models".

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.describe(ising.curie_weiss(1, n=1000)).regime
    'critical'
    """
    options, spec = Options(seed, draws, level, calibration), spec_for(alternative)
    described = as_model(model)
    is_wanted = critical_values and not described.estimated
    smaller = stand_in(described) if is_wanted and calibration == "auto" else None
    null = null_without_data(smaller or described) if is_wanted else None

    def run() -> Description:
        used_seed, bounds, made_by = seed_or_fresh(options.seed), None, None
        if null:
            bounds, distribution = find_critical_values(null, spec, options)
            assumes = null.assumes + (_SMALLER.format(smaller.n) if smaller else "")
            used_seed, made_by = distribution.seed, distribution.calibration(assumes)
        return Description(
            described.n,
            used_seed,
            __version__,
            **vars(theory(described)),
            norms=norms(described),
            critical_values=bounds,
            calibration=made_by,
        )

    task = Task(options.draws * null.seconds_per_draw if null else 0.0, run)
    return with_inputs(task, _inputs(model))


@planned
def sample(
    model: ModelLike, count: int = 1, *, signal: ArrayLike | None = None, seed: int | None = None
) -> Task[Samples]:
    """Draw vectors of spins from a model.

    Parameters
    ----------
    model : Model or matrix
        A dense or sparse coupling matrix stands for `from_matrix` of it.
    count : int
        How many vectors.
    signal : float, LabelledVector or array of shape (sites,), optional
        Added to the model's field.
    seed : int, optional
        Makes the draws repeatable.

    Returns
    -------
    Samples
        The vectors as rows of -1 and +1, and how they were drawn.

    Raises
    ------
    MixingError
        The model has no certified sampler, and tempering fails its diagnostics.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.sample(ising.cycle(0.5, n=30), 4, signal=0.2, seed=1).samples.shape
    (4, 30)
    """
    count = checks.integer(count, "count", 1, limits.current.draws)
    seeds = SeedSequence(seed_or_fresh(Options(seed).seed), SAMPLES)
    sampled = as_model(model)
    if signal is not None:
        sampled = sampled.with_signal(aligned(signal, "signal", sampled.site_ids, "model"))
    null = null_without_data(sampled)
    seconds = count * null.seconds_per_draw

    def run() -> Samples:
        resources.require_time(seconds, "count")
        spins, quality = draw_spins(null.sampler, null.measure, count, seeds)
        certain = quality.certified
        assumes = "Nothing." if certain else "The chains have found every mode of the model."
        made_by = calibration_of(count, quality, assumes)
        return Samples(sampled.n, seeds.seed, __version__, spins, made_by)

    return with_inputs(Task(seconds, run), _inputs(model, signal=signal))


def as_model(model: ModelLike) -> Model:
    """A model whose every parameter has a value, or the model of a bare coupling matrix."""
    model = _as_any_model(model)
    if model.unknowns:
        where = "unknown" if model.unknowns.theta or model.unknowns.field else "covariates"
        raise invalid(
            ("model", where),
            "leaves parameters open, but this needs their values. `fit` estimates them; only "
            "tests, `locate` and `fit` take such a model.",
        )
    return model


def as_null_model(model: ModelLike) -> Model:
    """A model that may serve as a null hypothesis, though it may have unknown parameters."""
    model = _as_any_model(model)
    if model.estimated:
        raise invalid(
            ("model",),
            "was estimated, and a null simulated from it gives far too many false positives. "
            "Test against the rows that it was fitted to instead: give them as reference.",
        )
    return model


def as_known_model(model: ModelLike) -> Model:
    """A null hypothesis that can be simulated without data."""
    return as_null_model(as_model(model))


def _as_any_model(model: ModelLike) -> Model:
    return model if isinstance(model, Model) else from_matrix(model)

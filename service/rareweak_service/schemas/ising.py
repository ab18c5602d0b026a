"""Requests to /v1/ising, and the answers whose wire form is not the library's."""

from typing import Annotated, Any

from pydantic import Field, ValidateAs

from rareweak.calibration.null import Alternative
from rareweak.calibration.results import Calibration
from rareweak.inputs import InputFile, LeftOut
from rareweak.ising import ParameterEstimate
from rareweak.limits import InputLimits
from rareweak_service.schemas.base import Body, examples
from rareweak_service.schemas.common import (
    AS_WRITTEN_BY_R,
    FIRST_FAULT,
    OR_ONLY_ONE,
    Calibrated,
    Integer,
    PerSite,
    Seeded,
    SpinRows,
    Spins,
    SpinsOrRows,
    Tested,
)
from rareweak_service.schemas.genomics import ListedSet
from rareweak_service.schemas.models import AnyModel, SparseModel
from rareweak_service.schemas.references import as_sets, or_dataset


class _Named(Body):
    sites: Annotated[list[str], FIRST_FAULT] | None = None
    """Names for the sites of a listed `x`, by which edges and sets refer to them."""


class IsingOptions(Tested, _Named):
    """What a test needs besides its data."""

    model: AnyModel | None = None
    """The null hypothesis. It has no default: real sites are not fair coins."""
    reference: SpinRows | None = None
    """In place of `model`: rows without signal. Half fit a model, and the rest are the null."""
    alternative: Alternative = "greater"
    """The direction for `magnetization`, `centered` and `combined`."""


class IsingTestRequest(IsingOptions):
    """One binary vector, and the model to test it against."""

    model_config = examples(
        {"x": [1, 1, 1, 0, 1, 1, 1, 1], "model": {"kind": "cycle", "theta": 0.3}}
    )

    x: Spins
    """As 0/1, -1/+1 or booleans. Under a model, null is a site without a call."""


class IsingBatchRequest(IsingOptions):
    """Binary vectors, and the one model to test them against."""

    model_config = examples(
        {
            "x": [[1, 1, 1, 0, 1], [0, 0, 1, 0, 0]],
            "model": {"kind": "independent", "probability": [0.1, 0.2, 0.5, 0.1, 0.3]},
        }
    )

    x: SpinRows
    """A row for each vector, as 0/1, -1/+1 or booleans. Null is a site without a call."""


class Segments(Body):
    """Runs of consecutive sites: along the chromosomes of a `chain`, or in the order of `x`."""

    min: Integer = 1
    """The fewest sites."""
    max: Integer
    """The most sites. In a large search, lengths grow by a fifth at a time."""


class Neighbourhoods(Body):
    """Around each site, those within each radius."""

    radii: Annotated[list[Integer], FIRST_FAULT, OR_ONLY_ONE]
    """In steps on the graph."""


class IsingLocateRequest(Tested, _Named):
    """One binary vector, its model, and one of `sets`, `segments` and `neighbourhoods`."""

    model_config = examples(
        {
            "x": [0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0],
            "model": {"kind": "cycle", "unknown": ["theta", "field"]},
            "segments": {"min": 2, "max": 8},
        }
    )

    x: Spins
    """As 0/1, -1/+1 or booleans. Null is a site without a call."""
    model: AnyModel
    """The null hypothesis, which may have unknown parameters."""
    sets: Annotated[
        Any, ValidateAs(Annotated[list[ListedSet], FIRST_FAULT], list), or_dataset(as_sets)
    ] = None
    """A list, or a file such as GMT."""
    segments: Segments | None = None
    neighbourhoods: Neighbourhoods | None = None
    alternative: Alternative = "greater"
    """Whether to look for too many +1, too few, or either."""


class IsingDescribeRequest(Calibrated):
    """A model, and the test whose critical values are wanted."""

    model_config = examples({"model": {"kind": "curie_weiss", "theta": 1, "n": 1000}})

    model: AnyModel
    alternative: Alternative = "greater"
    """The direction of the tests that the critical values are for."""
    critical_values: bool = True
    """Turn off to skip simulation, or to describe a model that cannot be sampled."""


class IsingSampleRequest(Seeded):
    """A model to draw from."""

    model_config = examples(
        {"model": {"kind": "lattice", "theta": 1.2, "shape": [4, 4]}, "count": 2}
    )

    model: AnyModel
    count: Annotated[int, Field(ge=1, le=InputLimits.draws), AS_WRITTEN_BY_R] = 1
    signal: PerSite | None = None
    """Added to the model's field."""


class IsingSamples(Body):
    """Draws from a model."""

    n: int
    seed: int
    version: str
    samples: list[list[int]]
    """Rows of -1 and +1."""
    calibration: Calibration
    inputs: list[InputFile] | None = None


class IsingFitRequest(_Named):
    """Spins, to estimate the unknown parameters of a model from, or a whole model."""

    model_config = examples(
        {"x": [[1, 1, 0], [0, 0, 1], [0, 0, 0], [1, 1, 1]] * 3},
        {
            "x": [[1, 1, 0, 0, 0, 1, 0, 0, 1, 1, 1, 0]],
            "model": {"kind": "cycle", "unknown": ["theta", "field"]},
        },
    )

    x: SpinsOrRows
    """A row for each vector. With a model it may be one vector, and null is a missing call."""
    model: AnyModel | None = None
    """One that has `unknown` parameters or `covariates`."""
    neighbours: Integer | None = None
    """Without a model: each site may be coupled to this many of those most correlated with it, 10
    by default."""
    penalty: float | None = None
    """The precision of a normal prior on each coupling. The default is 4; but with a model there is
    none, unless the estimates would be infinite."""


class IsingFit(Body):
    """For a request with a model, `estimates`. For one without, a `model` to describe or sample."""

    n: int
    version: str
    estimates: dict[str, ParameterEstimate] | None = None
    """Those that are unknown of `theta`, `field`, and each covariate's coefficient by its name."""
    coupling: ParameterEstimate | None = None
    """Of a graph whose theta is unknown: the coupling of one edge, or of a weight of 1."""
    penalty: float | None = None
    """That of `estimates`: 0, unless one was asked for or they would be infinite without one."""
    left_out: list[LeftOut] | None = None
    """The sites that did not count towards `estimates`, by reason."""
    model: SparseModel | None = None
    """To test against it, send the rows as `reference`."""
    sites: list[str] | None = None
    """The names of the sites, where a dataset gave them."""
    inputs: list[InputFile] | None = None

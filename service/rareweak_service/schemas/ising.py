"""Requests to /v1/ising, and the one answer whose wire form is not the library's."""

from typing import Annotated

from pydantic import Field

from rareweak.calibration.null import Alternative
from rareweak.calibration.results import Calibration
from rareweak.inputs import InputFile
from rareweak.ising.fitting import DEFAULT_NEIGHBOURS, DEFAULT_PENALTY
from rareweak.limits import InputLimits
from rareweak_service.schemas.base import Body, examples
from rareweak_service.schemas.common import (
    AS_WRITTEN_BY_R,
    Calibrated,
    Integer,
    PerSite,
    Seeded,
    SpinRows,
    Spins,
    Tested,
)
from rareweak_service.schemas.models import AnyModel, SparseModel


class IsingOptions(Tested):
    """What a test needs besides its data."""

    model: AnyModel | None = None
    """The null hypothesis, known beforehand. It has no default: real sites are not fair coins."""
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
    """As 0/1, -1/+1 or booleans."""


class IsingBatchRequest(IsingOptions):
    """Binary vectors, and the one model to test them against."""

    model_config = examples(
        {
            "x": [[1, 1, 1, 0, 1], [0, 0, 1, 0, 0]],
            "model": {"kind": "independent", "probability": [0.1, 0.2, 0.5, 0.1, 0.3]},
        }
    )

    x: SpinRows
    """A row for each vector, as 0/1, -1/+1 or booleans."""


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


class IsingFitRequest(Body):
    """Rows of spins, to estimate a model from."""

    model_config = examples({"x": [[1, 1, 0], [0, 0, 1], [0, 0, 0], [1, 1, 1]] * 3})

    x: SpinRows
    neighbours: Integer = DEFAULT_NEIGHBOURS
    """Each site may be coupled to this many of those most correlated with it."""
    penalty: float = DEFAULT_PENALTY
    """The precision of a normal prior on each coupling."""


class IsingFit(Body):
    """An estimated model, to describe or sample. To test, send the rows as `reference`."""

    n: int
    version: str
    model: SparseModel
    sites: list[str] | None = None
    """The names of the sites, where a dataset gave them."""
    inputs: list[InputFile] | None = None

"""Requests to /v1/ising, and the one answer whose wire form is not the library's."""

from typing import Annotated

from pydantic import Field

from rareweak.calibration.null import Alternative
from rareweak.calibration.results import Calibration
from rareweak.limits import Limits
from rareweak_service.schemas.common import (
    AS_WRITTEN_BY_R,
    Body,
    Calibrated,
    PerSite,
    Seeded,
    SpinRows,
    Spins,
    examples,
)
from rareweak_service.schemas.models import AnyModel


class IsingOptions(Calibrated):
    """What a test needs besides its data."""

    model: AnyModel
    """The null hypothesis. It has no default, since real sites are not fair coins."""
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


class IsingDescribeRequest(IsingOptions):
    """A model, and the test whose critical values are wanted."""

    model_config = examples({"model": {"kind": "curie_weiss", "theta": 1, "n": 1000}})

    critical_values: bool = True
    """Turn off to skip simulation, or to describe a model that cannot be sampled."""


class IsingSampleRequest(Seeded):
    """A model to draw from."""

    model_config = examples(
        {"model": {"kind": "lattice", "theta": 1.2, "shape": [4, 4]}, "count": 2}
    )

    model: AnyModel
    count: Annotated[int, Field(ge=1, le=Limits.draws), AS_WRITTEN_BY_R] = 1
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

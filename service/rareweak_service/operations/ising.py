"""The Ising operations."""

from typing import Any

from rareweak import WorkLimitError, ising
from rareweak.calibration.results import Result
from rareweak.errors import invalid
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingSampleRequest,
    IsingTestRequest,
)
from rareweak_service.schemas.models import listed_sites

MAX_SAMPLED_SPINS = 50_000_000


def test(request: IsingTestRequest) -> Result:
    """Test one vector."""
    model = build_model(request.model, _width(request.x, ("x",)))
    return ising.test(request.x, model, **request.options("x", "model"))


def batch(request: IsingBatchRequest) -> ising.Batch:
    """Test each of several vectors."""
    _width(request.x, ("x",))
    model = build_model(request.model, _width(request.x[0], ("x", 0)))
    return ising.batch(request.x, model, **request.options("x", "model"))


def describe(request: IsingDescribeRequest) -> ising.Description:
    """Describe a model."""
    model = build_model(request.model)
    return ising.describe(model, **request.options("model"))


def sample(request: IsingSampleRequest) -> ising.Samples:
    """Draw from a model."""
    model = build_model(request.model, listed_sites(request.signal))
    if request.count * model.n > MAX_SAMPLED_SPINS:
        limit = f"An answer holds at most {MAX_SAMPLED_SPINS} spins"
        raise WorkLimitError(f"{limit}; lower count, and ask again with other seeds.", ("count",))
    return ising.sample(model, request.count, signal=request.signal, seed=request.seed)


def _width(data: Any, location: tuple[str | int, ...]) -> int:
    if not len(data):
        raise invalid(location, "is empty.")
    return len(data)

"""The Ising operations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rareweak import WorkLimitError, __version__, ising
from rareweak.calibration.results import Result
from rareweak.errors import invalid
from rareweak_service.operations.alignment import aligned, site_ids
from rareweak_service.operations.models import build_model, ordered
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFitRequest,
    IsingSampleRequest,
    IsingTestRequest,
)
from rareweak_service.schemas.models import listed_sites

MAX_SAMPLED_SPINS = 50_000_000


@dataclass(frozen=True)
class NamedBatch(ising.Batch):
    """The answer for each row, and for the rows together."""

    row_names: list[str] | None = None
    """Where a dataset gave them."""


def test(request: IsingTestRequest) -> Result:
    """Test one vector."""
    x = _in_null_order(request)
    model = request.model and build_model(request.model, _width(x, ("x",)))
    return ising.test(x, model, **request.options("x", "model"))


def batch(request: IsingBatchRequest) -> NamedBatch:
    """Test each of several vectors."""
    x = _in_null_order(request)
    _width(x, ("x",))
    model = request.model and build_model(request.model, _width(x[0], ("x", 0)))
    result = ising.batch(x, model, **request.options("x", "model"))
    names = x.source.rows if hasattr(x, "source") else None
    return NamedBatch(**vars(result), row_names=None if names is None else names.to_list())


def describe(request: IsingDescribeRequest) -> ising.Description:
    """Describe a model."""
    return ising.describe(build_model(request.model), **request.options("model"))


def sample(request: IsingSampleRequest) -> ising.Samples:
    """Draw from a model."""
    model = build_model(request.model, listed_sites(request.signal))
    if request.count * model.n > MAX_SAMPLED_SPINS:
        limit = f"An answer holds at most {MAX_SAMPLED_SPINS} spins"
        raise WorkLimitError(f"{limit}; lower count, and ask again with other seeds.", ("count",))
    signal = aligned(request.signal, "signal", ordered(request.model)[1], "model")
    return ising.sample(model, request.count, signal=signal, seed=request.seed)


def fit(request: IsingFitRequest) -> dict[str, Any]:
    """Estimate a model, in the form that requests take."""
    model = ising.fit(request.x, neighbours=request.neighbours, penalty=request.penalty)
    q = np.full((model.n,) * 2, model.uniform) if model.uniform else model.couplings
    pairs, ids = sparse.triu(q, 1, format="coo"), site_ids(request.x)
    listed = {"rows": pairs.row, "cols": pairs.col, "values": pairs.data, "field": model.field}
    spec = {"kind": "sparse", "n": model.n, **listed, "estimated": True}
    names = {} if ids is None else {"sites": ids.to_list()}
    return {"n": model.n, "version": __version__, "model": spec, **names}


def _in_null_order(request: IsingTestRequest | IsingBatchRequest) -> Any:
    if not hasattr(request.x, "source"):
        return request.x
    if request.model:
        return aligned(request.x, "x", ordered(request.model)[1], "model")
    return aligned(request.x, "x", site_ids(request.reference), "reference")


def _width(data: Any, location: tuple[str | int, ...]) -> int:
    if not len(data):
        raise invalid(location, "is empty.")
    return len(data)

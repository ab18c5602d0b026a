"""The Ising operations."""

from typing import Any

import numpy as np
from scipy import sparse

from rareweak import WorkLimitError, __version__, ising
from rareweak.calibration.results import Result
from rareweak.errors import invalid
from rareweak.plans import Task
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFitRequest,
    IsingSampleRequest,
    IsingTestRequest,
)
from rareweak_service.schemas.models import listed_sites

MAX_SAMPLED_SPINS = 50_000_000


def test(request: IsingTestRequest) -> Task[Result]:
    """Test one vector."""
    model = request.model and build_model(request.model, _width(request.x, ("x",)))
    return ising.test.plan(request.x, model, **request.options("x", "model"))


def batch(request: IsingBatchRequest) -> Task[ising.Batch]:
    """Test each of several vectors."""
    _width(request.x, ("x",))
    model = request.model and build_model(request.model, _width(_first_row(request.x), ("x", 0)))
    return ising.batch.plan(request.x, model, **request.options("x", "model"))


def describe(request: IsingDescribeRequest) -> Task[ising.Description]:
    """Describe a model."""
    return ising.describe.plan(build_model(request.model), **request.options("model"))


def sample(request: IsingSampleRequest) -> Task[ising.Samples]:
    """Draw from a model."""
    model = build_model(request.model, listed_sites(request.signal))
    if request.count * model.n > MAX_SAMPLED_SPINS:
        limit = f"An answer holds at most {MAX_SAMPLED_SPINS} spins"
        raise WorkLimitError(f"{limit}; lower count, and ask again with other seeds.", ("count",))
    return ising.sample.plan(model, **request.options("model"))


def fit(request: IsingFitRequest) -> Task[dict[str, Any]]:
    """Estimate a model, in the form that requests take."""
    task = ising.fit.plan(request.x, neighbours=request.neighbours, penalty=request.penalty)
    return task.then(_as_request)


def _as_request(model: ising.Model) -> dict[str, Any]:
    q = np.full((model.n,) * 2, model.uniform) if model.uniform else model.couplings
    pairs = sparse.triu(q, 1, format="coo")
    listed = {"rows": pairs.row, "cols": pairs.col, "values": pairs.data, "field": model.field}
    spec = {"kind": "sparse", "n": model.n, **listed, "estimated": True}
    names = {} if model.site_ids is None else {"sites": model.site_ids.to_list()}
    inputs = {"inputs": model.inputs} if model.inputs else {}
    return {"n": model.n, "version": __version__, "model": spec, **names, **inputs}


def _first_row(rows: Any) -> Any:
    return rows[0] if isinstance(rows, list) else rows.values[0]


def _width(data: Any, location: tuple[str | int, ...]) -> int:
    if not len(data):
        raise invalid(location, "is empty.")
    return len(data)

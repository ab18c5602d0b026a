"""The Ising operations."""

from typing import Any

import numpy as np
from scipy import sparse

from rareweak import WorkLimitError, __version__, data, ising
from rareweak.data.alignment import site_ids
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.plans import Task
from rareweak_service.operations.genomics import by_key
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFitRequest,
    IsingLocateRequest,
    IsingSampleRequest,
    IsingTestRequest,
)
from rareweak_service.schemas.models import listed_sites

MAX_SAMPLED_SPINS = 50_000_000

_DATA = ("x", "sites", "model")


def test(request: IsingTestRequest) -> Task[ising.SpinResult]:
    """Test one vector."""
    return ising.test.plan(*_data_and_model(request), **request.options(*_DATA))


def batch(request: IsingBatchRequest) -> Task[ising.Batch]:
    """Test each of several vectors."""
    return ising.batch.plan(*_data_and_model(request), **request.options(*_DATA))


def locate(request: IsingLocateRequest) -> Task[ising.Located]:
    """Search one vector."""
    options = request.model_dump(include={"segments", "neighbourhoods"})
    if isinstance(request.sets, list):
        options["sets"] = by_key("sets", request.sets, "id", "sites")
    return ising.locate.plan(*_data_and_model(request), **request.options(*_DATA) | options)


def describe(request: IsingDescribeRequest) -> Task[ising.Description]:
    """Describe a model."""
    return ising.describe.plan(build_model(request.model), **request.options("model"))


def sample(request: IsingSampleRequest) -> Task[ising.Samples]:
    """Draw from a model."""
    model = build_model(request.model, listed_sites(request.signal), site_ids(request.signal))
    if request.count * model.n > MAX_SAMPLED_SPINS:
        limit = f"An answer holds at most {MAX_SAMPLED_SPINS} spins"
        raise WorkLimitError(f"{limit}; lower count, and ask again with other seeds.", ("count",))
    return ising.sample.plan(model, **request.options("model"))


def fit(request: IsingFitRequest) -> Task[ising.Estimates | dict[str, Any]]:
    """Estimate a model's unknown parameters; or a whole model, in the form that requests take."""
    x, model = _data_and_model(request)
    task = ising.fit.plan(x, model, neighbours=request.neighbours, penalty=request.penalty)
    return task.then(lambda found: _as_request(found) if isinstance(found, ising.Model) else found)


class Fitted(Tabular):
    """The table of either answer of `fit`."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return (ising.Estimates if "estimates" in result else Tabular).table_rows(result)


def _as_request(model: ising.Model) -> dict[str, Any]:
    q = np.full((model.n,) * 2, model.uniform) if model.uniform else model.couplings
    pairs = sparse.triu(q, 1, format="coo")
    listed = {"rows": pairs.row, "cols": pairs.col, "values": pairs.data, "field": model.field}
    spec = {"kind": "sparse", "n": model.n, **listed, "estimated": True}
    names = {} if model.site_ids is None else {"sites": model.site_ids.to_list()}
    inputs = {"inputs": model.inputs} if model.inputs else {}
    return {"n": model.n, "version": __version__, "model": spec, **names, **inputs}


def _data_and_model(request: Any) -> tuple[Any, Any]:
    """`x`, named by `sites` if those are given, and the model on as many sites as it has."""
    x = request.x
    if not len(x):
        raise invalid(("x",), "is empty.")
    has_rows = isinstance(x, list | data.LabelledMatrix)
    width = len(x[0]) if isinstance(x, list) else np.shape(getattr(x, "values", x))[-1]
    if not width:
        raise invalid(("x", 0), "is empty.")
    if request.sites is not None:
        if not isinstance(x, list | np.ndarray):
            raise invalid(("sites",), "is for a listed x. A dataset has its own ids.")
        if len(request.sites) != width:
            raise invalid(("sites",), f"has {len(request.sites)} names, but x has {width} sites.")
        x = (
            data.LabelledMatrix(x, None, request.sites)
            if has_rows
            else data.LabelledVector(np.asarray(x), request.sites)
        )
    return x, request.model and build_model(request.model, width, site_ids(x))

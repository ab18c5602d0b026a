"""Routes under /v1/ising."""

import dataclasses
from typing import Any

from fastapi import APIRouter, Response

from rareweak.calibration.results import BatchResult, Result
from rareweak.ising import Description
from rareweak_service.api import problems
from rareweak_service.api.transport import JsonRoute, answer, described
from rareweak_service.operations import ising as operations
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingSampleRequest,
    IsingSamples,
    IsingTestRequest,
)

router = APIRouter(
    prefix="/v1/ising",
    tags=["ising"],
    route_class=JsonRoute,
    responses=problems.documented(413, 415, 422),
)


@router.post("/test", operation_id="ising_test", response_model=described(Result))
async def test(body: IsingTestRequest) -> Response:
    """Test whether some sites of a binary vector lean further than a known Ising model allows.

    Gives `magnetization`, `centered` and `hc_star` with their p-values, and `combined`, the one
    p-value for a caller who does not want to choose among them.
    """
    return await answer(operations.test, body)


@router.post("/batch", operation_id="ising_batch", response_model=described(BatchResult))
async def batch(body: IsingBatchRequest) -> Response:
    """Test each row against one model, and add Benjamini-Hochberg q-values of `combined`."""
    return await answer(operations.batch, body)


@router.post("/describe", operation_id="ising_describe", response_model=described(Description))
async def describe(body: IsingDescribeRequest) -> Response:
    """Give a model's norms, the theorems that cover it, its threshold and its critical values."""
    return await answer(lambda request: _without_nulls(operations.describe(request)), body)


@router.post("/sample", operation_id="ising_sample", response_model=IsingSamples)
async def sample(body: IsingSampleRequest) -> Response:
    """Draw vectors from a model, with an optional signal added to its field."""
    return await answer(operations.sample, body)


def _without_nulls(result: Any) -> dict[str, Any]:
    return dataclasses.asdict(
        result, dict_factory=lambda fields: {name: v for name, v in fields if v is not None}
    )

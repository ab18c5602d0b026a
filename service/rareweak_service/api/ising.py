"""Routes under /v1/ising."""

from fastapi import Request, Response

from rareweak.calibration.results import Result
from rareweak.ising import Batch, Description
from rareweak_service.api.transport import answer, answer_from_cache, described, json_router
from rareweak_service.operations import ising as operations
from rareweak_service.schemas.ising import (
    IsingBatchRequest,
    IsingDescribeRequest,
    IsingFit,
    IsingFitRequest,
    IsingSampleRequest,
    IsingSamples,
    IsingTestRequest,
)

router = json_router("ising")


@router.post("/test", operation_id="ising_test", response_model=described(Result))
async def test(body: IsingTestRequest, request: Request) -> Response:
    """Test whether some sites of a binary vector lean further than a known Ising model allows.

    Gives `magnetization`, `centered` and `hc_star` with their p-values, and `combined`, the one
    p-value for a caller who does not want to choose among them.
    """
    return await answer_from_cache(operations.test, body, request)


@router.post("/batch", operation_id="ising_batch", response_model=described(Batch))
async def batch(body: IsingBatchRequest) -> Response:
    """Test each row against one model, with q-values, and ask whether a few rows carry signal."""
    return await answer(operations.batch, body)


@router.post("/describe", operation_id="ising_describe", response_model=described(Description))
async def describe(body: IsingDescribeRequest) -> Response:
    """Give a model's norms, the theorems that cover it, its threshold and its critical values."""
    return await answer(operations.describe, body)


@router.post("/sample", operation_id="ising_sample", response_model=IsingSamples)
async def sample(body: IsingSampleRequest) -> Response:
    """Draw vectors from a model, with an optional signal added to its field."""
    return await answer(operations.sample, body)


@router.post("/fit", operation_id="ising_fit", response_model=IsingFit)
async def fit(body: IsingFitRequest) -> Response:
    """Estimate a model from rows of spins. It is marked `estimated`, and tests refuse it."""
    return await answer(operations.fit, body)

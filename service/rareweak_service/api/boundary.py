"""Routes under /v1/boundary."""

from fastapi import Request, Response

from rareweak.boundaries import Boundary, Curve, Detectability, LeastStrength
from rareweak_service.api import formats
from rareweak_service.api.transport import answer, as_json, described, json_router, off_loop
from rareweak_service.encoding import encode
from rareweak_service.operations import boundary as operations
from rareweak_service.schemas.boundary import (
    BoundaryRequest,
    CurveRequest,
    InverseRequest,
    IsingBoundaryRequest,
)

router = json_router("boundary")


@router.post("", operation_id="boundary", response_model=described(Boundary))
async def boundary(body: BoundaryRequest) -> Response:
    """Give beta*: as n grows, a fraction n^-beta of signals can be detected if beta is below it.

    With `n`, also give the boundary in a study of that size.
    """
    if operations.is_closed_form(body):  # quicker than handing it to a thread
        return as_json(operations.boundary(body))
    return await answer(operations.boundary, body)


@router.post(
    "/curve",
    operation_id="boundary_curve",
    response_model=described(Curve),
    openapi_extra=formats.OPENAPI,
)
async def curve(body: CurveRequest, request: Request) -> Response:
    """Give a family's boundary over a range of strengths, as data or as a phase diagram."""
    wanted = formats.chosen(request)
    return await off_loop(
        lambda: formats.respond("boundary_curve", encode(operations.curve(body)), wanted)
    )


@router.post("/inverse", operation_id="boundary_inverse", response_model=described(LeastStrength))
async def inverse(body: InverseRequest) -> Response:
    """Give the least strength of a family that can be detected at a sparsity."""
    return await answer(operations.inverse, body)


@router.post("/ising", operation_id="boundary_ising", response_model=described(Detectability))
async def of_ising(body: IsingBoundaryRequest) -> Response:
    """Say which side of an Ising model's threshold a signal is on, and by which theorem."""
    return await answer(operations.of_ising, body)

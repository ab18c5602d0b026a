"""Routes under /v1/boundary. Each answers as JSON, CSV or TSV, and the curve as a picture too."""

from typing import Any

from fastapi import Request, Response

from rareweak.boundaries import Boundary, Curve, Detectability, LeastStrength
from rareweak_service.api import formats
from rareweak_service.api.threads import off_loop
from rareweak_service.api.transport import described, json_router
from rareweak_service.encoding import encode
from rareweak_service.operations.boundary import OPERATIONS, is_closed_form
from rareweak_service.schemas.boundary import (
    BoundaryRequest,
    CurveRequest,
    InverseRequest,
    IsingBoundaryRequest,
)

router = json_router("boundary")


def _route(path: str, operation: str, result: type) -> Any:
    described_as: dict[str, Any] = {
        "response_model": described(result),
        "openapi_extra": formats.OPENAPI,
    }
    return router.post(path, operation_id=operation, **described_as)


def _respond(body: object, request: Request) -> Response:
    operation, wanted = request.scope["route"].operation_id, formats.chosen(request)
    return formats.respond(operation, encode(OPERATIONS[operation][1](body)), wanted)


@_route("", "boundary", Boundary)
async def boundary(body: BoundaryRequest, request: Request) -> Response:
    """Give beta*: as n grows, a fraction n^-beta of signals can be detected if beta is below it.

    With `n`, also give the boundary in a study of that size.
    """
    if is_closed_form(body):  # quicker than handing it to a thread
        return _respond(body, request)
    return await off_loop(lambda: _respond(body, request))


@_route("/curve", "boundary_curve", Curve)
async def curve(body: CurveRequest, request: Request) -> Response:
    """Give a family's boundary over a range of strengths, as data or as a phase diagram."""
    return await off_loop(lambda: _respond(body, request))


@_route("/inverse", "boundary_inverse", LeastStrength)
async def inverse(body: InverseRequest, request: Request) -> Response:
    """Give the least strength of a family that can be detected at a sparsity."""
    return await off_loop(lambda: _respond(body, request))


@_route("/ising", "boundary_ising", Detectability)
async def of_ising(body: IsingBoundaryRequest, request: Request) -> Response:
    """Say which side of an Ising model's threshold a signal is on, and by which theorem."""
    return await off_loop(lambda: _respond(body, request))

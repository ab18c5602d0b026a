"""Routes that report on the service itself. They run on the event loop, and never wait."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

import rareweak
from rareweak.limits import current
from rareweak_service.api import problems
from rareweak_service.operations.ising import MAX_SAMPLED_SPINS

router = APIRouter(tags=["service"])


class Status(BaseModel):
    """The service is well."""

    status: Literal["ok"]


class Limits(BaseModel):
    """A request past one of these is refused."""

    body_bytes: int
    seconds: float
    sites: int
    coupled_pairs: int
    observations: int
    draws: int
    cells: int
    sampled_spins: int


class Info(BaseModel):
    """What is running."""

    version: str
    limits: Limits


@router.get("/healthz", operation_id="health")
async def health() -> Status:
    """Answer whenever the process is alive, however busy it is."""
    return Status(status="ok")


@router.get("/readyz", operation_id="readiness", responses=problems.documented(503))
async def readiness(request: Request) -> Status:
    """Answer 200 once the kernels are compiled. Earlier requests work, but wait for them."""
    if not request.app.state.warm_up.done():
        raise HTTPException(503, "The kernels are being compiled.", {"Retry-After": "2"})
    request.app.state.warm_up.result()  # a kernel that failed to compile is an error, and is logged
    return Status(status="ok")


@router.get("/v1/info", operation_id="info")
async def info(request: Request) -> Info:
    """Give the version and the limits in force."""
    settings = request.app.state.settings
    limits = Limits(
        body_bytes=settings.max_body_bytes,
        seconds=settings.max_seconds,
        **vars(current),
        sampled_spins=MAX_SAMPLED_SPINS,
    )
    return Info(version=rareweak.__version__, limits=limits)

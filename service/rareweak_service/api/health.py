"""Routes that report on the service itself."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict

import rareweak
from rareweak.limits import current
from rareweak_service.api import problems
from rareweak_service.operations.ising import MAX_SAMPLED_SPINS
from rareweak_service.problems import HttpError

router = APIRouter(tags=["service"])


class Status(BaseModel):
    """The service is well."""

    status: Literal["ok"]


class ServiceLimits(BaseModel):
    """A request past one of these is refused."""

    __qualname__ = "Limits"  # its name in OpenAPI, which generated clients depend on
    model_config = ConfigDict(title="Limits")

    body_bytes: int
    seconds: float
    sites: int
    coupled_pairs: int
    observations: int
    draws: int
    cells: int
    sets: int
    calls: int
    sampled_spins: int
    dataset_bytes: int
    unpacked_bytes: int
    stored_bytes: int
    queued_jobs: int
    requests: int


class Info(BaseModel):
    """What is running."""

    version: str
    limits: ServiceLimits
    retention_days: float | None = None
    """How long an ended job is kept. Left out, it is kept until it is deleted."""


@router.get("/healthz", operation_id="health")
async def health() -> Status:
    """Answer whenever the process is alive, however busy it is."""
    return Status(status="ok")


@router.get("/readyz", operation_id="readiness", responses=problems.documented(503))
async def readiness(request: Request) -> Status:
    """Answer 200 once the kernels are compiled, if the database answers."""
    if not request.app.state.warm_up.done():
        raise HttpError(503, "The kernels are being compiled.", {"Retry-After": "2"})
    request.app.state.warm_up.result()  # a kernel that failed to compile is an error, and is logged
    await asyncio.to_thread(request.app.state.database.check)
    return Status(status="ok")


@router.get(
    "/v1/info",
    operation_id="info",
    response_model_exclude_none=True,
    responses=problems.documented(401),
)
async def info(request: Request) -> Info:
    """Give the version and the limits in force."""
    settings = request.app.state.settings
    limits = ServiceLimits(
        body_bytes=settings.max_body_bytes,
        seconds=settings.max_seconds,
        **vars(current),
        sampled_spins=MAX_SAMPLED_SPINS,
        dataset_bytes=settings.max_dataset_bytes,
        unpacked_bytes=settings.max_unpacked_bytes,
        stored_bytes=settings.max_stored_bytes,
        queued_jobs=settings.max_queued_jobs,
        requests=settings.max_requests,
    )
    return Info(version=rareweak.__version__, limits=limits, retention_days=settings.retention_days)

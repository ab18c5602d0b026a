"""Routes under /v1/jobs."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from rareweak.power import PowerResult
from rareweak.scans import ScanResult
from rareweak_service.api import formats
from rareweak_service.api.problems import documented
from rareweak_service.api.threads import off_loop
from rareweak_service.api.transport import Owner, as_json, described, json_router
from rareweak_service.encoding import encode
from rareweak_service.jobs.desk import Desk
from rareweak_service.jobs.views import ACTIVE, Job, JobPage, Status
from rareweak_service.operations.kinds import AnyJob
from rareweak_service.problems import RefusalError
from rareweak_service.storage.database import UNAVAILABLE

router = json_router("jobs")

_EVENT_SECONDS = 0.25
_SILENT_SECONDS = 15
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text. The same key with the same body gives the first job again.",
    "schema": {"type": "string"},
}


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _job_id(id: Annotated[str, Path(description="The job's id.")]) -> str:
    if not (id.isascii() and id.isalnum()):  # PostgreSQL would refuse a zero byte
        raise RefusalError(404, "There is no such job.")
    return id


TheDesk = Annotated[Desk, Depends(_desk)]
JobId = Annotated[str, Depends(_job_id)]


def _accepted(request: Request, job: Job) -> Response:
    request.app.state.wake_worker()
    return as_json(job, 202, f"/v1/jobs/{job.id}")


@router.post(
    "",
    operation_id="submit_job",
    status_code=202,
    response_model=described(Job),
    responses=documented(429),
    openapi_extra={"parameters": [_IDEMPOTENCY_KEY]},
)
async def submit(body: AnyJob, request: Request) -> Response:
    """Queue a power study, a scan, or any request that is too large to wait for.

    The job is checked first. Once it is accepted, it outlives crashes and restarts.
    """
    desk, scope = await _desk(request), request.scope
    key = request.headers.get("idempotency-key")
    job = await off_loop(
        lambda: desk.submit(scope["owner"], body, scope["body"], scope["datasets"], key)
    )
    return _accepted(request, job)


@router.get("", operation_id="list_jobs", response_model=described(JobPage))
def page(
    desk: TheDesk,
    owner: Owner,
    status: Status | None = None,
    after: Annotated[
        str | None, Query(pattern="^[0-9a-f]{32}$", description="The last page's `next`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """List your jobs, the newest first."""
    return as_json(desk.page(owner, status, after, limit))


@router.get("/{id}", operation_id="get_job", response_model=Job, responses=documented(404))
def get(desk: TheDesk, owner: Owner, job: JobId) -> Response:
    """Give a job's status, its progress and the time that it still needs."""
    return as_json(desk.get(owner, job))


@router.get(
    "/{id}/result",
    operation_id="job_result",
    response_model=described(PowerResult) | described(ScanResult) | dict[str, Any],
    responses=documented(404, 409),
    openapi_extra=formats.OPENAPI,
)
def result(desk: TheDesk, owner: Owner, job: JobId, request: Request) -> Response:
    """Give the result of a job that has succeeded, as JSON, as a table or as a picture.

    A request that was sent as a job has the answer of its own route.
    """
    wanted = formats.chosen(request)
    return formats.respond(*desk.result(owner, job), wanted)


@router.get(
    "/{id}/events",
    operation_id="job_events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}, **documented(404)},
)
def events(desk: TheDesk, owner: Owner, job: JobId, request: Request) -> Response:
    """Stream the job's state as server-sent events, whenever it changes, until the job ends."""
    changes = _changes(desk, owner, desk.get(owner, job), request.app.state.closing)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(changes, headers=headers, media_type="text/event-stream")


async def _changes(
    desk: Desk, owner: str, job: Job, closing: asyncio.Event
) -> AsyncIterator[bytes]:
    sent, sent_at, pause = None, 0.0, 0.02
    while not closing.is_set():
        if (job.status, job.progress) != sent or time.monotonic() - sent_at > _SILENT_SECONDS:
            yield b"data: " + encode(job) + b"\n\n"
            sent, sent_at = (job.status, job.progress), time.monotonic()
        if job.status not in ACTIVE:
            return
        await asyncio.sleep(pause)
        pause = min(1.3 * pause, _EVENT_SECONDS)
        try:
            job = await asyncio.to_thread(desk.get, owner, job.id)
        except RefusalError:  # it was deleted
            return
        except UNAVAILABLE:
            continue


@router.post(
    "/{id}/cancel", operation_id="cancel_job", response_model=Job, responses=documented(404, 409)
)
def cancel(desk: TheDesk, owner: Owner, job: JobId) -> Response:
    """Stop a job. What it has finished is kept, so a retry goes on from there."""
    return as_json(desk.cancel(owner, job))


@router.post(
    "/{id}/retry",
    operation_id="retry_job",
    status_code=202,
    response_model=Job,
    responses=documented(404, 409, 429),
)
def retry(desk: TheDesk, owner: Owner, job: JobId, request: Request) -> Response:
    """Queue a failed or cancelled job again, with the same seed. Finished cells are not redone."""
    return _accepted(request, desk.retry(owner, job))


@router.delete("/{id}", operation_id="delete_job", status_code=204, responses=documented(404))
def delete(desk: TheDesk, owner: Owner, job: JobId) -> None:
    """Delete a job with its request and its result. If it is running, it stops."""
    desk.delete(owner, job)

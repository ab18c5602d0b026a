"""Routes under /v1/jobs."""

import asyncio
import functools
import operator
import time
from collections.abc import AsyncIterator, Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Discriminator

from rareweak_service.api import formats
from rareweak_service.api.problems import documented
from rareweak_service.api.threads import run_in_thread
from rareweak_service.api.transport import Owner, json_response, json_router, with_field_docs
from rareweak_service.encoding import encode
from rareweak_service.jobs.service import JobService
from rareweak_service.jobs.views import Job, JobPage, JobStatus
from rareweak_service.operations.registry import job_kinds
from rareweak_service.problems import HttpError
from rareweak_service.storage.database import UNAVAILABLE
from rareweak_service.storage.tables import ACTIVE

_router = json_router("jobs")

_POLL_SECONDS = 0.25
_KEEP_ALIVE_SECONDS = 15
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Any text. The same key with the same body gives the first job again.",
    "schema": {"type": "string"},
}


async def _job_service(request: Request) -> JobService:
    service: JobService = request.app.state.jobs
    return service


async def _job_id(id: Annotated[str, Path(description="The job's id.")]) -> str:
    if not (id.isascii() and id.isalnum()):  # PostgreSQL would refuse a zero byte
        raise HttpError(404, "There is no such job.")
    return id


Jobs = Annotated[JobService, Depends(_job_service)]
JobId = Annotated[str, Depends(_job_id)]


def _accepted(request: Request, job: Job) -> Response:
    request.app.state.wake_worker()
    return json_response(job, 202, f"/v1/jobs/{job.id}")


def create_router() -> APIRouter:
    """The routes, for the kinds of job that are registered now."""

    async def submit(body: Any, request: Request) -> Response:
        """Queue a power study, a scan, or any request that is too large to wait for.

        The job is checked first. Once it is accepted, it outlives crashes and restarts.
        """
        service, scope = await _job_service(request), request.scope
        key = request.headers.get("idempotency-key")
        job = await run_in_thread(
            lambda: service.submit(scope["owner"], body, scope["body"], scope["datasets"], key)
        )
        return _accepted(request, job)

    any_job = _union(operation.job_request for operation in job_kinds().values())
    submit.__annotations__["body"] = Annotated[any_job, Discriminator("kind")]
    router = json_router("jobs")
    router.post(
        "",
        operation_id="submit_job",
        status_code=202,
        response_model=with_field_docs(Job),
        responses=documented(429),
        openapi_extra={"parameters": [_IDEMPOTENCY_KEY]},
    )(submit)
    router.routes.extend(_router.routes)
    return router


def _union(types: Iterable[Any]) -> Any:
    return functools.reduce(operator.or_, types)


def _any_result() -> Any:
    """The results that no other route describes, or any object."""
    results = (each.result for each in job_kinds().values() if not each.route)
    return _union([*map(with_field_docs, results), dict[str, Any]])


@_router.get("", operation_id="list_jobs", response_model=with_field_docs(JobPage))
def page(
    service: Jobs,
    owner: Owner,
    status: JobStatus | None = None,
    after: Annotated[
        str | None, Query(pattern="^[0-9a-f]{32}$", description="The last page's `next`.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """List your jobs, the newest first."""
    return json_response(service.page(owner, status, after, limit))


@_router.get("/{id}", operation_id="get_job", response_model=Job)
def get(service: Jobs, owner: Owner, job: JobId) -> Response:
    """Give a job's status, its progress and the time that it still needs."""
    return json_response(service.get(owner, job))


@_router.get(
    "/{id}/result",
    operation_id="job_result",
    response_model=_any_result(),
    responses=documented(409),
    openapi_extra=formats.OPENAPI,
)
def result(service: Jobs, owner: Owner, job: JobId, request: Request) -> Response:
    """Give the result of a job that has succeeded, as JSON, a table, a picture or a report.

    A request that was sent as a job has the answer of its own route.
    """
    export_format = formats.negotiate(request)
    kind, json = service.result(owner, job)
    body = service.request(owner, job) if export_format == "html" else b""
    return formats.respond(kind, json, export_format, body)


@_router.get(
    "/{id}/events",
    operation_id="job_events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def events(service: Jobs, owner: Owner, job: JobId, request: Request) -> Response:
    """Stream the job's state as server-sent events, whenever it changes, until the job ends."""
    changes = _changes(service, owner, service.get(owner, job), request.app.state.shutting_down)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(changes, headers=headers, media_type="text/event-stream")


async def _changes(
    service: JobService, owner: str, job: Job, shutting_down: asyncio.Event
) -> AsyncIterator[bytes]:
    sent, sent_at, pause = None, 0.0, 0.02
    while not shutting_down.is_set():
        if (job.status, job.progress) != sent or time.monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            yield b"data: " + encode(job) + b"\n\n"
            sent, sent_at = (job.status, job.progress), time.monotonic()
        if job.status not in ACTIVE:
            return
        await asyncio.sleep(pause)
        pause = min(1.3 * pause, _POLL_SECONDS)
        try:
            job = await asyncio.to_thread(service.get, owner, job.id)
        except HttpError:  # it was deleted
            return
        except UNAVAILABLE:
            continue


@_router.post(
    "/{id}/cancel", operation_id="cancel_job", response_model=Job, responses=documented(409)
)
def cancel(service: Jobs, owner: Owner, job: JobId) -> Response:
    """Stop a job. What it has finished is kept, so a retry goes on from there."""
    return json_response(service.cancel(owner, job))


@_router.post(
    "/{id}/retry",
    operation_id="retry_job",
    status_code=202,
    response_model=Job,
    responses=documented(409, 429),
)
def retry(service: Jobs, owner: Owner, job: JobId, request: Request) -> Response:
    """Queue a failed or cancelled job again, with the same seed. Finished cells are not redone."""
    return _accepted(request, service.retry(owner, job))


@_router.delete("/{id}", operation_id="delete_job", status_code=204)
def delete(service: Jobs, owner: Owner, job: JobId) -> None:
    """Delete a job with its request and its result. If it is running, it stops."""
    service.delete(owner, job)

"""A route for each operation that has one."""

import contextlib
import inspect
from typing import Any

from fastapi import APIRouter, Request, Response

from rareweak import WorkLimitError, cache, plans, resources
from rareweak_service import exports
from rareweak_service.api import formats
from rareweak_service.api.threads import run_in_thread
from rareweak_service.api.transport import json_router, with_field_docs
from rareweak_service.encoding import encode
from rareweak_service.operations.operation import Operation
from rareweak_service.operations.registry import OPERATIONS

_EVENT_LOOP_BODY_BYTES = 2**14


def create_routers() -> list[APIRouter]:
    """For the operations that are registered now."""
    return [_router(each, each.route) for each in OPERATIONS.values() if each.route]


def _router(operation: Operation, path: str) -> APIRouter:
    async def endpoint(body: Any, request: Request) -> Response:
        return await _answer(operation, body, request)

    for schema in filter(None, (operation.request, operation.response_model)):
        schema.model_config["defer_build"] = False  # no caller should wait for it to be built
        schema.model_rebuild()
    endpoint.__annotations__["body"] = operation.request
    router = json_router(path.split("/")[2])
    router.post(
        path.removeprefix(router.prefix),
        name=path.rpartition("/")[2],
        operation_id=operation.name,
        description=inspect.cleandoc(operation.description).strip(),
        response_model=operation.response_model or with_field_docs(operation.result),
        openapi_extra=formats.OPENAPI if _has_formats(operation) else None,
    )(endpoint)
    return router


def _has_formats(operation: Operation) -> bool:
    """A test's route answers in JSON alone: its table comes from a job's result."""
    return not operation.is_job or operation.picture is not None


async def _answer(operation: Operation, body: Any, request: Request) -> Response:
    export_format = formats.negotiate(request) if _has_formats(operation) else "json"

    def run() -> Response:
        exports.require(operation.name, export_format)
        plan = operation.plan(body)
        result = plan.run() if isinstance(plan, plans.Task) else plans.carry_out(plan, lambda: None)
        return formats.respond(operation.name, encode(result), export_format, request.scope["body"])

    is_small = len(request.scope["body"]) < _EVENT_LOOP_BODY_BYTES and not request.scope["datasets"]
    if is_small and operation.try_on_event_loop and operation.try_on_event_loop(body):
        if not operation.is_job:  # never long, so it needs none of the guards below
            return run()
        # The library raises before it builds or simulates anything, so the loop is never blocked.
        with (
            contextlib.suppress(cache.MissError, WorkLimitError),
            cache.hits_only(),
            resources.scope(max_seconds=0),
        ):
            return run()
    return await run_in_thread(run)

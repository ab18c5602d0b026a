"""Every error as an answer in `application/problem+json`."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rareweak import InputError, RareweakError, WorkLimitError
from rareweak.errors import StoppedError
from rareweak_service import problems
from rareweak_service.encoding import encode
from rareweak_service.operations.registry import job_kinds
from rareweak_service.problems import HttpError, Problem
from rareweak_service.storage.database import UNAVAILABLE

_CLIENT_CLOSED_REQUEST = 499  # as in nginx; only the log and the metrics see it


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a route's error answers."""
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": problems.title_of(status), "content": content}
        for status in statuses
    }


def install(app: FastAPI) -> None:
    """Answer each expected error of `app` with a problem."""
    app.exception_handler(RareweakError)(_expected_error)
    app.exception_handler(HttpError)(_expected_error)
    app.exception_handler(WorkLimitError)(_over_work_limit)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.exception_handler(HTTPException)(_http_exception)
    app.exception_handler(StoppedError)(_disconnected)
    app.exception_handler(ClientDisconnect)(_disconnected)
    for error in UNAVAILABLE:
        app.exception_handler(error)(_database_down)


def error_response(error: Exception) -> Response:
    """The answer to any error."""
    headers = error.headers if isinstance(error, HttpError) else None
    return _problem_response(problems.of_error(error), headers)


def _problem_response(problem: Problem, headers: Mapping[str, str] | None) -> Response:
    return Response(encode(problem), problem.status, headers, problems.MEDIA_TYPE)


async def _expected_error(_request: Request, error: Exception) -> Response:
    return error_response(error)


async def _over_work_limit(request: Request, error: WorkLimitError) -> Response:
    kind = request.scope["route"].operation_id
    if error.seconds and kind in job_kinds():
        advice = f'A job has no such limit: add "kind": "{kind}", and POST it to /v1/jobs.'
        error = WorkLimitError(f"{error} {advice}", error.location)
    return error_response(error)


async def _bad_parameter(_request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return error_response(
        InputError(f"{fault['loc'][1]} in the {fault['loc'][0]}: {fault['msg']}.")
    )


async def _http_exception(_request: Request, error: HTTPException) -> Response:
    return _problem_response(problems.of_status(error.status_code, error.detail), error.headers)


async def _disconnected(_request: Request, _error: Exception) -> Response:
    return Response(status_code=_CLIENT_CLOSED_REQUEST)


async def _database_down(_request: Request, _error: Exception) -> Response:
    return error_response(HttpError(503, "The database does not answer.", {"Retry-After": "2"}))

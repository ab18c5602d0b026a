"""Errors as RFC 9457 problem details. They name the cause, and never echo the data."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from rareweak import InputError, MixingError, RareweakError, WorkLimitError
from rareweak.errors import Location, describe_location
from rareweak_service.schemas.common import BRANCH

MEDIA_TYPE = "application/problem+json"

_MAX_ERRORS = 20
_MAX_NAME = 64
_TAGGED_UNIONS = ("model", "family")
_KINDS = {
    InputError: ("invalid-input", "Invalid input"),
    MixingError: ("no-mixing", "The model cannot be sampled"),
    WorkLimitError: ("too-much-work", "Too much work to wait for"),
}


class Fault(BaseModel):
    """One thing that is wrong: a JSON pointer into the request, and what is wrong there."""

    pointer: str
    detail: str


class Problem(BaseModel):
    """Why a request was refused. `type` is stable; the wording is not."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[Fault]


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of a route's error answers."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _title(status), "content": content} for status in statuses}


def install(app: FastAPI) -> None:
    """Make every error of `app` a problem, and add the problem's schema to its description."""
    app.exception_handler(RareweakError)(_refused)
    app.exception_handler(MalformedBodyError)(_malformed)
    app.exception_handler(HTTPException)(_http)
    app.exception_handler(Exception)(_crashed)
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        description = describe()
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        description["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        return description

    app.openapi = openapi  # type: ignore[method-assign]


class MalformedBodyError(Exception):
    """A request body that is not JSON, or not of the declared shape."""

    def __init__(self, error: ValidationError) -> None:
        super().__init__()
        self.faults = error.errors(include_url=False, include_input=False)[: 2 * _MAX_ERRORS]


def _title(status: int) -> str:
    # Python renamed two of these in 3.13, and `type` must not change with it.
    names = {413: "Content Too Large", 422: "Unprocessable Content"}
    return names.get(status) or HTTPStatus(status).phrase


def _answer(
    status: int,
    kind: tuple[str, str],
    faults: Sequence[Fault],
    headers: Mapping[str, str] | None = None,
) -> Response:
    problem = Problem(
        type=f"urn:rareweak:problem:{kind[0]}",
        title=kind[1],
        status=status,
        detail=faults[0].detail,
        errors=list(faults[:_MAX_ERRORS]),
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


def _pointer(location: Location) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in location)


async def _refused(_request: Request, error: RareweakError) -> Response:
    fault = Fault(pointer=_pointer(error.location), detail=str(error))
    return _answer(422, _KINDS[type(error)], [fault])


async def _malformed(_request: Request, error: MalformedBodyError) -> Response:
    found: dict[Location, str] = {}
    for fault in error.faults:
        location, message = _location(fault["loc"]), fault["msg"]
        if fault["type"] == "union_tag_invalid":
            location, message = (
                (*location, "kind"),
                f"Should be one of {fault['ctx']['expected_tags']}",
            )
        elif fault["type"] == "union_tag_not_found":
            location, message = (*location, "kind"), "Field required"
        elif fault["type"] == "extra_forbidden":
            message = "Unknown field"
        # Each member of a union reports a fault; the one that got furthest says the most.
        if not any(earlier[: len(location)] == location for earlier in found):
            found[location] = message
    faults = [
        Fault(
            pointer=_pointer(location),
            detail=f"{describe_location(location) or 'body'}: {message}.",
        )
        for location, message in found.items()
    ]
    return _answer(422, _KINDS[InputError], faults)


def _location(steps: Location) -> Location:
    """Pydantic's path, without the names that it gives to the members of unions."""
    return tuple(
        step[:_MAX_NAME] if isinstance(step, str) else step
        for index, step in enumerate(steps)
        if step != BRANCH and not (index and steps[index - 1] in _TAGGED_UNIONS)
    )


async def _http(_request: Request, error: HTTPException) -> Response:
    title = _title(error.status_code)
    kind = (title.lower().replace(" ", "-"), title)
    return _answer(error.status_code, kind, [Fault(pointer="", detail=error.detail)], error.headers)


async def _crashed(request: Request, _error: Exception) -> Response:
    return await _http(request, HTTPException(500, "The service failed; its log has the cause."))

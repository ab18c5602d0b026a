"""JSON in and out, fast enough for large arrays, with the computation off the event loop."""

import asyncio
import io
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from typing import Any, TypeVar

import orjson
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError, with_config

from rareweak_service.api.problems import MalformedBodyError, documented

Argument = TypeVar("Argument")
Outcome = TypeVar("Outcome")

_SMALL_BODY = 2**18  # parsing this takes about as long as a thread may hold the GIL anyway

_ENCODING = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS

_workers = ThreadPoolExecutor(32, thread_name_prefix="request")


async def off_loop(function: Callable[[Argument], Outcome], argument: Argument) -> Outcome:
    """`function(argument)`, in a worker thread."""
    return await asyncio.get_running_loop().run_in_executor(_workers, function, argument)


def _given_fields(result: Any) -> dict[str, Any]:
    """An optional field that does not apply is left out. Only a required one can be null."""
    fields: dict[str, Any] = vars(result)
    return {
        name: value
        for name, value in fields.items()
        if value is not None or not hasattr(type(result), name)
    }


def as_json(result: object) -> Response:
    """A result of the library as an answer."""
    return Response(orjson.dumps(result, _given_fields, _ENCODING), media_type="application/json")


async def answer(operation: Callable[[Argument], object], body: Argument) -> Response:
    """Run an operation in a worker thread, and send its result as JSON."""
    return await off_loop(lambda body: as_json(operation(body)), body)


def described(result: type[Outcome]) -> type[Outcome]:
    """A result class of the library, with its attribute docstrings shown in OpenAPI."""
    return with_config(use_attribute_docstrings=True)(result)


def json_router(resource: str) -> APIRouter:
    """The router for /v1/`resource`."""
    responses = documented(413, 415, 422)
    return APIRouter(
        prefix=f"/v1/{resource}", tags=[resource], route_class=_JsonRoute, responses=responses
    )


class _JsonRoute(APIRoute):
    """Validates a body straight from its bytes, where FastAPI would first build Python objects.

    The endpoint takes `body`, and `request` if it wants it. FastAPI's dependencies are not run.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = signature(self.endpoint).parameters
        if self.dependant.dependencies or not set(parameters) <= {"body", "request"}:
            raise TypeError(f"{self.path} needs more than its body and the request.")
        schema, wants_request = parameters["body"].annotation, "request" in parameters

        async def handle(request: Request) -> Response:
            body = await _parse(request, schema)
            response: Response = await (
                self.endpoint(body, request) if wants_request else self.endpoint(body)
            )
            return response

        return handle


async def _parse(request: Request, schema: type[BaseModel]) -> BaseModel:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with the header Content-Type: application/json.")
    body = await _read(request, request.app.state.settings.max_body_bytes)
    try:
        if len(body) < _SMALL_BODY:
            return schema.model_validate_json(body)
        return await off_loop(schema.model_validate_json, body)
    except ValidationError as error:
        raise MalformedBodyError(error) from None


async def _read(request: Request, limit: int) -> bytes:
    body = (
        io.BytesIO()
    )  # gives up its bytes without a copy, which pydantic would make of a bytearray
    if int(request.headers.get("content-length", 0)) <= limit:
        async for chunk in request.stream():
            body.write(chunk)
            if body.tell() > limit:
                break
        else:
            return body.getvalue()
    raise HTTPException(413, f"The body is larger than the limit of {limit} bytes.")

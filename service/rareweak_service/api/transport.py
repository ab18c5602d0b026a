"""JSON in and out, fast enough for large arrays, with the computation off the event loop."""

import contextlib
from collections.abc import Callable, Coroutine
from inspect import signature
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import with_config

from rareweak import WorkLimitError, cache, resources
from rareweak.plans import Task
from rareweak_service.api import bodies
from rareweak_service.api.problems import documented
from rareweak_service.api.threads import off_loop, stop_when_client_leaves
from rareweak_service.encoding import encode
from rareweak_service.problems import RefusalError
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import resolve
from rareweak_service.storage.datasets import OwnedDatasets

Argument = TypeVar("Argument")
Outcome = TypeVar("Outcome")

_TINY_BODY = 2**14
_SMALL_BODY = 2**18  # parsing this takes about as long as a thread may hold the GIL anyway


async def _owner(request: Request) -> str:
    owner: str = request.scope["owner"]
    return owner


Owner = Annotated[str, Depends(_owner)]


def as_json(result: object, status: int = 200, location: str | None = None) -> Response:
    """A result as an answer."""
    headers = {"Location": location} if location else None
    return Response(encode(result), status, headers, "application/json")


async def answer(operation: Callable[[Argument], Task[Any]], body: Argument) -> Response:
    """Run an operation in a worker thread, and send its result as JSON."""
    return await off_loop(lambda: as_json(operation(body).run()))


async def answer_from_cache(
    operation: Callable[[Argument], Task[Any]], body: Argument, request: Request
) -> Response:
    """`answer`; but a small request whose null is cached is quicker than a hand-over."""
    if len(request.scope["body"]) < _TINY_BODY and not request.scope["datasets"]:
        with (
            contextlib.suppress(cache.MissError, WorkLimitError),
            cache.hits_only(),
            resources.scope(max_seconds=0),
        ):
            return as_json(operation(body).run())
    return await answer(operation, body)


def described(result: type[Outcome]) -> type[Outcome]:
    """A result class, with its attribute docstrings shown in OpenAPI."""
    return with_config(use_attribute_docstrings=True)(result)


def json_router(resource: str) -> APIRouter:
    """The router for /v1/`resource`."""
    return APIRouter(
        prefix=f"/v1/{resource}",
        tags=[resource],
        route_class=_JsonRoute,
        responses=documented(401, 404, 413, 415, 422, 503),
    )


class _JsonRoute(APIRoute):
    """Validates a body straight from its bytes, where FastAPI would first build Python objects.

    Such an endpoint takes `body`, and `request` if it wants it. Any other is left to FastAPI.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = signature(self.endpoint).parameters
        if "body" not in parameters:
            return super().get_route_handler()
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


async def _parse(request: Request, schema: Any) -> Any:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise RefusalError(415, "Send JSON, with the header Content-Type: application/json.")
    body = await bodies.whole(request, request.app.state.settings.max_body_bytes)
    request.scope["body"] = body
    stop_when_client_leaves(request)
    datasets = OwnedDatasets(request.app.state.datasets, request.scope["owner"])
    request.scope["datasets"] = datasets.used
    if len(body) < _SMALL_BODY and b'"dataset"' not in body and b"\\" not in body:
        return parse(schema, body)
    return await off_loop(lambda: resolve(parse(schema, body), datasets))

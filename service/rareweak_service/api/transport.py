"""JSON requests and responses, fast enough for large arrays."""

from collections.abc import Callable, Coroutine
from inspect import signature
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import with_config

from rareweak_service.api import bodies
from rareweak_service.api.problems import documented
from rareweak_service.api.threads import run_in_thread, stop_on_disconnect
from rareweak_service.encoding import encode
from rareweak_service.problems import HttpError
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import resolve
from rareweak_service.storage.datasets import OwnedDatasets

Outcome = TypeVar("Outcome")

_EVENT_LOOP_PARSE_BYTES = 2**18  # parsed in about the time that a thread may hold the GIL anyway


async def _owner(request: Request) -> str:
    owner: str = request.scope["owner"]
    return owner


Owner = Annotated[str, Depends(_owner)]


def json_response(result: object, status: int = 200, location: str | None = None) -> Response:
    """A response whose body is `result` as JSON."""
    headers = {"Location": location} if location else None
    return Response(encode(result), status, headers, "application/json")


def with_field_docs(result: type[Outcome]) -> type[Outcome]:
    """Make OpenAPI show the docstrings of a dataclass's fields."""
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

    This applies to endpoints that take exactly `body` and `request`. One without a `body` is left
    to FastAPI.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        parameters = signature(self.endpoint).parameters
        if "body" not in parameters:
            return super().get_route_handler()
        if self.dependant.dependencies or list(parameters) != ["body", "request"]:
            raise TypeError(f"{self.path} must take exactly its body and the request.")
        schema = parameters["body"].annotation

        async def handle(request: Request) -> Response:
            response: Response = await self.endpoint(await _parse(request, schema), request)
            return response

        return handle


async def _parse(request: Request, schema: Any) -> Any:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise HttpError(415, "Send JSON, with the header Content-Type: application/json.")
    body = await bodies.read(request, request.app.state.settings.max_body_bytes)
    request.scope["body"] = body
    stop_on_disconnect(request)
    datasets = OwnedDatasets(request.app.state.datasets, request.scope["owner"])
    request.scope["datasets"] = datasets.used
    # A body that names a dataset needs the database. A backslash could hide that name.
    if len(body) < _EVENT_LOOP_PARSE_BYTES and b'"dataset"' not in body and b"\\" not in body:
        return parse(schema, body)
    return await run_in_thread(lambda: resolve(parse(schema, body), datasets))

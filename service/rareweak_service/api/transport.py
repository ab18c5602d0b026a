"""JSON in and out, fast enough for large arrays, with the computation off the event loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from inspect import signature
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import with_config

from rareweak import resources
from rareweak_service.api import bodies
from rareweak_service.api.problems import documented
from rareweak_service.encoding import encode
from rareweak_service.problems import RefusalError
from rareweak_service.schemas.parsing import parse
from rareweak_service.storage.datasets import OwnedDatasets

Argument = TypeVar("Argument")
Outcome = TypeVar("Outcome")

_SMALL_BODY = 2**18  # parsing this takes about as long as a thread may hold the GIL anyway
_WATCH_AFTER = 0.05  # most answers are out sooner, and need not pay for a watcher

_workers = ThreadPoolExecutor(32, thread_name_prefix="request")
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


async def _owner(request: Request) -> str:
    owner: str = request.scope["owner"]
    return owner


Owner = Annotated[str, Depends(_owner)]


async def off_loop(work: Callable[[], Outcome]) -> Outcome:
    """`work()` in a worker thread. It stops at its next checkpoint if the client leaves."""
    stop = _abandoned.get()

    def run() -> Outcome:
        with resources.scope(stop=stop):
            resources.checkpoint()
            return work()

    return await asyncio.get_running_loop().run_in_executor(_workers, run)


def as_json(result: object, status: int = 200, location: str | None = None) -> Response:
    """A result as an answer."""
    headers = {"Location": location} if location else None
    return Response(encode(result), status, headers, "application/json")


async def answer(operation: Callable[[Argument], object], body: Argument) -> Response:
    """Run an operation in a worker thread, and send its result as JSON."""
    return await off_loop(lambda: as_json(operation(body)))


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
            with _Watch(request):
                response: Response = await (
                    self.endpoint(body, request) if wants_request else self.endpoint(body)
                )
            return response

        return handle


class _Watch:
    """Stops a request's computation when its client leaves, or the service gives up on it."""

    def __init__(self, request: Request) -> None:
        self._request, self._stop = request, threading.Event()

    def __enter__(self) -> None:
        _abandoned.set(self._stop)
        self._waiting: asyncio.TimerHandle | asyncio.Task[None]
        self._waiting = asyncio.get_running_loop().call_later(_WATCH_AFTER, self._start)

    def __exit__(self, error: type[BaseException] | None, *_details: object) -> None:
        self._waiting.cancel()
        if error:
            self._stop.set()

    def _start(self) -> None:
        self._waiting = asyncio.create_task(self._until_disconnected())

    async def _until_disconnected(self) -> None:
        await self._request.receive()  # the body has been read, so nothing else can come
        self._stop.set()


async def _parse(request: Request, schema: Any) -> Any:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise RefusalError(415, "Send JSON, with the header Content-Type: application/json.")
    body = await bodies.whole(request, request.app.state.settings.max_body_bytes)
    request.scope["body"] = body
    datasets = OwnedDatasets(request.app.state.datasets, request.scope["owner"])
    request.scope["datasets"] = datasets.used
    if len(body) < _SMALL_BODY and b'"dataset"' not in body and b"\\" not in body:
        return parse(schema, body, datasets)
    return await off_loop(lambda: parse(schema, body, datasets))

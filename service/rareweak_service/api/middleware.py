"""What every request passes through: a request id, access checks, the log and the metrics.

This is plain ASGI, since Starlette's middleware class would double the time of a small request.
"""

import asyncio
import random
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rareweak_service import logs
from rareweak_service.api import metrics, problems
from rareweak_service.api.admission import AdmissionController
from rareweak_service.api.authentication import Authenticator
from rareweak_service.problems import HttpError
from rareweak_service.settings import ApiSettings

_VALID_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_SHUTTING_DOWN = HttpError(503, "The service is shutting down.", {"Retry-After": "5"})
_PROBES = ("/healthz", "/readyz")
_METHODS = ("GET", "POST", "DELETE")


class RequestMiddleware:
    """The outermost layer of the application."""

    def __init__(self, app: ASGIApp, settings: ApiSettings) -> None:
        self._app = app
        self._authenticator = Authenticator(settings)
        self._admission = AdmissionController(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, headers = time.perf_counter(), 0, dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _VALID_REQUEST_ID.fullmatch(request_id)):
            request_id = b"%016x" % random.getrandbits(64)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            await send(message)

        try:
            await self._check_and_forward(scope, headers, receive, send_with_id)
        except asyncio.CancelledError:  # uvicorn's time for a graceful shutdown has run out
            if status:
                raise
            await problems.error_response(_SHUTTING_DOWN)(scope, receive, send_with_id)
        except Exception as error:
            if not isinstance(error, HttpError):
                logs.failure("request crashed", error, request_id=request_id.decode())
            if not status:
                await problems.error_response(error)(scope, receive, send_with_id)
        finally:
            _log_and_count(scope, request_id.decode(), status, time.perf_counter() - started)

    async def _check_and_forward(
        self, scope: Scope, headers: dict[bytes, bytes], receive: Receive, send: Send
    ) -> None:
        scope["owner"] = self._authenticator.owner(scope["path"], headers)
        if scope["method"] != "POST" or scope["path"].endswith("/cancel"):
            return await self._app(scope, receive, send)
        size = self._admission.acquire(scope["path"], headers)
        try:
            return await self._app(scope, receive, send)
        finally:
            self._admission.release(size)


def _log_and_count(scope: Scope, request_id: str, status: int, seconds: float) -> None:
    route = scope["route"].path if "route" in scope else "other"
    method = scope["method"] if scope["method"] in _METHODS else "other"
    metrics.observe(method, route, status, seconds)
    if status != 200 or route not in _PROBES:
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 6)}
        logs.event("request", "info", request_id=request_id, **fields)

"""Running a request on a service."""

import contextlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

import httpx
import tenacity
import typer

from rareweak_service.cli.running import FailureError, Renderer, Report
from rareweak_service.storage.hashing import content_id

_PATIENCE_SECONDS = 120
_JSON = {"Content-Type": "application/json"}


class _BusyError(FailureError):
    """The service may do better in a moment."""


_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(_BusyError),
    stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
    wait=tenacity.wait_exponential(0.5, max=10),
    reraise=True,
)


class Remote:
    """A client that waits out a busy or restarting service."""

    def __init__(self, url: str) -> None:
        key = os.environ.get("RAREWEAK_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            self._client = httpx.Client(
                base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10)
            )
        except httpx.InvalidURL as error:
            raise FailureError(f"--url cannot be used: {error}") from None
        self._was_reached = False

    def close(self) -> None:
        self._client.close()

    def add(self, paths: tuple[Path, ...]) -> str:
        """Upload a dataset, unless the service has it, and give its id."""
        name = content_id(paths)
        with contextlib.suppress(FailureError):
            self.shape(name)
            return name
        with contextlib.ExitStack() as stack:
            files = [("file", (path.name, stack.enter_context(path.open("rb")))) for path in paths]
            try:
                return str(self._send("POST", "/v1/datasets", files=files).json()["id"])
            except FailureError as error:
                raise FailureError(f"{paths[0]}: {error}") from None

    def shape(self, name: str) -> list[int]:
        return list(self._send("GET", f"/v1/datasets/{name}").json()["shape"])

    def call(self, operation: str, request: bytes) -> Renderer:
        path, sent = "/v1/" + operation.replace("_", "/"), {"content": request, "headers": _JSON}
        return lambda wanted: self._send("POST", path, params={"format": wanted}, **sent).content

    def job(self, kind: str, request: bytes, report: Report) -> Renderer:
        headers = _JSON | {"Idempotency-Key": uuid.uuid4().hex}
        job = self._send("POST", "/v1/jobs", content=request, headers=headers).json()
        path = f"/v1/jobs/{job['id']}"
        typer.echo(f"Queued as {path}", err=True)
        try:
            while job["status"] in ("queued", "running"):
                self._follow(path, report)
                job = self._send("GET", path).json()
        except KeyboardInterrupt:
            with contextlib.suppress(httpx.HTTPError):
                self._client.post(f"{path}/cancel", timeout=5)
            raise
        return lambda wanted: self._send("GET", f"{path}/result", params={"format": wanted}).content

    def _follow(self, path: str, report: Report) -> None:
        with (
            contextlib.suppress(httpx.TransportError),
            self._client.stream("GET", f"{path}/events", timeout=60) as events,
        ):
            for line in events.iter_lines():
                if line.startswith("data:"):
                    progress = json.loads(line.removeprefix("data:"))["progress"]
                    report(progress["done"], progress["total"])

    @_patiently
    def _send(self, method: str, path: str, **details: Any) -> httpx.Response:
        try:
            response = self._client.request(method, path, **details)
        except httpx.TransportError as error:
            failure = _BusyError if self._was_reached else FailureError
            raise failure(f"The service cannot be reached: {error}") from None
        self._was_reached = True
        if response.is_success:
            return response
        message = f"The service answered {response.status_code} {response.reason_phrase}."
        if response.headers.get("content-type") == "application/problem+json":
            message = "\n".join(fault["detail"] for fault in response.json()["errors"])
        raise (_BusyError if response.status_code in (429, 502, 503) else FailureError)(message)

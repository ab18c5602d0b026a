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

from rareweak_service.cli.backend import CommandError, Exporter, ProgressCallback
from rareweak_service.storage.hashing import content_id

_RETRY_SECONDS = 120
_JSON = {"Content-Type": "application/json"}


class _BusyError(CommandError):
    """The service is busy or restarting, so the request is worth sending again."""


_retry_while_busy = tenacity.retry(
    retry=tenacity.retry_if_exception_type(_BusyError),
    stop=tenacity.stop_after_delay(_RETRY_SECONDS),
    wait=tenacity.wait_exponential(0.5, max=10),
    reraise=True,
)


class RemoteBackend:
    """An HTTP client that retries while the service is busy or restarting."""

    def __init__(self, url: str) -> None:
        key = os.environ.get("RAREWEAK_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            self._client = httpx.Client(
                base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10)
            )
        except httpx.InvalidURL as error:
            raise CommandError(f"--url cannot be used: {error}") from None
        self._was_reached = False

    def close(self) -> None:
        self._client.close()

    def add_dataset(self, paths: tuple[Path, ...]) -> str:
        """Upload a dataset, unless the service has it, and give its id."""
        name = content_id(paths)
        with contextlib.suppress(CommandError):
            self.shape(name)
            return name
        with contextlib.ExitStack() as stack:
            files = [("file", (path.name, stack.enter_context(path.open("rb")))) for path in paths]
            try:
                return str(self._send("POST", "/v1/datasets", files=files).json()["id"])
            except CommandError as error:
                raise CommandError(f"{paths[0]}: {error}") from None

    def shape(self, name: str) -> list[int]:
        return list(self._send("GET", f"/v1/datasets/{name}").json()["shape"])

    def call(self, name: str, request: bytes) -> Exporter:
        path, sent = self._route(name), {"content": request, "headers": _JSON}
        return lambda export_format: (
            self._send("POST", path, params={"format": export_format}, **sent).content
        )

    def run_job(self, kind: str, request: bytes, progress: ProgressCallback) -> Exporter:
        headers = _JSON | {"Idempotency-Key": uuid.uuid4().hex}
        job = self._send("POST", "/v1/jobs", content=request, headers=headers).json()
        path = f"/v1/jobs/{job['id']}"
        typer.echo(f"Queued as {path}", err=True)
        try:
            while job["status"] in ("queued", "running"):
                self._follow_events(path, progress)
                job = self._send("GET", path).json()
        except KeyboardInterrupt:
            with contextlib.suppress(httpx.HTTPError):
                self._client.post(f"{path}/cancel", timeout=5)
            raise
        return lambda export_format: (
            self._send("GET", f"{path}/result", params={"format": export_format}).content
        )

    def _route(self, name: str) -> str:
        """Ask the service for an operation's path: importing the registry here would be slower."""
        for path, methods in self._send("GET", "/openapi.json").json()["paths"].items():
            if methods.get("post", {}).get("operationId") == name:
                return str(path)
        raise CommandError(f"The service has no operation {name}; it may be an older version.")

    def _follow_events(self, path: str, progress: ProgressCallback) -> None:
        with (
            contextlib.suppress(httpx.TransportError),
            self._client.stream("GET", f"{path}/events", timeout=60) as events,
        ):
            for line in events.iter_lines():
                if line.startswith("data:"):
                    parts = json.loads(line.removeprefix("data:"))["progress"]
                    progress(parts["done"], parts["total"])

    @_retry_while_busy
    def _send(self, method: str, path: str, **details: Any) -> httpx.Response:
        try:
            response = self._client.request(method, path, **details)
        except httpx.TransportError as error:
            failure = _BusyError if self._was_reached else CommandError
            raise failure(f"The service cannot be reached: {error}") from None
        self._was_reached = True
        if response.is_success:
            return response
        message = f"The service answered {response.status_code} {response.reason_phrase}."
        if response.headers.get("content-type") == "application/problem+json":
            message = "\n".join(fault["detail"] for fault in response.json()["errors"])
        raise (_BusyError if response.status_code in (429, 502, 503) else CommandError)(message)

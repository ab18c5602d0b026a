"""The commands that keep running: `serve` and `worker`."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import typer

from rareweak_service.cli.command import THREADS

if TYPE_CHECKING:
    from rareweak_service.settings import Settings

SettingsType = TypeVar("SettingsType", bound="Settings")

Threads: TypeAlias = Annotated[int | None, THREADS.info()]
DataDir = Annotated[Path | None, typer.Option(help="The folder for jobs and datasets.")]

_REQUEST_TO_TRY = """\
rareweak is starting on {url} (its API is described at {url}/docs). Try:

  curl {url}/v1/ising/test -H 'Content-Type: application/json' \\
    -d '{{"x": [1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1], "model": {{"kind": "cycle", "theta": 0.3}}}}'
"""


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on: 8000.")] = None,
    data_dir: DataDir = None,
    processes: Annotated[int | None, typer.Option(help="API processes to run: 1.")] = None,
    threads: Threads = None,
) -> None:
    """Start the HTTP service, with a worker for its jobs. Settings come from RAREWEAK_*."""
    import uvicorn

    from rareweak_service.settings import ApiSettings

    settings = _settings(
        ApiSettings, host=host, port=port, data_dir=data_dir, processes=processes, threads=threads
    )
    address = f"[{settings.host}]" if ":" in settings.host else settings.host
    typer.echo(_REQUEST_TO_TRY.format(url=f"http://{address}:{settings.port}"))
    with contextlib.ExitStack() as stack:
        if settings.processes > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="rareweak-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            "rareweak_service.app:create_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.processes,
            timeout_graceful_shutdown=settings.shutdown_seconds,
            timeout_worker_healthcheck=120,  # a process cannot answer while it imports or parses
            access_log=False,
            log_config=None,
            proxy_headers=False,
            server_header=False,
            ws="none",
        )


def worker(data_dir: DataDir = None, threads: Threads = None) -> None:
    """Run jobs from the database that RAREWEAK_DATABASE_URL names."""
    from rareweak_service import logs
    from rareweak_service.jobs.worker import Worker
    from rareweak_service.settings import Settings
    from rareweak_service.storage.database import Database
    from rareweak_service.storage.datasets import DatasetStore

    settings = _settings(Settings, data_dir=data_dir, threads=threads)
    logs.capture_libraries()
    settings.apply()
    database = Database(settings)
    database.migrate_when_up()
    running = Worker(database, DatasetStore(database, settings), settings)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda _number, _frame: running.stop())
    running.run()


def _settings(kind: type[SettingsType], **given: Any) -> SettingsType:
    """Read the settings. Options are put in the environment, so child processes get them too."""
    from pydantic import ValidationError

    for name, value in given.items():
        if value is not None:
            os.environ[f"RAREWEAK_{name.upper()}"] = str(value)
    try:
        return kind()
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        )
        raise typer.BadParameter("; ".join(faults)) from None

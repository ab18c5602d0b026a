"""Assembles the FastAPI application."""

import asyncio
import contextlib
import gc
import signal
import threading
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import rareweak
from rareweak.warm_up import warm_up_steps
from rareweak_service import logs
from rareweak_service.api import (
    boundary,
    cohort,
    datasets,
    health,
    ising,
    jobs,
    metrics,
    mixture,
    problems,
    sets,
)
from rareweak_service.api.front import Front
from rareweak_service.api.guard import Guard, is_protected
from rareweak_service.api.threads import make_way_for_the_loop
from rareweak_service.jobs.desk import Desk
from rareweak_service.jobs.worker import Worker
from rareweak_service.settings import ApiSettings
from rareweak_service.storage.database import Database
from rareweak_service.storage.datasets import DatasetStore

_RESOURCES = (ising, mixture, boundary, sets, cohort, health, jobs, datasets, metrics)


def create_app(settings: ApiSettings | None = None) -> FastAPI:
    """The service, under `settings` or those of the environment."""
    settings = settings or ApiSettings()
    app = FastAPIOffline(
        title="rareweak",
        summary=rareweak.__doc__,
        version=rareweak.__version__,
        lifespan=_lifespan,
        routes=[route for resource in _RESOURCES for route in resource.router.routes],
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.add_middleware(Front, guard=Guard(settings))
    problems.install(app)
    _describe_keys(app)
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state, settings = app.state, app.state.settings
    logs.capture_libraries()
    settings.apply()
    rareweak.configure(max_seconds=settings.max_seconds)
    state.database = Database(settings)
    state.database.migrate_when_up()
    state.desk = Desk(state.database, settings)
    state.datasets = DatasetStore(state.database, settings)
    state.datasets.sweep()
    worker = Worker(state.database, state.datasets, settings)
    state.wake_worker = worker.wake
    state.closing = _set_by_signals(worker)
    state.warm_up = asyncio.create_task(_warm_up())
    working = threading.Thread(target=_work if settings.worker else None, args=[worker])
    working.start()
    try:
        yield
    finally:
        state.warm_up.cancel()
        worker.stop()
        await asyncio.to_thread(working.join)


def _work(worker: Worker) -> None:
    """A service whose worker has died would accept jobs and never run them, so it ends too."""
    make_way_for_the_loop()
    try:
        worker.run()
    except Exception as error:
        logs.failure("worker crashed", error)
        signal.raise_signal(signal.SIGTERM)


async def _warm_up() -> None:
    for step in warm_up_steps():
        await asyncio.to_thread(step)
    gc.freeze()  # or every full collection stops the loop to search the libraries' objects


def _set_by_signals(worker: Worker) -> asyncio.Event:
    """uvicorn waits for open requests before it tells the application, but streams never end."""
    closing = asyncio.Event()
    uvicorns = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def close(number: Any, frame: Any) -> None:
        closing.set()
        worker.stop()
        if callable(handler := uvicorns[number]):
            handler(number, frame)

    for number in uvicorns:
        signal.signal(number, close)
    return closing


def _describe_keys(app: FastAPI) -> None:
    """The guard is middleware, so FastAPI does not know of it."""
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in filter(is_protected, description["paths"]):
            for operation in description["paths"][path].values():
                operation["security"] = [{"key": []}, {}]
        return description

    app.openapi = openapi  # type: ignore[method-assign]

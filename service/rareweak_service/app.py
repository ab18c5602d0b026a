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
from rareweak.errors import InputError, WorkLimitError
from rareweak.warm_up import warm_up_steps
from rareweak_service import logs
from rareweak_service.api import datasets, health, jobs, metrics, operations, problems
from rareweak_service.api.authentication import is_protected
from rareweak_service.api.middleware import RequestMiddleware
from rareweak_service.api.threads import lower_thread_priority
from rareweak_service.jobs.service import JobService
from rareweak_service.jobs.worker import Worker
from rareweak_service.settings import ApiSettings
from rareweak_service.storage.database import Database
from rareweak_service.storage.datasets import DatasetStore


def create_app(settings: ApiSettings | None = None) -> FastAPI:
    """The service, under `settings` or those of the environment."""
    settings = settings or ApiSettings()
    routers = [
        *operations.create_routers(),
        health.router,
        jobs.create_router(),
        datasets.router,
        metrics.router,
    ]
    app = FastAPIOffline(
        title="rareweak",
        summary=rareweak.__doc__,
        version=rareweak.__version__,
        lifespan=_lifespan,
        routes=[route for router in routers for route in router.routes],
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.add_middleware(RequestMiddleware, settings=settings)
    problems.install(app)
    _add_security_to_openapi(app)
    return app


@contextlib.asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state, settings = app.state, app.state.settings
    logs.capture_libraries()
    settings.apply()
    rareweak.configure(max_seconds=settings.max_seconds)
    state.database = Database(settings)
    state.database.migrate_when_up()
    state.jobs = JobService(state.database, settings)
    state.datasets = DatasetStore(state.database, settings)
    state.datasets.sweep()
    worker = Worker(state.database, state.datasets, settings)
    state.wake_worker = worker.wake
    state.shutting_down = _shutdown_event(worker)
    state.warm_up = asyncio.create_task(_warm_up())
    worker_thread = threading.Thread(target=_run_worker if settings.worker else None, args=[worker])
    worker_thread.start()
    try:
        yield
    finally:
        state.warm_up.cancel()
        worker.stop()
        await asyncio.to_thread(worker_thread.join)


def _run_worker(worker: Worker) -> None:
    """If the worker crashes, end the service too, or it would accept jobs and never run them."""
    lower_thread_priority()
    try:
        worker.run()
    except Exception as error:
        logs.failure("worker crashed", error)
        signal.raise_signal(signal.SIGTERM)


async def _warm_up() -> None:
    for step in warm_up_steps():
        # Limits that refuse a step also refuse the requests that it prepares for.
        with contextlib.suppress(InputError, WorkLimitError):
            await asyncio.to_thread(step)
    gc.freeze()  # so that full collections skip the libraries' objects, and pause the loop less


def _shutdown_event(worker: Worker) -> asyncio.Event:
    """An event that SIGINT and SIGTERM set, after which event streams close.

    The lifespan cannot do this: uvicorn ends it only when every open request has finished.
    """
    shutting_down = asyncio.Event()
    uvicorn_handlers = {
        number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)
    }

    def close(number: Any, frame: Any) -> None:
        shutting_down.set()
        worker.stop()
        if callable(handler := uvicorn_handlers[number]):
            handler(number, frame)

    for number in uvicorn_handlers:
        signal.signal(number, close)
    return shutting_down


def _add_security_to_openapi(app: FastAPI) -> None:
    """Keys are checked in middleware, so FastAPI does not know of them."""
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in filter(is_protected, description["paths"]):
            for operation in description["paths"][path].values():
                operation["security"] = [{"key": []}, {}]
        return description

    app.openapi = openapi  # type: ignore[method-assign]

"""Assembles the FastAPI application."""

import contextlib
from collections.abc import AsyncIterator

import anyio
from fastapi import FastAPI

import rareweak
from rareweak.ising.warm_up import warm_up_steps
from rareweak_service.api import health, ising, problems
from rareweak_service.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """The service, under `settings`."""

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        rareweak.configure(
            threads=settings.threads,
            cache_bytes=settings.cache_bytes,
            max_seconds=settings.max_seconds,
        )
        async with anyio.create_task_group() as background:
            background.start_soon(_warm_up, app)
            yield
            background.cancel_scope.cancel()

    app = FastAPI(
        title="rareweak",
        summary=rareweak.__doc__,
        version=rareweak.__version__,
        lifespan=lifespan,
        routes=[*ising.router.routes, *health.router.routes],
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.state.ready = False
    problems.install(app)
    return app


async def _warm_up(app: FastAPI) -> None:
    for step in warm_up_steps():
        await anyio.to_thread.run_sync(step)
    app.state.ready = True

"""Assembles the FastAPI application."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from fastapi import FastAPI

import rareweak
from rareweak.warm_up import warm_up_steps
from rareweak_service.api import boundary, health, ising, mixture, problems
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
        app.state.warm_up = asyncio.create_task(_warm_up())
        yield
        app.state.warm_up.cancel()

    app = FastAPI(
        title="rareweak",
        summary=rareweak.__doc__,
        version=rareweak.__version__,
        lifespan=lifespan,
        routes=[
            *ising.router.routes,
            *mixture.router.routes,
            *boundary.router.routes,
            *health.router.routes,
        ],
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    problems.install(app)
    return app


async def _warm_up() -> None:
    for step in warm_up_steps():
        await asyncio.to_thread(step)

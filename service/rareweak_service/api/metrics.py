"""Prometheus metrics. Routes are labelled by template, so the number of series is bounded."""

import functools
import os
from collections.abc import Iterator
from typing import get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Histogram,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from rareweak_service.api import problems
from rareweak_service.jobs.service import JobService
from rareweak_service.jobs.views import JobStatus
from rareweak_service.storage.database import UNAVAILABLE

router = APIRouter(tags=["service"])

_REQUESTS = Histogram(
    "rareweak_request_seconds",
    "The time taken to answer requests.",
    ["method", "route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300),
)
_series = functools.cache(_REQUESTS.labels)


def observe(method: str, route: str, status: int, seconds: float) -> None:
    """Count a request."""
    _series(method, route, status).observe(seconds)


class _JobCollector(Collector):
    def __init__(self, service: JobService) -> None:
        self._service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            counts = self._service.counts()
        except UNAVAILABLE:
            counts = None
        yield GaugeMetricFamily("rareweak_database_up", "1 if it answers.", counts is not None)
        if counts is not None:
            jobs = GaugeMetricFamily("rareweak_jobs", "Stored jobs.", labels=["status"])
            for status in get_args(JobStatus):
                jobs.add_metric([status], counts.get(status, 0))
            yield jobs


@router.get(
    "/metrics",
    operation_id="metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **problems.documented(401)},
)
def metrics(request: Request) -> Response:
    """Give the requests' counts and times, and the jobs by status, in Prometheus's format."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    registry.register(_JobCollector(request.app.state.jobs))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

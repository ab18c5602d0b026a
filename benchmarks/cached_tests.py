"""Requests a second when the null is cached, beside a route that only validates the body."""

import contextlib
import sys
from functools import partial

import orjson

from benchmarks import models
from benchmarks.load import repeat, request_bytes
from benchmarks.timing import best_times, on_core, print_header, print_row
from rareweak import ising
from tests.service.server import connected, free_port, running_service

_CONNECTIONS = 4
_REQUESTS = 600


def main() -> None:
    specs = {
        "`sparse`, 5000 pairs": models.as_json(models.signed_regular(1000, 0.1)),
        "`regular`, degree 10": {"kind": "regular", "theta": 0.5, "degree": 10},
        "`curie_weiss`": {"kind": "curie_weiss", "theta": 0.5},
    }
    x = (ising.sample(models.signed_regular(1000, 0.1), seed=0).samples[0] > 0).astype(int).tolist()
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.validating_app:app",
        "--port",
        str(port),
    ]
    with contextlib.ExitStack() as stack:
        with on_core(-1):
            service = stack.enter_context(running_service())
            stack.enter_context(connected([*command, "--log-level", "error"], port, ready="/docs"))
        print_header("Model, n = 1000", "rareweak, /s", "Validating only, /s", "Ratio (aim 0.5)")
        for title, spec in specs.items():
            request = request_bytes(
                "/v1/ising/test", orjson.dumps({"x": x, "model": spec, "seed": 1})
            )
            with on_core(0):
                ours, theirs = best_times(
                    [
                        partial(repeat, p, request, _REQUESTS, _CONNECTIONS)
                        for p in (service.base_url.port, port)
                    ]
                )
            print_row(
                title,
                f"{_REQUESTS / ours:.0f}",
                f"{_REQUESTS / theirs:.0f}",
                f"{theirs / ours:.2f}",
            )

"""Requests a second when the null is cached, beside a route that only validates the body."""

import asyncio
import contextlib
import re
import sys
from functools import partial

import numpy as np
import orjson

from benchmarks import models
from benchmarks.timing import best_times, on_core, print_header, print_row
from tests.service.server import connected, free_port, running_service

_CONNECTIONS = 4
_REQUESTS = 600


async def _load(port: int, body: bytes) -> None:
    """A bare client, since a full one would be the slowest part."""
    request = (
        b"POST /v1/ising/test HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    )

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for _ in range(_REQUESTS // _CONNECTIONS):
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head)
            if not (head.startswith(b"HTTP/1.1 200") and length):
                raise RuntimeError(head)
            await reader.readexactly(int(length[1]))
        writer.close()

    await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))


def load(port: int, body: bytes) -> None:
    asyncio.run(_load(port, body))


def main() -> None:
    specs = {
        "`sparse`, 5000 pairs": models.as_json(models.signed_regular(1000, 0.1)),
        "`regular`, degree 10": {"kind": "regular", "theta": 0.5, "degree": 10},
        "`curie_weiss`": {"kind": "curie_weiss", "theta": 0.5},
    }
    x, port = np.random.default_rng(0).integers(2, size=1000).tolist(), free_port()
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
            body = orjson.dumps({"x": x, "model": spec, "seed": 1})
            with on_core(0):
                ours, theirs = best_times(
                    [partial(load, p, body) for p in (service.base_url.port, port)]
                )
            print_row(
                title,
                f"{_REQUESTS / ours:.0f}",
                f"{_REQUESTS / theirs:.0f}",
                f"{theirs / ours:.2f}",
            )

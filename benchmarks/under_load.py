"""A minute of 64 concurrent mixed requests with a job running, and the times to start."""

import asyncio
import itertools
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from benchmarks.load import exchange, request_bytes
from benchmarks.timing import best_times, print_header, print_row, seconds
from tests.service.jobs import slow, submit
from tests.service.server import RAREWEAK, running_service

_CLIENTS, _SECONDS = 64, 60
_LIBRARIES = "numba, orjson, pydantic, scipy.optimize, scipy.sparse.csgraph, scipy.special, typer"


def mixed_requests() -> list[bytes]:
    rng, lattice = np.random.default_rng(0), {"kind": "lattice", "theta": 0.2, "shape": [20, 20]}
    bodies = [
        ("ising/test", {"x": rng.integers(2, size=400), "model": lattice, "seed": 1}),
        ("ising/sample", {"model": lattice, "count": 10}),
        ("mixture/test", {"family": {"kind": "normal"}, "values": rng.normal(size=2000)}),
        ("sets/test", {"z": rng.normal(size=50), "correlation": 0.5 + np.eye(50) / 2}),
        ("cohort/test", {"x": rng.binomial(2, 0.2, (300, 30)), "labels": np.arange(300) % 2}),
        ("boundary", {"family": {"kind": "normal", "r": 0.3}, "n": 1e6}),
    ]
    encode = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)
    return [request_bytes(f"/v1/{route}", encode(body)) for route, body in bodies]


def load(port: int) -> Counter[int]:
    """The statuses of the answers."""
    statuses: Counter[int] = Counter()
    requests, end = mixed_requests(), time.monotonic() + _SECONDS

    async def client(first: int) -> None:
        streams = await asyncio.open_connection("127.0.0.1", port)
        for request in itertools.islice(itertools.cycle(requests), first, None):
            if time.monotonic() > end:
                return
            statuses[await exchange(*streams, request)] += 1

    async def together() -> None:
        await asyncio.gather(*map(client, range(_CLIENTS)))

    asyncio.run(together())
    return statuses


def health_times(port: int, duration: float) -> np.ndarray:
    """Milliseconds, of a check every 10."""

    async def probe() -> list[float]:
        streams, times = await asyncio.open_connection("127.0.0.1", port), []
        end = time.monotonic() + duration
        while time.monotonic() < end:
            await asyncio.sleep(0.01)
            start = time.perf_counter()
            await exchange(*streams, request_bytes("/healthz"))
            times.append(time.perf_counter() - start)
        return times

    return 1000 * np.array(asyncio.run(probe()))


def resident_megabytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


def under_load() -> None:
    with running_service(threads=2) as client, ProcessPoolExecutor(1) as other_process:
        port, times, memory = client.base_url.port, [], []
        idle = np.quantile(health_times(port, 10), 0.99)
        job = submit(client, slow(2000))
        statuses = other_process.submit(load, port)
        for _ in range(4):
            times.append(health_times(port, _SECONDS / 4))
            memory.append(resident_megabytes(client.process.pid))
        answers, cells = statuses.result(), client.get(job).json()["progress"]["done"]
    median, busy = np.quantile(np.concatenate(times), [0.5, 0.99])
    print_header("Under load", "Measured", "Aim")
    print_row("Answers, by status", dict(answers), "No 5xx but 503")
    print_row("Cells that the job finished", cells, "")
    print_row("Memory each 15 s, MB", ", ".join(map(str, memory)), "Flat")
    print_row("`/healthz` median, ms", f"{median:.2f}", "")
    print_row(
        "`/healthz` p99, ms", f"{busy:.1f}, against {idle:.2f} idle: {busy / idle:.1f}x", "10x"
    )


def start_up() -> None:
    def run(*command: str | Path) -> None:
        subprocess.run(command, capture_output=True, check=True)

    def imports(names: str) -> partial[None]:
        return partial(run, sys.executable, "-c", f"import {_LIBRARIES}, {names}")

    def ready(folder: str) -> float:
        start = time.perf_counter()
        with running_service(data_dir=folder):
            return time.perf_counter() - start

    print_header("Start", "Seconds", "Importing its dependencies, s", "Ratio (aim 2)")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "z.csv").write_text("id,z\na,1\nb,2.5\nc,0\n")
        Path(folder, "ld.csv").write_text("1,0.5,0\n0.5,1,0\n0,0,1\n")
        files = ["--z", Path(folder, "z.csv"), "--correlation", Path(folder, "ld.csv")]
        service = imports(
            "alembic.command, dbos, fastapi, fsspec, polars, prometheus_client, uvicorn"
        )
        rounds = [(ready(folder), seconds(service)) for _ in range(5)]
        rows = {
            "`rareweak serve`, to `/readyz`": np.min(rounds, axis=0),
            "A small `rareweak test`": best_times(
                [partial(run, RAREWEAK, "test", *files), imports("polars")]
            ),
        }
    for title, (ours, theirs) in rows.items():
        print_row(title, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}")


def main() -> None:
    under_load()
    print()
    start_up()

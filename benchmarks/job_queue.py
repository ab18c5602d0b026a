"""What the queue costs a one-minute job, and what a second worker gains."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.timing import print_header, print_row, seconds
from rareweak import ising, power
from tests.service.jobs import submit
from tests.service.postgres import running_postgres
from tests.service.server import running_service, running_worker

_MODEL = {"theta": 0.6, "degree": 8, "n": 3000}
_GRID = {
    "signals": list(range(20, 420, 20)),
    "strengths": [step / 20 for step in range(1, 21)],
    "replicates": 3000,
}


def job_seconds(client: httpx.Client, grid: dict[str, object]) -> float:
    def run() -> None:
        job = {"kind": "ising_power", "model": {"kind": "regular", **_MODEL}, **grid}
        path = submit(client, job)
        client.get(f"{path}/events")
        client.get(f"{path}/result").raise_for_status()

    return seconds(run)


def main() -> None:
    warm, model = _GRID | {"signals": [1, 2, 3]}, ising.regular(**_MODEL)
    print_header("400 cells, one thread each", "Seconds", "Ratio", "Aim")
    power.of_ising(model, **warm)
    alone = seconds(lambda: power.of_ising(model, **_GRID))
    print_row("Library", f"{alone:.1f}", "", "")
    with ThreadPoolExecutor(2) as pool:
        halves = [_GRID | {"signals": _GRID["signals"][half::2]} for half in (0, 1)]
        both = seconds(lambda: list(pool.map(lambda grid: power.of_ising(model, **grid), halves)))
    print_row("Library, half on each core", f"{both:.1f}", f"{alone / both:.2f}x one", "")
    with running_service(threads=1) as client:
        queued = job_seconds(client, _GRID)
    print_row("Job on SQLite", f"{queued:.1f}", f"{queued / alone - 1:+.1%}", "under +10%")
    with running_postgres() as postgres, contextlib.ExitStack() as stack:
        shared = {"database_url": postgres.new_database(), "threads": 1}
        client, times = stack.enter_context(running_service(worker=False, **shared)), []
        for _ in range(2):
            stack.enter_context(running_worker(**shared))
            job_seconds(client, warm)
            times.append(job_seconds(client, _GRID))
    one, two = times
    print_row("One worker on PostgreSQL", f"{one:.1f}", f"{one / alone - 1:+.1%}", "under +10%")
    print_row("Two workers", f"{two:.1f}", f"{one / two:.2f}x one", "1.8x")

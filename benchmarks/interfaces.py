"""Every feature through every interface, at a usual size and at ten times that."""

import itertools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
from scipy import linalg

from benchmarks.timing import best_times, print_header, print_row
from rareweak import boundaries, cohorts, ising, mixtures, power, scans, sets
from tests.service.server import RAREWEAK, running_service

Feature = tuple[str, str | None, str | None, dict[str, Any], Callable[[int], object]]
"""Its kind, its route, its command, its request, and the library's call for a seed."""

_JSON = {"Content-Type": "application/json"}
_seeds = itertools.count()  # so that no null comes from the cache


def features(scale: int) -> dict[str, Feature]:
    rng, n = np.random.default_rng(scale), 700 * scale
    graph = {"kind": "erdos_renyi", "theta": 0.7, "edge_probability": 7 / n, "n": n, "field": -0.2}
    model = ising.erdos_renyi(0.7, 7 / n, n=n, field=-0.2)
    rows = ising.sample(model, 300, seed=0).samples
    z, ld = rng.normal(size=70 * scale), linalg.toeplitz(0.6 ** np.arange(70 * scale))
    x, labels = (
        rng.binomial(2, rng.beta(0.3, 3, 80), (1300 * scale, 80)),
        np.arange(1300 * scale) % 3 // 2,
    )
    values, grid = rng.normal(size=30_000 * scale), {"signals": [20, 80], "strengths": [0.3, 0.6]}
    wide, genes = rng.binomial(2, 0.1, (400, 900 * scale)), np.arange(900 * scale).reshape(-1, 30)
    listed = [{"id": str(k), "sites": sites} for k, sites in enumerate(genes)]
    return {
        f"Ising test, n = {n}": (
            "ising_test",
            "ising/test",
            "test",
            {"x": rows[0], "model": graph},
            lambda seed: ising.test(rows[0], model, seed=seed),
        ),
        f"Ising batch, 300 x {n}": (
            "ising_batch",
            "ising/batch",
            "test",
            {"x": rows, "model": graph},
            lambda seed: ising.batch(rows, model, seed=seed),
        ),
        f"Fit, 300 x {n}": ("ising_fit", "ising/fit", None, {"x": rows}, lambda _: ising.fit(rows)),
        f"Mixture, n = {len(values)}": (
            "mixture_test",
            "mixture/test",
            "test",
            {"values": values, "family": {"kind": "normal"}},
            lambda seed: mixtures.test(values + seed * 1e-9, mixtures.Normal()),
        ),
        f"Set of {len(z)} scores": (
            "sets_test",
            "sets/test",
            "test",
            {"z": z, "correlation": ld},
            lambda seed: sets.test(z, ld, seed=seed),
        ),
        f"Cohort, {len(x)} x 80": (
            "cohort_test",
            "cohort/test",
            "test",
            {"x": x, "labels": labels},
            lambda seed: cohorts.test(x, labels, seed=seed),
        ),
        f"Scan, {len(genes)} sets": (
            "scan",
            None,
            "scan",
            {"x": wide, "labels": labels[:400], "sets": listed},
            lambda seed: scans.of_cohort(
                wide, labels[:400], {each["id"]: each["sites"] for each in listed}, seed=seed
            ),
        ),
        f"Power, 4 cells, n = {n}": (
            "ising_power",
            None,
            "power",
            {"model": graph, **grid},
            lambda seed: power.of_ising(model, **grid, seed=seed),
        ),
        f"Boundary curve, {30 * scale} points": (
            "",
            "boundary/curve",
            "boundary",
            {"family": {"kind": "normal"}, "points": 30 * scale, "n": 1e5},
            lambda _: boundaries.curve(mixtures.Normal(), points=30 * scale, n=1e5),
        ),
    }


def timed(client: httpx.Client, folder: Path, feature: Feature) -> list[str]:
    kind, route, command, request, library = feature
    is_seeded = kind not in ("", "ising_fit")

    def body(**more: str) -> bytes:
        seed = next(_seeds)
        fresh = {"values": request["values"] + seed * 1e-9} if "values" in request else {}
        fields = request | fresh | more | ({"seed": seed} if is_seeded else {})
        return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)

    def job() -> None:
        accepted = client.post("/v1/jobs", content=body(kind=kind), headers=_JSON)
        path = accepted.raise_for_status().headers["location"]
        client.get(f"{path}/events")
        client.get(f"{path}/result").raise_for_status()

    (folder / "request.json").write_bytes(body())
    works = [
        lambda: library(next(_seeds)),
        route
        and (lambda: client.post(f"/v1/{route}", content=body(), headers=_JSON).raise_for_status()),
        kind and job,
        command
        and (
            lambda: subprocess.run(
                [RAREWEAK, command, folder / "request.json"], capture_output=True, check=True
            )
        ),
    ]
    return [f"{1000 * best_times([work], 2)[0]:.0f}" if work else "" for work in works]


def main() -> None:
    print_header("Milliseconds", "Library", "HTTP", "Job", "Command")
    with running_service(threads=1) as client, tempfile.TemporaryDirectory() as folder:
        for pair in zip(features(1).items(), features(10).items(), strict=True):
            for title, feature in pair:
                print_row(title, *timed(client, Path(folder), feature))

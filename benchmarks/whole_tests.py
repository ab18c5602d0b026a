"""A whole test over HTTP, with a model not seen before, beside dwave-samplers and NumPy."""

from collections.abc import Callable
from functools import partial

import httpx
import numpy as np
import orjson
from dwave.samplers import SimulatedAnnealingSampler

from benchmarks import models
from benchmarks.timing import on_core, print_header, print_row, seconds
from rareweak import ising
from tests.service.server import running_service

_DRAWS = 9999
_PEER_DRAWS = 1111  # its time is scaled up to all the draws, which would take minutes
_ROUNDS = 5


def peer_test(model: ising.Model, x: np.ndarray) -> np.ndarray:
    """The same three p-values, from draws that each take 20 sweeps."""
    bqm, order = models.as_bqm(model), np.argsort(model.field)

    def statistics(rows: np.ndarray) -> np.ndarray:
        means = np.tanh(rows @ model.couplings + model.field)
        r = np.cumsum((rows - means)[:, order], axis=1)
        v = np.cumsum((1 - means**2)[:, order], axis=1)
        prefixes = (r**2 / v).max(axis=1)
        suffixes = ((r[:, -1:] - r[:, :-1]) ** 2 / (v[:, -1:] - v[:, :-1])).max(axis=1)
        return np.array([rows.sum(axis=1), r[:, -1], np.maximum(prefixes, suffixes)])

    draws = SimulatedAnnealingSampler().sample(
        bqm,
        num_reads=_PEER_DRAWS,
        num_sweeps_per_beta=20,
        beta_schedule_type="custom",
        beta_schedule=[1.0],
    )
    chunks = np.array_split(draws.record.sample, max(1, _PEER_DRAWS * model.n // 100_000))
    null = np.hstack([statistics(chunk.astype(float)) for chunk in chunks])
    return (1 + (null >= statistics(x[np.newaxis])).sum(axis=1)) / (1 + _PEER_DRAWS)


def compare(client: httpx.Client, title: str, build: Callable[..., ising.Model]) -> None:
    times = []
    for seed in range(_ROUNDS):
        model = build(seed=seed)
        x = ising.sample(model, seed=seed).samples[0]
        body = orjson.dumps({"x": x.tolist(), "model": models.as_json(model), "seed": seed})
        answer = client.post(
            "/v1/ising/test", content=body, headers={"Content-Type": "application/json"}
        )
        times.append(answer.raise_for_status().elapsed.total_seconds())
    theirs = seconds(partial(peer_test, model, x.astype(float))) * _DRAWS / _PEER_DRAWS
    ours, result = float(np.median(times)), answer.json()
    path = f"{result['combined']['method']}, {result['calibration']['sampler']}"
    print_row(title, f"{model.n:,}", path, f"{ours:.3f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x")


def main() -> None:
    families = {
        "10-regular, couplings ±0.1": partial(models.signed_regular, coupling=0.1),
        "10-regular, couplings ±0.2": partial(models.signed_regular, coupling=0.2),
        "Band of width 10": partial(models.band, field=0.3),
    }
    with on_core(-1), running_service() as client:
        print_header("Model", "n", "Null", "rareweak, s", "Peer, s", "Ratio (aim 25x)")
        for title, family in families.items():
            for n in (500, 3000, 20_000):
                compare(client, title, partial(family, n))

"""The latency of /v1/boundary, beside that of /healthz."""

from functools import partial

import numpy as np
import orjson

from benchmarks.load import repeat, request_bytes
from benchmarks.timing import best_times, on_core, print_header, print_row
from tests.service.server import running_service

_REQUESTS = 100


def main() -> None:
    t = np.linspace(-2, 4, 10_000)
    normal, spins = {"kind": "normal", "r": 0.3}, {"kind": "curie_weiss", "theta": 0.5, "mu": 2}
    correlated = {"kind": "equicorrelated", "r": 0.2, "rho": 0.3, "dimension": 5}
    cases = {
        "`normal`": (1.5, {"family": normal}),
        "`curie_weiss`": (1.5, {"family": spins}),
        "A table of 10,000 points": (20, {"rate_function": {"t": t, "rate": (t + 0.3) ** 2 / 1.2}}),
        "`normal`, n = 1e6": (20, {"family": normal, "n": 1e6}),
        "`normal`, n = 1e100": (20, {"family": normal, "n": 1e100}),
        "`equicorrelated`, n = 1e6": (20, {"family": correlated, "n": 1e6}),
        "`equicorrelated`, n = 1e100": (20, {"family": correlated, "n": 1e100}),
    }
    with on_core(-1), running_service() as client, on_core(0):
        print_header("Request", "ms", "`/healthz`, ms", "Ratio", "Aim")
        for title, (aim, body) in cases.items():
            encoded = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
            requests = request_bytes("/v1/boundary", encoded), request_bytes("/healthz")
            ours, idle = best_times(
                [partial(repeat, client.base_url.port, one, _REQUESTS) for one in requests]
            )
            milliseconds = (f"{total / _REQUESTS * 1000:.2f}" for total in (ours, idle))
            print_row(title, *milliseconds, f"{ours / idle:.1f}", aim)

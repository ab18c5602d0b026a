"""A test and a job, with httpx. Set RAREWEAK_URL and RAREWEAK_API_KEY."""

import json
import os

import httpx

key = os.environ.get("RAREWEAK_API_KEY")
with httpx.Client(
    base_url=os.environ.get("RAREWEAK_URL", "http://127.0.0.1:8000"),
    headers={"Authorization": f"Bearer {key}"} if key else {},
    timeout=600,
) as api:
    request = {"family": {"kind": "p_values"}, "values": [3e-5, 0.4, 0.9]}
    answer = api.post("/v1/mixture/test", json=request).raise_for_status().json()
    print("min_p", answer["statistics"]["min_p"]["p_value"])

    study = {
        "kind": "ising_power",
        "model": {"kind": "curie_weiss", "theta": 0.5, "n": 1000},
        "signals": [100],
        "target_power": 0.8,
    }
    job = api.post("/v1/jobs", json=study).raise_for_status().headers["Location"]
    with api.stream("GET", f"{job}/events") as events:
        for line in filter(None, events.iter_lines()):
            print(json.loads(line.removeprefix("data:"))["status"])
    (cell,) = api.get(f"{job}/result").raise_for_status().json()["cells"]
    print("least strength", cell["strength"])

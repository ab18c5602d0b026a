"""A real `rareweak serve` process on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

RAREWEAK = str(Path(sys.executable).with_name("rareweak"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def connected(command, port, environment=None, ready="/readyz"):
    """Run `command`, and give a client once it answers on `port`."""
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
    process = subprocess.Popen(
        command, env=os.environ | (environment or {}), stdout=subprocess.DEVNULL
    )
    with process, client:
        try:
            for _ in range(3000):
                assert process.poll() is None, "the server exited"
                with contextlib.suppress(httpx.TransportError):
                    response = client.get(ready)
                    if response.status_code != 503:
                        response.raise_for_status()
                        break
                time.sleep(0.1)
            else:
                raise TimeoutError("the server never became ready")
            yield client
        finally:
            process.terminate()


def running_service(ready="/readyz", **settings):
    port = free_port()
    environment = {f"RAREWEAK_{name.upper()}": str(value) for name, value in settings.items()}
    return connected([RAREWEAK, "serve", "--port", str(port)], port, environment, ready)


def send(client, path, content):
    return client.post(path, content=content, headers={"Content-Type": "application/json"})


def post(client, path, **body):
    """The answer to a request that must succeed."""
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    assert ":null" not in response.text  # which is also how a NaN would be written
    return response.json()


def problem(response, status):
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def assert_refused(client, path, body, pointer, cause):
    answer = problem(send(client, path, json.dumps(body)), 422)
    assert answer["type"] == "urn:rareweak:problem:invalid-input"
    (fault,) = answer["errors"]
    assert fault["pointer"] == pointer
    assert cause in fault["detail"]


def without_nones(fields):
    return {name: value for name, value in dict(fields).items() if value is not None}

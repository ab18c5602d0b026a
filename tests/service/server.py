"""Real `rareweak` processes on loopback."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tests.service.forked import Forked

RAREWEAK = str(Path(sys.executable).with_name("rareweak"))

forking = False
"""Whether `rareweak` starts by a fork. Tests turn it on; benchmarks measure true starts."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=300):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def variables(**settings):
    return {f"RAREWEAK_{name.upper()}": str(value) for name, value in settings.items()}


def started(command, *, fresh=False, **options):
    """`subprocess.Popen`, or a fork that acts like it. A `fresh` process loads all by itself."""
    can_fork = forking and not fresh and options.keys() == {"env", "stdout", "stderr"}
    return (Forked if can_fork and command[0] == RAREWEAK else subprocess.Popen)(command, **options)


class Process:
    """A `started` process whose log goes to a file, and which is ended when its `with` block is."""

    def __init__(self, command, environment, **options):
        self.log_file = tempfile.NamedTemporaryFile("a+b")  # noqa: SIM115
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RAREWEAK_")}
        with Path(os.devnull).open("wb") as nowhere:
            self._process = started(
                command,
                env=inherited | environment,
                stdout=nowhere,
                stderr=self.log_file,
                **options,
            )

    def __getattr__(self, name):
        return getattr(self._process, name)

    def log(self):
        return os.pread(self.log_file.fileno(), 2**28, 0).decode()

    def events(self, name):
        lines = [json.loads(line) for line in self.log().split("\n")[:-1]]
        return [line for line in lines if line["event"] == name]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.terminate()
        try:
            self.wait(60)
        finally:
            self.kill()
            print(self.log()[-2000:] if error[0] else "", end="")
            self.log_file.close()


@contextlib.contextmanager
def connected(command, port, environment=None, ready="/readyz", **options):
    """Run `command`, and give a client once it answers on `port`. The client has `.process`."""
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)

    def is_ready():
        assert client.process.poll() is None, "the server exited"
        with contextlib.suppress(httpx.TransportError):
            response = client.get(ready)
            return response.status_code != 503 and response.raise_for_status()

    with Process(command, environment or {}, **options) as client.process, client:
        wait_for(is_ready)
        yield client


@contextlib.contextmanager
def running_service(ready="/readyz", options=None, **settings):
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        environment = variables(**{"data_dir": folder} | settings)
        command = [RAREWEAK, "serve", "--port", str(port)]
        with connected(command, port, environment, ready, **options or {}) as client:
            yield client


@contextlib.contextmanager
def running_worker(**settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        Process([RAREWEAK, "worker"], variables(**{"data_dir": folder} | settings)) as process,
    ):
        wait_for(lambda: process.poll() is not None or process.events("worker started"))
        assert process.poll() is None
        yield process


def send(client, path, content):
    return client.post(path, content=content, headers={"Content-Type": "application/json"})


@contextlib.contextmanager
def request_in_hand(client, path, body):
    """A connection whose request the service has admitted, which it shows by 100 Continue."""
    content = json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "Content-Length": len(content)}
    connection = http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=300)
    with contextlib.closing(connection):
        connection.request("POST", path, headers=headers | {"Expect": "100-continue"})
        assert connection.sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.send(content)
        yield connection


def answer_on(connection):
    with connection.getresponse() as answer:
        return httpx.Response(answer.status, headers=answer.getheaders(), content=answer.read())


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


def upload(client, *paths, **options):
    """A reference to the dataset of these files."""
    files = [("file", (path.name, path.read_bytes())) for path in paths]
    response = client.post("/v1/datasets", files=files, **options)
    assert response.status_code == 201, response.text
    return {"dataset": response.json()["id"]}


def upload_text(client, text, **options):
    response = client.post("/v1/datasets", content=text, **options)
    assert response.status_code == 201, response.text
    return {"dataset": response.json()["id"]}

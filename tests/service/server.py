"""A real `rareweak serve` process on loopback."""

import contextlib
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
                    if client.get(ready).is_success:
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

"""`rareweak` processes that start at once, by forking one that has loaded the code and the kernels.

They are real processes in all else: they have their own environment, and signals end them.
"""

import multiprocessing
import os
import signal
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", __name__, "tests.service.preloaded"])


class Forked:
    """As much of `subprocess.Popen` as the tests use. Its output goes to named files."""

    def __init__(self, command, *, env, stdout, stderr):
        arguments = (list(map(str, command)), dict(env), stdout.name, stderr.name)
        self._process = _CONTEXT.Process(target=_main, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("rareweak", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _main(command, environment, *outputs):
    from rareweak_service.cli import app  # noqa: PLC0415 - the parent need not load it

    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = command
    app()

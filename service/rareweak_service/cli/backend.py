"""What the command needs from wherever a request runs: this process, or a service."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeAlias

ProgressCallback: TypeAlias = Callable[[int, int], object]
"""Takes the number of parts that are done, and their total."""

Exporter: TypeAlias = Callable[[Any], bytes]
"""Takes a format, such as "tsv", and gives a finished result in it."""


class CommandError(Exception):
    """Ends the command with this message and exit status 1."""


class Backend(Protocol):
    """Runs requests, which are JSON as the HTTP API takes it."""

    def add_dataset(self, paths: tuple[Path, ...]) -> str:
        """Make files available to requests, and give the id that names them."""

    def shape(self, dataset: str) -> list[int]:
        """The shape of a dataset's values."""

    def run_job(self, kind: str, request: bytes, progress: ProgressCallback) -> Exporter:
        """Run a job to its end."""

    def call(self, name: str, request: bytes) -> Exporter:
        """Run an operation that is not a job."""

    def close(self) -> None: ...

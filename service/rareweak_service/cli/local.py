"""Running a request in this process."""

import contextlib
import hashlib
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rareweak import InputError, RareweakError, plans, resources
from rareweak.io import Dataset
from rareweak.io.registry import identify
from rareweak_service import exports, problems
from rareweak_service.cli.backend import CommandError, Exporter, ProgressCallback
from rareweak_service.encoding import encode
from rareweak_service.operations.lookup import operation_named
from rareweak_service.operations.operation import Operation, seed_of
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import resolve


@contextlib.contextmanager
def _as_command_error() -> Iterator[None]:
    try:
        yield
    except RareweakError as error:
        faults = problems.of_error(error).errors
        raise CommandError("\n".join(fault.detail for fault in faults)) from None


class LocalBackend:
    """Nothing leaves this machine. Copies of files go to the temporary folder, until `close`."""

    def __init__(self, threads: int | None) -> None:
        resources.configure(threads=threads)
        self._datasets: dict[str, Dataset] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="rareweak-")

    def close(self) -> None:
        self._scratch.cleanup()

    def add_dataset(self, paths: tuple[Path, ...]) -> str:
        """Nothing is stored, so the id can be a hash of the paths, and not of the data."""
        name = hashlib.sha256(repr(paths).encode()).hexdigest()
        with _naming_file(paths[0]):
            found = identify({path.name: path for path in paths})
        self._datasets[name] = Dataset(*found, Path(self._scratch.name, name))
        return name

    def shape(self, name: str) -> list[int]:
        with _naming_file(self._datasets[name].path):
            return self._datasets[name].contents().shape

    @_as_command_error()
    def run_job(self, kind: str, request: bytes, progress: ProgressCallback) -> Exporter:
        operation = _job_operation(kind)
        job = resolve(parse(operation.job_request, request), self._open)
        plan, done = operation.plan_job(job, seed_of(job)), itertools.count(1)
        progress(0, plan.size)
        result = plans.carry_out(plan, lambda: progress(next(done), plan.size))
        return self._exporter(kind, request, result)

    @_as_command_error()
    def call(self, name: str, request: bytes) -> Exporter:
        operation = operation_named(name)
        plan = operation.plan(resolve(parse(operation.request, request), self._open))
        return self._exporter(name, request, plans.carry_out(plan, lambda: None))

    def _exporter(self, name: str, request: bytes, result: Any) -> Exporter:
        json, files = encode(result), {key: each.path.name for key, each in self._datasets.items()}
        return _as_command_error()(
            lambda export_format: exports.render(name, json, export_format, request, files)
        )

    def _open(self, name: str) -> Dataset:
        if name not in self._datasets:
            raise InputError("an id names a dataset on a service, and so needs --url.")
        return self._datasets[name]


def _job_operation(kind: str) -> Operation:
    with contextlib.suppress(KeyError):
        if (operation := operation_named(kind)).is_job:
            return operation
    from rareweak_service.operations.registry import job_kinds

    raise CommandError(f"kind must be one of {', '.join(job_kinds())}.")


@contextlib.contextmanager
def _naming_file(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CommandError(f"{path}: {error}") from None

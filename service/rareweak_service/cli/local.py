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
from rareweak_service.cli.running import FailureError, Renderer, Report
from rareweak_service.encoding import encode
from rareweak_service.operations import boundary
from rareweak_service.operations.kinds import KINDS, plan_of, seed_of
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import resolve


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except RareweakError as error:
        faults = problems.of_error(error).errors
        raise FailureError("\n".join(fault.detail for fault in faults)) from None


class Local:
    """Nothing leaves this machine. Copies of files go to the temporary folder, until `close`."""

    def __init__(self, threads: int | None) -> None:
        resources.configure(threads=threads)
        self._datasets: dict[str, Dataset] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="rareweak-")

    def close(self) -> None:
        self._scratch.cleanup()

    def add(self, paths: tuple[Path, ...]) -> str:
        """The id of a dataset. Nothing is stored, so its place will do for its content."""
        name = hashlib.sha256(repr(paths).encode()).hexdigest()
        if name not in self._datasets:
            with _in_file(paths[0]):
                found = identify({path.name: path for path in paths})
            self._datasets[name] = Dataset(*found, Path(self._scratch.name, name))
        return name

    def shape(self, name: str) -> list[int]:
        with _in_file(self._datasets[name].path):
            return self._datasets[name].contents().shape

    @_refusals()
    def job(self, kind: str, request: bytes, report: Report) -> Renderer:
        if kind not in KINDS:
            raise FailureError(f"kind must be one of {', '.join(KINDS)}.")
        job = resolve(parse(KINDS[kind].schema, request), self._open)
        plan, done = plan_of(job, seed_of(job)), itertools.count(1)
        report(0, plan.size)
        return _renderer(kind, plans.carry_out(plan, lambda: report(next(done), plan.size)))

    @_refusals()
    def call(self, operation: str, request: bytes) -> Renderer:
        schema, run = boundary.OPERATIONS[operation]
        return _renderer(operation, run(resolve(parse(schema, request), self._open)))

    def _open(self, name: str) -> Dataset:
        if name not in self._datasets:
            raise InputError("an id names a dataset on a service, and so needs --url.")
        return self._datasets[name]


def _renderer(kind: str, result: Any) -> Renderer:
    json = encode(result)
    return _refusals()(lambda wanted: exports.render(kind, json, wanted))


@contextlib.contextmanager
def _in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise FailureError(f"{path}: {error}") from None

"""Running a request here or on a service, and writing its result."""

import atexit
import contextlib
import functools
import gc
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import typer

from rareweak_service.cli.backend import Backend, CommandError, ProgressCallback
from rareweak_service.cli.best_sets import print_best_sets
from rareweak_service.cli.options import FileArgument
from rareweak_service.cli.outputs import Outputs
from rareweak_service.cli.summary import print_summary

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""So that none falls within the later imports, of polars for a file and of numba for a kernel."""


@dataclass(frozen=True)
class CommandRunner:
    """Runs one request. Its fields are the options that say where, and where the result goes."""

    threads: int | None
    url: str | None
    out: Path | None
    output_format: str | None
    plot: Path | None = None
    report: Path | None = None
    _dataset_ids: dict[tuple[Path, ...], str] = field(default_factory=dict, init=False)

    def run_job(self, kind: str, request: dict[str, Any]) -> None:
        """Run a job to its end. It is of this kind, unless the request names another."""
        request = {"kind": kind} | request
        with self._outputs(str(request["kind"])) as outputs:
            body = self._encode(request)
            with _progress_bar(kind) as progress:
                export = self._backend.run_job(str(request["kind"]), body, progress)
            outputs.write(export)
            has_more = request["kind"] in ("scan", "ising_locate") or "target_power" in request
            if has_more or b'"dataset"' in body:
                print_summary(result := orjson.loads(export("json")))
                if request["kind"] == "scan":
                    print_best_sets(result)

    def call(self, name: str, request: dict[str, Any]) -> None:
        """Run an operation that is not a job."""
        with self._outputs(name) as outputs:
            outputs.write(self._backend.call(name, self._encode(request)))

    def is_vector(self, file: FileArgument) -> bool:
        """Whether the file holds a single row or column."""
        with _exit_on_error():
            shape = self._backend.shape(self._dataset_id(file))
        return math.prod(shape) == max(shape)

    @contextlib.contextmanager
    def _outputs(self, name: str) -> Iterator[Outputs]:
        """Check the outputs before the work, so that a typo cannot waste it."""
        outputs = Outputs(self.out, self.output_format, self.plot, self.report)
        with _exit_on_error(), contextlib.closing(self._backend):
            outputs.require_offered_by(name)
            yield outputs

    @functools.cached_property
    def _backend(self) -> Backend:
        if self.url:
            from rareweak_service.cli.remote import RemoteBackend

            return RemoteBackend(self.url)
        with without_garbage_collection():
            from rareweak_service.cli.local import LocalBackend

        atexit.register(gc.freeze)  # the collection at exit would be wasted too
        return LocalBackend(self.threads)

    def _dataset_id(self, file: FileArgument) -> str:
        if file.paths not in self._dataset_ids:
            self._dataset_ids[file.paths] = self._backend.add_dataset(file.paths)
        return self._dataset_ids[file.paths]

    def _encode(self, request: dict[str, Any]) -> bytes:
        """The request as JSON, in which each file has become a reference to a dataset."""
        return json.dumps(
            request, default=lambda file: {"dataset": self._dataset_id(file), **file.details}
        ).encode()


@contextlib.contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For importing the library, whose many objects are not garbage and are slow to search."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


@contextlib.contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as after `| head`; Typer ends quietly
        raise
    except (CommandError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


@contextlib.contextmanager
def _progress_bar(title: str) -> Iterator[ProgressCallback]:
    """A bar on standard error. Rich is imported to draw it only for work of several parts."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def bar() -> Any:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            shown = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
            return functools.partial(stack.enter_context(shown).update, shown.add_task(title))

        yield lambda done, total: total > 1 and bar()(completed=done, total=total)

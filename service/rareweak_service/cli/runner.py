"""Running a request here or on a service, and writing its result."""

import atexit
import contextlib
import functools
import gc
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from rareweak_service.cli.backend import Backend, CommandError, Exporter, ProgressCallback
from rareweak_service.cli.options import FileArgument
from rareweak_service.cli.summary import print_summary

_FORMATS = ("json", "tsv", "csv", "png", "svg")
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
    _dataset_ids: dict[tuple[Path, ...], str] = field(default_factory=dict, init=False)

    def run_job(self, kind: str, request: dict[str, Any]) -> None:
        """Run a job to its end. It is of this kind, unless the request names another."""
        output_format, request = self._check_outputs(), {"kind": kind} | request
        with _exit_on_error(), contextlib.closing(self._backend):
            body = self._encode(request)
            with _progress_bar(kind) as progress:
                export = self._backend.run_job(str(request["kind"]), body, progress)
            self._write(export, output_format)
            if b'"dataset"' in body or request["kind"] in ("scan", "ising_locate"):
                print_summary(json.loads(export("json")))

    def call(self, name: str, request: dict[str, Any]) -> None:
        """Run an operation that is not a job."""
        output_format = self._check_outputs()
        with _exit_on_error(), contextlib.closing(self._backend):
            self._write(self._backend.call(name, self._encode(request)), output_format)

    def is_vector(self, file: FileArgument) -> bool:
        """Whether the file holds a single row or column."""
        with _exit_on_error():
            shape = self._backend.shape(self._dataset_id(file))
        return math.prod(shape) == max(shape)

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

    def _check_outputs(self) -> str:
        """Give the output format. This comes before the work, so that a typo cannot waste it."""
        suffix = self.out.suffix[1:].lower() if self.out else ""
        output_format = self.output_format or (suffix if suffix in _FORMATS else "tsv")
        if output_format not in _FORMATS:
            raise typer.BadParameter(f"choose from {', '.join(_FORMATS)}", param_hint="--format")
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg"):
            raise typer.BadParameter("it must end in .png or .svg", param_hint="--plot")
        for name, path in (("--out", self.out), ("--plot", self.plot)):
            if path and not path.parent.is_dir():
                raise typer.BadParameter(f"there is no folder {path.parent}", param_hint=name)
        return output_format

    def _write(self, export: Exporter, output_format: str) -> None:
        content = export(output_format) + (b"\n" if output_format == "json" else b"")
        if self.out:
            self.out.write_bytes(content)
        else:
            sys.stdout.buffer.write(content)
        if self.plot:
            self.plot.write_bytes(export(self.plot.suffix[1:].lower()))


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

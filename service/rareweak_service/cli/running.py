"""Running a request here or on a service, and writing its result."""

import atexit
import contextlib
import functools
import gc
import json
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import typer

from rareweak_service.cli.options import File

if TYPE_CHECKING:
    from rareweak_service.cli.local import Local
    from rareweak_service.cli.remote import Remote

Report: TypeAlias = Callable[[int, int], object]
"""Takes the parts that are done, and their total."""

Renderer: TypeAlias = Callable[[Any], bytes]
"""Gives a finished result in a format."""

_FORMATS = ("json", "tsv", "csv", "png", "svg")


class FailureError(Exception):
    """The message to end with."""


@dataclass(frozen=True)
class Run:
    """Where a command runs, and where its result goes."""

    threads: int | None
    url: str | None
    out: Path | None
    output_format: str | None
    plot: Path | None = None

    def job(self, kind: str, request: dict[str, Any]) -> None:
        """Run a job to its end. It is of this kind, unless the request says otherwise."""
        wanted, request = self._check_outputs(), {"kind": kind} | request
        with _explained(), contextlib.closing(self._place):
            body = self._encoded(request)
            with _progress_bar(kind) as report:
                render = self._place.job(str(request["kind"]), body, report)
            self._write(render, wanted)
            if b'"dataset"' in body:
                _tell_the_rest(json.loads(render("json")))

    def call(self, operation: str, request: dict[str, Any]) -> None:
        """Run an operation that is never long."""
        wanted = self._check_outputs()
        with _explained(), contextlib.closing(self._place):
            self._write(self._place.call(operation, self._encoded(request)), wanted)

    def is_vector(self, file: File) -> bool:
        with _explained():
            shape = self._place.shape(self._place.add(file.paths))
        return math.prod(shape) == max(shape)

    @functools.cached_property
    def _place(self) -> "Local | Remote":
        if self.url:
            from rareweak_service.cli.remote import Remote

            return Remote(self.url)
        # Searching the libraries' objects for garbage, now and at exit, would slow a small test.
        gc.disable()
        from rareweak_service.cli.local import Local

        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)
        return Local(self.threads)

    def _encoded(self, request: dict[str, Any]) -> bytes:
        def reference(file: File) -> dict[str, Any]:
            return {"dataset": self._place.add(file.paths), **file.details}

        return json.dumps(request, default=reference).encode()

    def _check_outputs(self) -> str:
        """Before the work, so that none is lost to a slip of the hand."""
        suffix = self.out.suffix[1:].lower() if self.out else ""
        wanted = self.output_format or (suffix if suffix in _FORMATS else "tsv")
        if wanted not in _FORMATS:
            raise typer.BadParameter(f"choose from {', '.join(_FORMATS)}", param_hint="--format")
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg"):
            raise typer.BadParameter("it must end in .png or .svg", param_hint="--plot")
        for name, path in (("--out", self.out), ("--plot", self.plot)):
            if path and not path.parent.is_dir():
                raise typer.BadParameter(f"there is no folder {path.parent}", param_hint=name)
        return wanted

    def _write(self, render: Renderer, wanted: str) -> None:
        content = render(wanted) + (b"\n" if wanted == "json" else b"")
        if self.out:
            self.out.write_bytes(content)
        else:
            sys.stdout.buffer.write(content)
        if self.plot:
            self.plot.write_bytes(render(self.plot.suffix[1:].lower()))


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (FailureError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None


@contextlib.contextmanager
def _progress_bar(title: str) -> Iterator[Report]:
    """Appears with the first report of work that has more than one part."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def bar() -> Any:
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            shown = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
            return functools.partial(stack.enter_context(shown).update, shown.add_task(title))

        yield lambda done, total: total > 1 and bar()(completed=done, total=total)


def _tell_the_rest(result: dict[str, Any]) -> None:
    """A table has no place for these."""
    for join in result.get("joins", []):
        line = "Joined {first} and {second} by {by}: {matched} matched".format(**join)
        if join["unmatched"]:
            line += "; {only_first} only in {first}, {only_second} only in {second}".format(**join)
            line += f", such as {join['unmatched'][0]!r}"
        typer.echo(f"{line}.", err=True)
    if "counted_allele" in result:
        typer.echo(f"The counted allele is {result['counted_allele']}.", err=True)
    for site in result.get("top_sites", [])[:3]:
        p_values = "p = {p_value:.2g}, adjusted {adjusted_p_value:.2g}".format(**site)
        typer.echo(f"Leading site {site['site']!r}: {p_values}.", err=True)
    if dropped := result.get("dropped_sites"):
        typer.echo(f"{len(dropped)} sites were dropped; JSON lists them.", err=True)
    if "top_sites" in result and "note" in result:
        typer.echo(result["note"], err=True)

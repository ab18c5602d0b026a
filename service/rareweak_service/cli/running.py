"""Running a request here or on a service, and writing its result."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import typer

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
        """Run a job of this kind to its end."""
        wanted = self._check_outputs()
        with _explained():
            with _progress_bar(kind) as report:
                render = self._place().job({"kind": kind} | request, report)
            self._write(render, wanted)

    def _place(self) -> Any:
        if self.url:
            from rareweak_service.cli.remote import Remote

            return Remote(self.url)
        from rareweak_service.cli.local import Local

        return Local(self.threads)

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
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    task = bar.add_task(title)

    def report(done: int, total: int) -> None:
        if total > 1:
            bar.update(task, completed=done, total=total)
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()

"""Where a command's result goes, and in which formats."""

import contextlib
import os
import re
import sys
from pathlib import Path

import typer

from rareweak_service.cli.backend import CommandError, Exporter

_DATA_FORMATS = ("json", "tsv", "csv")
_FORMATS = (*_DATA_FORMATS, "png", "svg", "html")
_CONTROLS = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")
"""In UTF-8, but for tab and newline. In a name, they could be commands to a terminal."""


class Outputs:
    """The options --out, --format, --plot and --report, checked."""

    def __init__(
        self, out: Path | None, output_format: str | None, plot: Path | None, report: Path | None
    ) -> None:
        output_format = output_format or (_suffix(out) if _suffix(out) in _FORMATS else "tsv")
        if output_format not in _FORMATS:
            raise typer.BadParameter(f"choose from {', '.join(_FORMATS)}", param_hint="--format")
        if plot and _suffix(plot) not in ("png", "svg"):
            raise typer.BadParameter("it must end in .png or .svg", param_hint="--plot")
        if report and _suffix(report) not in ("html", "htm"):
            raise typer.BadParameter("it must end in .html", param_hint="--report")
        if report and out and report.resolve() == out.resolve():
            raise typer.BadParameter("it would overwrite --out", param_hint="--report")
        for name, path in (("--out", out), ("--plot", plot), ("--report", report)):
            if path and not path.parent.is_dir():
                raise typer.BadParameter(f"there is no folder {path.parent}", param_hint=name)
            if path and not os.access(path if path.exists() else path.parent, os.W_OK):
                raise typer.BadParameter(f"{path} cannot be written", param_hint=name)
        extras = [(plot, _suffix(plot)), (report, "html")]
        self._wanted = [(out, output_format), *(each for each in extras if each[0])]

    def require_offered_by(self, name: str) -> None:
        """Refuse a picture or a report that the operation called `name` does not have."""
        for output_format in (each for _, each in self._wanted if each not in _DATA_FORMATS):
            from rareweak import InputError
            from rareweak_service import exports

            try:
                with contextlib.suppress(KeyError):  # the backend says if there is no such name
                    exports.require(name, output_format)
            except InputError as error:
                raise CommandError(str(error)) from None

    def write(self, export: Exporter) -> None:
        """The result comes first, so that it is safe whatever becomes of the others."""
        closed_pipe = None
        for path, output_format in self._wanted:
            content = export(output_format) + (b"\n" if output_format == "json" else b"")
            if path:
                path.write_bytes(content)
                continue
            if sys.stdout.isatty() and output_format in _DATA_FORMATS:
                content = _CONTROLS.sub(b"?", content)
            try:
                sys.stdout.buffer.write(content)
                sys.stdout.buffer.flush()  # before the lines that follow it on standard error
            except BrokenPipeError as error:  # as after `| head`: the files are still wanted
                closed_pipe = error
        if closed_pipe:
            raise closed_pipe


def _suffix(path: Path | None) -> str:
    return path.suffix[1:].lower() if path else ""

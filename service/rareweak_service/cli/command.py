"""Making a Typer command from a list of options."""

import dataclasses
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from rareweak_service.cli.options import Option, build_request
from rareweak_service.cli.runner import CommandRunner, without_garbage_collection

CommandBody: TypeAlias = Callable[[dict[str, Any], CommandRunner], None]
"""Takes the request that the options make, chooses its operation, and runs it."""

_PANEL = "Running and output"
_NOT_A_FOLDER = {"dir_okay": False}

THREADS = Option(
    "threads", int, "The default is every CPU.", panel=_PANEL, checks={"min": 1, "max": 4096}
)
_RUNNING = (
    THREADS,
    Option(
        "url",
        str,
        "Run on this service, with the key in RAREWEAK_API_KEY if it needs one.",
        panel=_PANEL,
    ),
    Option("out", Path, "Write here, not to standard output.", panel=_PANEL, checks=_NOT_A_FOLDER),
    Option(
        "output_format",
        str,
        "json, tsv, csv, png, svg or html. The default follows --out.",
        "FORMAT",
        _PANEL,
        flags=("--format",),
    ),
)
_PLOT = Option(
    "plot", Path, "Also draw the result, as .png or .svg.", panel=_PANEL, checks=_NOT_A_FOLDER
)
_REPORT = Option(
    "report",
    Path,
    "Also write a report: one .html page that works offline.",
    panel=_PANEL,
    checks=_NOT_A_FOLDER,
)
_NO_REPORT = dataclasses.replace(_REPORT, checks={"hidden": True})
"""It is accepted, so that the runner can say which commands have a report."""
_REQUEST = inspect.Parameter(
    "request",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[
        str | None,
        typer.Argument(
            help="The request as the API takes it: a JSON file. Options add to it.",
            metavar="[REQUEST]",
            show_default=False,
        ),
    ],
)


def command(
    *options: Option, can_plot: bool = True, can_report: bool = True
) -> Callable[[CommandBody], Callable[..., None]]:
    """Give a command these options, a request file, and the options for running and output."""
    report = _REPORT if can_plot and can_report else _NO_REPORT
    running = (*_RUNNING, _PLOT, report) if can_plot else (*_RUNNING, report)

    def decorate(body: CommandBody) -> Callable[..., None]:
        def run(request: str | None, **values: Any) -> None:
            runner = CommandRunner(**{option.name: values[option.name] for option in running})
            with without_garbage_collection():  # an option that names a file imports the library
                built = build_request(request, options, values)
            body(built, runner)

        parameters = [_REQUEST, *(option.parameter() for option in (*options, *running))]
        run.__name__, run.__doc__, run.__annotations__ = body.__name__, body.__doc__, {}
        vars(run)["__signature__"] = inspect.Signature(parameters)  # where Typer finds the options
        return run

    return decorate

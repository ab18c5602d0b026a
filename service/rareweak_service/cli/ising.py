"""`rareweak locate` and `rareweak fit`."""

from typing import Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.model_options import (
    MODEL_OPTIONS,
    PANEL,
    names,
    whole_numbers,
    with_model,
)
from rareweak_service.cli.options import Option, file_option
from rareweak_service.cli.runner import CommandRunner

_SEARCH = "Where to look"


def _segments(text: str) -> dict[str, int]:
    bounds = whole_numbers(text)
    if len(bounds) > 2:
        raise typer.BadParameter("write the least and the most sites, as 5,200")
    return dict(zip(("max", "min"), reversed(bounds), strict=False))


_DATA = (
    file_option("x", "The spins: a table or an array."),
    Option("column", str, "The column of --x, if there are several.", of_files=("x",)),
    Option(
        "id_column",
        str,
        "The column of ids in the tables of sites.",
        of_files=("x", "coordinates", "positions", "covariates"),
    ),
    *MODEL_OPTIONS,
    file_option("covariates", "A row for each site, with unknown effects on the field.", PANEL),
    Option(
        "covariate_columns",
        str,
        "Of --covariates: all but the ids.",
        "LIST",
        PANEL,
        names,
        "columns",
        ("covariates",),
    ),
)


@command(
    *_DATA,
    file_option("sets", "Sets of sites: GMT, or a table.", _SEARCH),
    Option("set_column", str, "The members in --sets.", None, _SEARCH, None, "column", ("sets",)),
    Option("set_format", str, "Of --sets, if ambiguous.", None, _SEARCH, None, "format", ("sets",)),
    Option("segments", str, "Or runs of this many sites.", "MIN,MAX", _SEARCH, _segments),
    Option(
        "neighbourhoods",
        str,
        "Or all within these numbers of steps of a site.",
        "LIST",
        _SEARCH,
        whole_numbers,
        "neighbourhoods.radii",
        flags=("--neighbourhoods", "--radii"),
    ),
    Option("alternative", str, "greater, less or two_sided."),
    Option("draws", int, "The size of the simulated null: 9999."),
    options.LEVEL,
    options.SEED,
)
def locate(request: dict[str, Any], runner: CommandRunner) -> None:
    """Find the sets, segments or neighbourhoods that have more +1 than an Ising model allows.

    Give --x; a graph, such as --edges; and --theta, or --unknown theta,field.
    """
    runner.run_job("ising_locate", with_model(request))


@command(
    *_DATA,
    Option("transpose", bool, "Sites are the rows of --x.", of_files=("x",)),
    Option("haplotypes", bool, "Read a VCF as haplotypes.", of_files=("x",)),
    Option("penalty", float, "The precision of a normal prior on each coupling."),
    can_plot=False,
)
def fit(request: dict[str, Any], runner: CommandRunner) -> None:
    """Estimate the --unknown parameters of an Ising model, with their standard errors.

    Without a model, estimate all the couplings from the rows of --x, at most --neighbours a site.
    """
    model = request.get("model")
    if isinstance(model, dict) and model.keys() == {"neighbours"}:
        request |= request.pop("model")
    runner.run_job("ising_fit", with_model(request))

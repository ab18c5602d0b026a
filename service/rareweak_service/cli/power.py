"""`rareweak power`."""

from typing import Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.options import Option, file_option, list_option
from rareweak_service.cli.runner import CommandRunner

_COHORT = "A cohort"
_KINDS = {"family": "mixture_power", "model": "ising_power"}


@command(
    list_option("frequencies", "Of a gene's minor alleles, among controls.", _COHORT),
    file_option("x", "Or its real genotypes.", _COHORT, flags=("--x", "--genotypes")),
    Option("cases", int, "The number of cases.", panel=_COHORT),
    Option("controls", int, "The number of controls.", panel=_COHORT),
    Option("individuals", int, "In their place, for a quantitative trait.", panel=_COHORT),
    list_option("causal", "Numbers of causal sites.", _COHORT),
    list_option("odds_ratios", "Of each causal allele.", _COHORT),
    list_option("effects", "Or its effect, in standard deviations.", _COHORT),
    Option("protective", float, "The share with the opposite effect: 0.", panel=_COHORT),
    options.MODEL,
    list_option("signals", "Numbers of sites with signal."),
    list_option("sparsity_exponents", "In place of --signals."),
    list_option("strengths", "What the signal adds to the field."),
    list_option("strength_exponents", "In place of --strengths."),
    options.FAMILY,
    Option("n", int, "The number of a family's observations."),
    list_option("betas", "A family's sparsities."),
    list_option("rs", "A family's strengths."),
    Option("target_power", float, "Find the least signal, or cohort, with this power."),
    Option("statistic", str, "The test that --target-power is for."),
    Option("replicates", int, "Data sets for each cell: 1000."),
    options.LEVEL,
    options.CALIBRATION,
    options.SEED,
)
def power(request: dict[str, Any], runner: CommandRunner) -> None:
    """Find the power of each test, for a cohort, an Ising model or a family of mixtures.

    A LIST is 1,2,5 or first:last:count.
    """
    if not request.keys() & {*_KINDS, "frequencies", "x"}:
        raise typer.BadParameter("give --frequencies, --x, --model or --family")
    runner.run_job(next((_KINDS[key] for key in _KINDS if key in request), "cohort_power"), request)

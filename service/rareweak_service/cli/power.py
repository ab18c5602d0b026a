"""`rareweak power`."""

from typing import Any

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.options import Option, list_option
from rareweak_service.cli.runner import CommandRunner


@command(
    options.MODEL,
    list_option("signals", "Numbers of sites with signal."),
    list_option("sparsity_exponents", "In place of --signals."),
    list_option("strengths", "What the signal adds to the field."),
    list_option("strength_exponents", "In place of --strengths."),
    options.FAMILY,
    Option("n", int, "The number of a family's observations."),
    list_option("betas", "A family's sparsities."),
    list_option("rs", "A family's strengths."),
    Option("target_power", float, "Find the least signal with this power."),
    Option("statistic", str, "The test that --target-power is for."),
    Option("replicates", int, "Data sets for each cell: 1000."),
    options.LEVEL,
    options.CALIBRATION,
    options.SEED,
)
def power(request: dict[str, Any], runner: CommandRunner) -> None:
    """Find the power of each test, for an Ising model or a family of mixtures.

    A LIST is 1,2,5 or first:last:count.
    """
    runner.run_job("mixture_power" if "family" in request else "ising_power", request)

"""`rareweak boundary`."""

from typing import Any

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.options import Option
from rareweak_service.cli.runner import CommandRunner


@command(
    options.FAMILY,
    Option("r", float, "The family's strength.", target="family.r"),
    Option("beta", float, "A sparsity. Without a strength, find the least."),
    Option("n", float, "Also answer at this number of observations."),
    Option("points", int, "Give a curve over this many strengths."),
    Option("r_max", float, "Where the curve ends: 1."),
    options.MODEL,
    Option("signals", int, "The model's sites with signal."),
    Option("strength", float, "What the signal adds to their field."),
    can_report=False,
)
def boundary(request: dict[str, Any], runner: CommandRunner) -> None:
    """Say what can be detected: for a family, a tabulated function or an Ising model."""
    runner.call(_operation_name(request, is_plotted=bool(runner.plot)), request)


def _operation_name(request: dict[str, Any], is_plotted: bool) -> str:
    if "model" in request:
        return "boundary_ising"
    if is_plotted or request.keys() & {"points", "r_min", "r_max"}:
        return "boundary_curve"
    family = request.get("family")
    lacks_strength = isinstance(family, dict) and not family.keys() & {"r", "mu"}
    return "boundary_inverse" if "beta" in request and lacks_strength else "boundary"

"""`rareweak boundary`."""

from typing import Annotated, Any

from rareweak_service.cli import options
from rareweak_service.cli.options import json_object, option
from rareweak_service.cli.running import Run


def boundary(
    request: options.RequestFile = None,
    family: options.Family = None,
    r: Annotated[float | None, option("The family's strength.")] = None,
    beta: Annotated[float | None, option("A sparsity. Without a strength, find the least.")] = None,
    n: Annotated[float | None, option("Also answer at this number of observations.")] = None,
    points: Annotated[int | None, option("Give a curve over this many strengths.")] = None,
    r_max: Annotated[float | None, option("Where the curve ends: 1.")] = None,
    model: options.Model = None,
    signals: Annotated[int | None, option("The model's sites with signal.")] = None,
    strength: Annotated[float | None, option("What the signal adds to their field.")] = None,
    threads: options.Threads = None,
    url: options.Url = None,
    out: options.Out = None,
    output_format: options.OutputFormat = None,
    plot: options.Plot = None,
) -> None:
    """Say what can be detected: for a family, a tabulated function or an Ising model."""
    body = options.request_from(
        request,
        family=json_object(family, "--family"),
        beta=beta,
        n=n,
        points=points,
        r_max=r_max,
        model=json_object(model, "--model"),
        signals=signals,
        strength=strength,
    )
    if r is not None:
        body["family"] = body.get("family", {}) | {"r": r}
    Run(threads, url, out, output_format, plot).call(_operation(body, bool(plot)), body)


def _operation(body: dict[str, Any], is_drawn: bool) -> str:
    if "model" in body:
        return "boundary_ising"
    if is_drawn or body.keys() & {"points", "r_min", "r_max"}:
        return "boundary_curve"
    family = body.get("family")
    lacks_strength = isinstance(family, dict) and not family.keys() & {"r", "mu"}
    return "boundary_inverse" if "beta" in body and lacks_strength else "boundary"

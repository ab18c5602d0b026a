"""`rareweak power`."""

from typing import Annotated

from rareweak_service.cli import options
from rareweak_service.cli.options import json_object, numbers, option
from rareweak_service.cli.running import Run


def power(
    request: options.RequestFile = None,
    model: options.Model = None,
    signals: Annotated[str | None, option("Numbers of sites with signal.", "LIST")] = None,
    sparsity_exponents: Annotated[str | None, option("In place of --signals.", "LIST")] = None,
    strengths: Annotated[str | None, option("What the signal adds to the field.", "LIST")] = None,
    strength_exponents: Annotated[str | None, option("In place of --strengths.", "LIST")] = None,
    family: options.Family = None,
    n: Annotated[int | None, option("The number of a family's observations.")] = None,
    betas: Annotated[str | None, option("A family's sparsities.", "LIST")] = None,
    rs: Annotated[str | None, option("A family's strengths.", "LIST")] = None,
    target_power: Annotated[float | None, option("Find the least signal with this power.")] = None,
    statistic: Annotated[str | None, option("The test that --target-power is for.")] = None,
    replicates: Annotated[int | None, option("Data sets for each cell: 1000.")] = None,
    level: options.Level = None,
    calibration: options.Calibration = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    url: options.Url = None,
    out: options.Out = None,
    output_format: options.OutputFormat = None,
    plot: options.Plot = None,
) -> None:
    """Find the power of each test, for an Ising model or a family of mixtures.

    A LIST is 1,2,5 or first:last:count.
    """
    job = options.request_from(
        request,
        model=json_object(model, "--model"),
        signals=numbers(signals, "--signals"),
        sparsity_exponents=numbers(sparsity_exponents, "--sparsity-exponents"),
        strengths=numbers(strengths, "--strengths"),
        strength_exponents=numbers(strength_exponents, "--strength-exponents"),
        family=json_object(family, "--family"),
        n=n,
        betas=numbers(betas, "--betas"),
        rs=numbers(rs, "--rs"),
        target_power=target_power,
        statistic=statistic,
        replicates=replicates,
        level=level,
        calibration=calibration,
        seed=seed,
    )
    kind = "mixture_power" if "family" in job else "ising_power"
    Run(threads, url, out, output_format, plot).job(kind, job)

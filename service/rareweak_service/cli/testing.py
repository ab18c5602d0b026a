"""`rareweak test` and `rareweak scan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.options import File, json_object, option
from rareweak_service.cli.running import Run


def _file(description: str, panel: str, *names: str) -> Any:
    return option(description, "FILE", *names, rich_help_panel=panel)


_COHORT, _SCORES, _ISING, _MIXTURE = "A cohort", "Summary statistics", "Spins", "A mixture"

X = Annotated[
    Path | None, _file("PLINK, VCF, MAF, a table or an array.", _COHORT, "--x", "--genotypes")
]
Labels = Annotated[Path | None, _file("Cases and controls, with their ids.", _COHORT)]
LabelColumn = Annotated[
    str | None, option("Its column, if it has several.", rich_help_panel=_COHORT)
]
Case = Annotated[str | None, option("The label that marks a case.", rich_help_panel=_COHORT)]
Strata = Annotated[Path | None, _file("Groups to permute the labels within.", _COHORT)]
StrataColumn = Annotated[
    str | None, option("Its column, if it has several.", rich_help_panel=_COHORT)
]
Z = Annotated[Path | None, _file("z-scores, or the output of PLINK 2 or regenie.", _SCORES)]
Independent = Annotated[
    bool, option("They are independent.", None, "--independent", rich_help_panel=_SCORES)
]
Column = Annotated[str | None, option("The column of the data, if there are several.")]
Transpose = Annotated[bool, option("Sites are the rows of --x.", None, "--transpose")]
Statistics = Annotated[str | None, option("Which to report, with commas between.")]
Alternative = Annotated[str | None, option("greater, less or two_sided.")]
Draws = Annotated[int | None, option("The size of a simulated null: 9999.")]
SmallestP = Annotated[float | None, option("Where splitting stops: 1e-12.")]


def test(
    request: options.RequestFile = None,
    x: X = None,
    labels: Labels = None,
    label_column: LabelColumn = None,
    case: Case = None,
    strata: Strata = None,
    strata_column: StrataColumn = None,
    z: Z = None,
    correlation: Annotated[Path | None, _file("Their LD matrix.", _SCORES)] = None,
    null_scores: Annotated[Path | None, _file("Or rows drawn under the null.", _SCORES)] = None,
    independent: Independent = False,
    model: options.Model = None,
    q: Annotated[Path | None, _file("Couplings, in place of --model.", _ISING)] = None,
    field: Annotated[Path | None, _file("The model's field.", _ISING)] = None,
    reference: Annotated[Path | None, _file("Or rows without signal.", _ISING)] = None,
    haplotypes: Annotated[
        bool, option("Read VCFs as haplotypes.", None, "--haplotypes", rich_help_panel=_ISING)
    ] = False,
    family: options.Family = None,
    values: Annotated[Path | None, _file("Observations that are numbers.", _MIXTURE)] = None,
    rows: Annotated[Path | None, _file("Observations that are vectors.", _MIXTURE)] = None,
    neg_log10_p: Annotated[Path | None, _file("For the family p_values.", _MIXTURE)] = None,
    column: Column = None,
    transpose: Transpose = False,
    statistics: Statistics = None,
    alternative: Alternative = None,
    draws: Draws = None,
    level: options.Level = None,
    calibration: options.Calibration = None,
    smallest_p: SmallestP = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    url: options.Url = None,
    out: options.Out = None,
    output_format: options.OutputFormat = None,
) -> None:
    """Test one set of sites.

    A cohort: --x and --labels.
    Summary statistics: --z, with --correlation, --null-scores or --independent.
    Spins: --x, with --model, --q or --reference.
    A mixture: --family, with --values, --rows or --neg-log10-p.
    """
    job = options.request_from(
        request,
        x=File.of(x, column=column, transpose=transpose, haplotypes=haplotypes),
        labels=File.of(labels, column=label_column, case=case),
        strata=File.of(strata, column=strata_column),
        z=File.of(z, column=column),
        correlation=File.of(correlation),
        null_scores=File.of(null_scores),
        independent=independent or None,
        model={"kind": "dense", "q": File.of(q)} if q else json_object(model, "--model"),
        reference=File.of(reference, transpose=transpose, haplotypes=haplotypes),
        family=json_object(family, "--family"),
        values=File.of(values, column=column),
        rows=File.of(rows, transpose=transpose),
        neg_log10_p=File.of(neg_log10_p, column=column),
        statistics=statistics and statistics.split(","),
        alternative=alternative,
        draws=draws,
        level=level,
        calibration=calibration,
        smallest_p=smallest_p,
        seed=seed,
    )
    if field:
        job["model"] = job.get("model", {"kind": "independent"}) | {"field": File.of(field)}
    run = Run(threads, url, out, output_format)
    run.job(_kind_of(job, run), job)


def _kind_of(job: dict[str, Any], run: Run) -> str:
    for name, kind in (("labels", "cohort_test"), ("z", "sets_test"), ("family", "mixture_test")):
        if name in job:
            return kind
    if "x" not in job:
        raise typer.BadParameter("give the data: --x, --z, or --family with its observations")
    x = job["x"]
    if isinstance(x, File):
        is_one = "column" in x.details or ("haplotypes" not in x.details and run.is_vector(x))
    else:
        is_one = not (isinstance(x, list) and x and isinstance(x[0], list))
    return "ising_test" if is_one else "ising_batch"


def scan(
    request: options.RequestFile = None,
    x: X = None,
    labels: Labels = None,
    label_column: LabelColumn = None,
    case: Case = None,
    strata: Strata = None,
    strata_column: StrataColumn = None,
    z: Z = None,
    panel: Annotated[Path | None, _file("Genotypes that give their LD.", _SCORES)] = None,
    independent: Independent = False,
    sets: Annotated[Path | None, option("Gene sets: GMT, or two columns.", "FILE")] = None,
    regions: Annotated[Path | None, option("Or regions, as BED.", "FILE")] = None,
    window: Annotated[int | None, option("Or sliding windows of this many bases.")] = None,
    step: Annotated[int | None, option("From one window to the next: half of one.")] = None,
    column: Column = None,
    transpose: Transpose = False,
    statistics: Statistics = None,
    alternative: Alternative = None,
    draws: Draws = None,
    level: options.Level = None,
    smallest_p: SmallestP = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    url: options.Url = None,
    out: options.Out = None,
    output_format: options.OutputFormat = None,
    plot: options.Plot = None,
) -> None:
    """Test each of many sets, regions or windows, of a cohort or of summary statistics."""
    job = options.request_from(
        request,
        x=File.of(x, transpose=transpose),
        labels=File.of(labels, column=label_column, case=case),
        strata=File.of(strata, column=strata_column),
        z=File.of(z, column=column),
        panel=File.of(panel),
        independent=independent or None,
        sets=File.of(sets),
        regions=File.of(regions),
        windows=None if window is None and step is None else {"width": window, "step": step},
        statistics=statistics and statistics.split(","),
        alternative=alternative,
        draws=draws,
        level=level,
        smallest_p=smallest_p,
        seed=seed,
    )
    Run(threads, url, out, output_format, plot).job("scan", job)

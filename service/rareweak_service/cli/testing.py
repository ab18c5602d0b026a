"""`rareweak test` and `rareweak scan`."""

from pathlib import Path
from typing import Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.options import FileArgument, Option, file_option
from rareweak_service.cli.runner import CommandRunner

_COHORT, _SCORES, _ISING, _MIXTURE = "A cohort", "Summary statistics", "Spins", "A mixture"
_GENOTYPES = ("x", "panel", "reference")


def _column_of(name: str, *files: str, panel: str | None = None) -> Option:
    description = f"The column of --{', --'.join(files)}, if there are several.".replace("_", "-")
    return Option(name, str, description, panel=panel, target="column", of_files=files)


def _dense_model(path: Path) -> dict[str, Any]:
    return {"kind": "dense", "q": FileArgument.of(path)}


_OF_BOTH = (
    file_option(
        "x",
        "PLINK, PGEN, BGEN, VCF, MAF, a table or an array.",
        _COHORT,
        flags=("--x", "--genotypes"),
    ),
    Option("keep_filtered", bool, "Keep variants that fail FILTER.", of_files=_GENOTYPES),
    Option(
        "dosages",
        bool,
        "Read a VCF's DS, or any file's hard calls.",
        of_files=_GENOTYPES,
        flags=("--dosages/--hard-calls",),
    ),
    Option(
        "classes",
        str,
        "The classes of a MAF that count, with commas between: non_silent.",
        parse=lambda text: [name.strip() for name in text.split(",")],
        of_files=_GENOTYPES,
    ),
    file_option("labels", "Cases and controls, with their ids.", _COHORT),
    _column_of("label_column", "labels", panel=_COHORT),
    Option("case", str, "The label that marks a case.", panel=_COHORT, of_files=("labels",)),
    Option(
        "control",
        str,
        "The labels that mark controls, with commas between.",
        panel=_COHORT,
        of_files=("labels",),
    ),
    file_option("strata", "Groups to permute the labels within.", _COHORT),
    _column_of("strata_column", "strata", panel=_COHORT),
    file_option("z", "z-scores, or the output of PLINK 2 or regenie.", _SCORES),
    Option("independent", bool, "The scores are independent.", panel=_SCORES),
    Option(
        "id_column",
        str,
        "The column of ids in --labels, --strata, --z or --values.",
        of_files=("labels", "strata", "z", "values", "neg_log10_p"),
    ),
    *(
        Option(
            f"{name}_id_column",
            str,
            f"The column of ids in --{name}.",
            panel=_COHORT,
            target="id_column",
            of_files=(name,),
        )
        for name in ("x", "strata")
    ),
    Option("transpose", bool, "Sites are the rows of --x.", of_files=("x", "reference", "rows")),
    Option(
        "statistics", str, "Which to report, with commas between.", parse=lambda s: s.split(",")
    ),
    Option("alternative", str, "greater, less or two_sided."),
    Option("draws", int, "The size of a simulated null: 9999."),
    options.LEVEL,
    options.CALIBRATION,
    Option("smallest_p", float, "Where splitting stops: 1e-12."),
    options.SEED,
)


@command(
    *_OF_BOTH,
    _column_of("column", "x", "z", "values", "neg_log10_p"),
    file_option("correlation", "The LD matrix of the scores.", _SCORES),
    file_option("null_scores", "Or rows of scores drawn under the null.", _SCORES),
    options.MODEL,
    Option("q", Path, "Couplings, in place of --model.", "FILE", _ISING, _dense_model, "model"),
    file_option("field", "The model's field.", _ISING, target="model.field"),
    file_option("reference", "Rows without signal, in place of a model.", _ISING),
    Option(
        "haplotypes", bool, "Read VCFs as haplotypes.", panel=_ISING, of_files=("x", "reference")
    ),
    options.FAMILY,
    file_option("values", "Observations that are numbers.", _MIXTURE),
    file_option("rows", "Observations that are vectors.", _MIXTURE),
    file_option("neg_log10_p", "For the family p_values.", _MIXTURE),
    can_plot=False,
)
def test(request: dict[str, Any], runner: CommandRunner) -> None:
    """Test one set of sites.

    A cohort: --x and --labels.
    Summary statistics: --z, with --correlation, --null-scores or --independent.
    Spins: --x, with --model, --q or --reference.
    A mixture: --family, with --values, --rows or --neg-log10-p.
    """
    model = request.get("model")
    if isinstance(model, dict) and model.keys() == {"field"}:  # --field, without couplings
        model["kind"] = "independent"
    runner.run_job(_job_kind(request, runner), request)


def _job_kind(request: dict[str, Any], runner: CommandRunner) -> str:
    for name, kind in (("labels", "cohort_test"), ("z", "sets_test"), ("family", "mixture_test")):
        if name in request:
            return kind
    if "x" not in request:
        raise typer.BadParameter("give the data: --x, --z, or --family with its observations")
    x = request["x"]
    if isinstance(x, FileArgument):
        is_one = "column" in x.details or ("haplotypes" not in x.details and runner.is_vector(x))
    else:
        is_one = not (isinstance(x, list) and x and isinstance(x[0], list))
    return "ising_test" if is_one else "ising_batch"


@command(
    *_OF_BOTH,
    _column_of("column", "z"),
    file_option("panel", "Genotypes that give the LD of the scores.", _SCORES),
    file_option("sets", "Gene sets: GMT, a table, or a file of regenie, SAIGE or MAGMA."),
    file_option("regions", "Or regions: BED, GTF, GFF3, MAGMA's gene.loc, or a table."),
    Option("flank", int, "Bases to add at both ends of each region."),
    Option("counted_from", int, "0 or 1: the first base in --regions.", of_files=("regions",)),
    Option(
        "set_column",
        str,
        "The members in --sets, or the names in --regions.",
        target="column",
        of_files=("sets", "regions"),
    ),
    Option(
        "set_format",
        str,
        "The format of --sets or --regions, if it is ambiguous.",
        target="format",
        of_files=("sets", "regions"),
    ),
    Option("window", int, "Or sliding windows of this many bases.", target="windows.width"),
    Option("step", int, "From one window to the next: half of one.", target="windows.step"),
)
def scan(request: dict[str, Any], runner: CommandRunner) -> None:
    """Test each of many sets, regions or windows, of a cohort or of summary statistics."""
    runner.run_job("scan", request)

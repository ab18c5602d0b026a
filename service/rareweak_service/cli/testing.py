"""`rareweak test` and `rareweak scan`."""

import os
from pathlib import Path
from typing import Any

import typer

from rareweak_service.cli import options
from rareweak_service.cli.command import command
from rareweak_service.cli.model_options import MODEL_OPTIONS, names, with_model
from rareweak_service.cli.offsets import OffsetFiles, with_offsets
from rareweak_service.cli.options import FileArgument, Option, file_option, list_option
from rareweak_service.cli.runner import CommandRunner

_COHORT, _SCORES, _ISING, _MIXTURE = "A cohort", "Summary statistics", "Spins", "A mixture"
_SITES = "A cohort's sites"
_HEADERS = "The columns of --z, where their headers are not known ones"
_GENOTYPES = ("x", "panel", "reference")
_SCORE_COLUMNS = {
    "p": "p-values",
    "neg_log10_p": "-log10 p-values",
    "effect": "effects",
    "odds_ratio": "odds ratios",
    "se": "standard errors",
    "chromosome": "chromosomes",
    "position": "positions",
    "effect_allele": "effect alleles",
    "other_allele": "other alleles",
    "frequency": "allele frequencies",
    "n": "sample sizes",
}


def _column_of(name: str, *files: str, panel: str | None = None, in_scan: bool = False) -> Option:
    description = f"The column of --{', --'.join(files)}, if there are several.".replace("_", "-")
    description += " A scan takes a list." if in_scan else ""
    return Option(name, str, description, panel=panel, target="column", of_files=files)


def _masks(text: str) -> object:
    """A file, or else SAIGE's spelling."""
    from rareweak import InputError, data

    if "/" in text or os.path.isfile(text):  # noqa: PTH113 - Path fails on a long text
        return FileArgument.of(Path(text))
    try:
        return [{"id": k, "categories": v} for k, v in data.Masks.parse(text).categories.items()]
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


_OF_BOTH = (
    file_option(
        "x",
        "PLINK, PGEN, BGEN, VCF, MAF, a table or an array.",
        _COHORT,
        flags=("--x", "--genotypes"),
    ),
    Option("keep_filtered", bool, "Keep variants that fail FILTER.", of_files=(*_GENOTYPES, "z")),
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
        parse=names,
        of_files=_GENOTYPES,
    ),
    file_option("labels", "Cases and controls, with their ids.", _COHORT),
    _column_of("label_column", "labels", panel=_COHORT, in_scan=True),
    Option("case", str, "The label that marks a case.", panel=_COHORT, of_files=("labels",)),
    Option(
        "control",
        str,
        "The labels that mark controls, with commas between.",
        panel=_COHORT,
        of_files=("labels",),
    ),
    file_option("trait", "A quantitative trait, with ids.", _COHORT),
    _column_of("trait_column", "trait", panel=_COHORT, in_scan=True),
    file_option("covariates", "Covariates, with ids.", _COHORT),
    Option(
        "covariate_columns",
        str,
        "The columns of --covariates: all but the ids.",
        "LIST",
        _COHORT,
        names,
        "columns",
        ("covariates",),
    ),
    Option(
        "offset",
        str,
        "A column with ids, regenie's .loco or _pred.list, or a file for each trait with commas.",
        "FILE",
        _COHORT,
        OffsetFiles,
    ),
    _column_of("offset_column", "offset", panel=_COHORT),
    file_option("keep", "The individuals to use.", _COHORT),
    Option("keep_relatives", bool, "Keep every member of a family.", panel=_COHORT),
    Option(
        "adjust_for_sex",
        bool,
        "On X and Y, where --x gives sexes: on.",
        panel=_COHORT,
        flags=("--adjust-for-sex/--no-adjust-for-sex",),
    ),
    Option(
        "adjust_for_mutation_count",
        bool,
        "On for a MAF.",
        panel=_COHORT,
        flags=("--adjust-for-mutation-count/--no-adjust-for-mutation-count",),
    ),
    Option("condition_on", str, "Sites that become covariates.", "LIST", _SITES, names),
    file_option("extract", "The sites to use.", _SITES),
    file_option("annotations", "regenie's annotations, or SAIGE's group file.", _SITES),
    Option(
        "masks", str, "regenie's masks, or a list such as lof,missense;lof.", "FILE", _SITES, _masks
    ),
    list_option("max_frequency", "Cut-offs of the minor allele frequency.", _SITES),
    file_option("weights", "For each site, in place of Beta(1, 25).", _SITES),
    _column_of("weight_column", "weights", panel=_SITES),
    file_option("strata", "Groups to permute the labels within.", _COHORT),
    _column_of("strata_column", "strata", panel=_COHORT),
    file_option("z", "Summary statistics: p-values, z-scores, or effects and errors.", _SCORES),
    *(
        Option(f"{role}_column", str, f"The column of {what}.", panel=_HEADERS, of_files=("z",))
        for role, what in _SCORE_COLUMNS.items()
    ),
    *(
        Option(name, kind, description, panel=_SCORES, of_files=("z",))
        for name, kind, description in (
            ("test", str, "The rows of --z to read, by their TEST: ADD."),
            ("sample_size", int, "The study's individuals, if --z does not say."),
            ("case_count", int, "The cases among them."),
        )
    ),
    Option("independent", bool, "The scores are independent.", panel=_SCORES),
    Option(
        "id_column",
        str,
        "The column of ids in the tables of individuals, --z or --values.",
        of_files=(
            "labels",
            "trait",
            "covariates",
            "offset",
            "strata",
            "z",
            "values",
            "neg_log10_p",
        ),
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
        for name in ("x", "strata", "covariates")
    ),
    Option("transpose", bool, "Sites are the rows of --x.", of_files=("x", "reference", "rows")),
    Option("statistics", str, "Which to report, with commas between.", parse=names),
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
    *MODEL_OPTIONS,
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

    A cohort: --x, with --labels or --trait.
    Summary statistics: --z, with --correlation, --null-scores or --independent.
    Spins: --x, with --model, --q, a graph such as --edges, or --reference.
    A mixture: --family, with --values, --rows or --neg-log10-p.
    """
    kind = _job_kind(request, runner)
    runner.run_job(kind, with_model(request) if kind.startswith("ising") else with_offsets(request))


def _job_kind(request: dict[str, Any], runner: CommandRunner) -> str:
    if request.keys() & {"labels", "trait"}:
        return "cohort_test"
    for name, kind in (("z", "sets_test"), ("family", "mixture_test")):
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
    Option("positions", str, "z or panel: whose positions the regions follow.", panel=_SCORES),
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
    runner.run_job("scan", with_offsets(request))

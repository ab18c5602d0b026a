"""What the columns of summary statistics hold: the one table of their names."""

import re
from collections.abc import Container, Mapping
from typing import NamedTuple, TypedDict

from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io.layout import plain
from rareweak.io.tables import TextTable


class ScoreColumns(TypedDict, total=False):
    """The headers of a table of summary statistics, where they are not known ones."""

    p_column: str | None
    neg_log10_p_column: str | None
    effect_column: str | None
    odds_ratio_column: str | None
    se_column: str | None
    chromosome_column: str | None
    position_column: str | None
    effect_allele_column: str | None
    other_allele_column: str | None
    frequency_column: str | None
    n_column: str | None


NAMES = {
    "id": "rsid rs_id hm_rsid snp id markerid marker_id snpid snp_id markername marker variant_id "
    "variant rsids rs",
    "chromosome": "chrom chr chromosome chr_name hg19chrc",
    "position": "pos bp base_pair_location position ps chr_position",
    "effect_allele": "effect_allele ea tested_allele a1 allele1",
    "other_allele": "other_allele non_effect_allele noneffect_allele nea oa omitted a2 allele0 "
    "allele2 a0 ax",
    "ref": "ref",
    "alt": "alt",
    "test": "test",
    "z": "z zscore z_score z_stat zstat z_value zval",
    "p": "p_bolt_lmm p_bolt_lmm_inf p p_value pvalue pval p_val p_values pvals p_lrt p_score "
    "p_wald p_linreg unadj",
    "neg_log10_p": "log10p log10_p neg_log10_p neg_log_10_p_value neglog10p neglog10_pval "
    "mlog10p mlogp lp _log10p _log10(p)",
    "log10_p": "log(p)",
    "effect": "beta b effect effect_size log_odds logor log_or",
    "odds_ratio": "or odds_ratio hazard_ratio",
    "se": "se log(or)_se standard_error stderr std_err sebeta se_beta",
    "t": "t_stat stat z_or_f_stat t_or_f_stat",
    "frequency": "effect_allele_frequency eaf a1freq a1_freq af1 af_allele2 freq1 freq frq af "
    "af_alt alt_freq effect_allele_freq freq_effect freq_tested_allele freq_tested_allele_in_hrs "
    "maf minor_af",
    "case_frequency": "f_a frq_a fcas",
    "control_frequency": "f_u frq_u fcon",
    "allele_count": "a1_ct mac",
    "n": "n obs_ct nmiss n_total totalsamplesize sample_size samplesize n_complete_samples",
    "cases": "n_case n_cases ncase ncases n_cas ncas nca num_cases",
    "controls": "n_ctrl n_control n_controls ncontrol ncontrols n_con ncon nco num_controls",
}
"""For each role, its headers as `_spelled` gives them. Of several in one table, the first wins."""

_SOURCES_OF_Z = ("z", "p", "neg_log10_p", "log10_p", "ln_p")
_WITH_COUNT = re.compile(r"(frq_[au])_(\d{1,9})")  # the PGC's FRQ_A_19099 is of that many cases
_NEVER_Z = re.compile(
    r"chi_?sq.*|chi2|f_stat|info|genpos|var|weight|direction|[lu]95|q|q_?val(ue)?|fdr|p_?adj"
    r"|p_value_na|p_nospa|hetpval"
)


class Program(NamedTuple):
    """Whose output a table is."""

    name: str
    marks: str
    """The headers that show it."""
    names: Mapping[str, str] = {}
    """Headers to which it gives a meaning of its own."""
    corrects_tails: bool = False
    """Whether its p-values hold for rare alleles, by Firth's penalty or a saddlepoint."""


_PROGRAMS = (
    Program("regenie", "chrom genpos id", {"position": "genpos"}, corrects_tails=True),
    Program(
        "saige",
        "allele1 allele2 tstat",
        {"effect_allele": "allele2", "other_allele": "allele1", "unscaled_score": "tstat"},
        corrects_tails=True,
    ),
    Program("saige", "tstat vartstar", {"unscaled_score": "tstat"}),
    Program("bolt_lmm", "p_bolt_lmm_inf"),
    Program("fastgwa", "af1 p_nospa", {"unscaled_score": "t"}, corrects_tails=True),
    Program("fastgwa", "snp a1 a2 af1"),
    Program("plink2_glm", "chrom pos id obs_ct"),
    Program("plink2_glm", "chrom pos id test"),
    Program("plink_assoc", "chr snp bp nmiss"),
    Program("plink_assoc", "chr snp bp f_a f_u"),
    Program("plink_assoc", "chr snp bp c_a c_u"),
    Program("meta_analysis", "snp n p p(r)", {"n": "", "studies": "n"}),  # PLINK's
    Program("metal", "markername allele1 allele2 direction", {"n": f"{NAMES['n']} weight"}),
    Program("gwas_ssf", "base_pair_location effect_allele other_allele"),
    Program("ldsc", "snp a1 a2 z n"),
)
ANY_PROGRAM = Program("table", "")


def program_of(table: TextTable) -> Program:
    headers = set(map(_spelled, table.names))
    return next((each for each in _PROGRAMS if headers >= set(each.marks.split())), ANY_PROGRAM)


def find_roles(table: TextTable, named: Mapping[str, str]) -> dict[str, int]:
    """The column for each role that the table fills: the `named` one, or one with a known header.

    A source of z that the user names is the only source.
    """
    roles = {role: table.column(name) for role, name in named.items()}
    if "z" in roles:
        require_not_other_than_z(table, named["z"])
    headers, taken = [*map(_spelled, table.names)], set(roles.values())
    has_source = bool(roles.keys() & _SOURCES_OF_Z)
    for role, names in _names_in(table).items():
        if role in roles or (has_source and role in _SOURCES_OF_Z):
            continue
        places = (headers.index(name) for name in names.split() if name in headers)
        if (place := next((each for each in places if each not in taken), None)) is not None:
            roles[role] = table.column(str(table.title(place)))  # which refuses two of one name
    if "p" in roles and _has_natural_logs(table, roles["p"]):
        roles["ln_p"] = roles.pop("p")
    if not roles.keys() >= {"chromosome", "position"}:
        for role in named.keys() & {"chromosome", "position"}:
            raise InputError(f"a {role} needs both chromosome_column and position_column.")
        roles.pop("chromosome", None)
        roles.pop("position", None)
    return {role: column for role, column in roles.items() if _is_needed(role, roles)}


def _has_natural_logs(table: TextTable, column: int) -> bool:
    """SAIGE can write them in place of p-values, under the same header."""
    if program_of(table).name != "saige":
        return False
    values = table.texts(column).cast(float, strict=False)
    return (values < 0).any() and not (values > 0).any()


def count_in_header(table: TextTable, column: int) -> int | None:
    """The size of the group whose frequencies a column holds, if its header ends in that."""
    found = _WITH_COUNT.fullmatch(plain(str(table.title(column))))
    return int(found[2]) if found else None


def _is_needed(role: str, roles: Container[str]) -> bool:
    """A column that others make needless is not read."""
    has_effect = "effect" in roles or "odds_ratio" in roles
    has_log_p = any(each in roles for each in ("neg_log10_p", "log10_p", "ln_p"))
    is_needless = {
        "unscaled_score": True,
        "studies": True,
        "p": has_log_p,
        "z": has_effect and "se" in roles and (has_log_p or "p" in roles),
        "t": has_effect or "z" in roles,
        "allele_count": "frequency" in roles,
        "case_frequency": "frequency" in roles or "control_frequency" not in roles,
        "control_frequency": "frequency" in roles,
    }
    return not is_needless.get(role)


def gives_z(roles: Mapping[str, int]) -> bool:
    """Whether z-scores can be had from columns with these roles."""
    has_effect = "effect" in roles or "odds_ratio" in roles
    return bool(roles.keys() & _SOURCES_OF_Z) or (has_effect and "se" in roles)


def is_headed_z(header: str) -> bool:
    return _spelled(header) in NAMES["z"].split()


def require_not_other_than_z(table: TextTable, title: str) -> None:
    """Refuse a column whose header says that it holds something else."""
    header = _spelled(title)
    others = (names for role, names in _names_in(table).items() if role not in ("z", "t"))
    if _NEVER_Z.fullmatch(header) or any(header in names.split() for names in others):
        raise InputError(
            f"its column {quoted(title)} is no z-score. Unless `column` is given, z is derived "
            "from a column of p-values, or from an effect and its standard error."
        )


def _names_in(table: TextTable) -> dict[str, str]:
    return {**NAMES, **program_of(table).names}


def _spelled(header: str) -> str:
    """One spelling for P-value, p.value and P value."""
    spelled = re.sub(r"[-. ]", "_", plain(header))
    return found[1] if (found := _WITH_COUNT.fullmatch(spelled)) else spelled

"""One small study, as each program would write it, and a panel for it."""

import numpy as np
from scipy import stats

from rareweak import data, io, scans
from tests.readers.files import saved, vcf_text

Z = np.array([6.1, 0.4, -1.1, 0.7, -0.3, 1.2, -0.9, 0.2, 0.5])
IDS = [f"rs{k}" for k in range(1, 10)]
POSITIONS = [100, 200, 300, 1100, 1200, 1300, 2100, 2200, 2300]
GENES = data.Regions([(name, "1", 1000 * k + 1, 1000 * k + 500) for k, name in enumerate("ABC")])
GENES_BED = "".join(f"1\t{start - 1}\t{end}\t{name}\n" for name, _, start, end in GENES.spans)

_CALLS = np.random.default_rng(5).binomial(2, 0.3, (9, 80))
CALLS = np.where(np.random.default_rng(6).random((9, 80)) < 0.6, _CALLS[0], _CALLS)
"""[site, person]: copies of G, whose other allele is A."""

FORMATS = {
    "gwas_ssf": (
        "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\tstandard_error\t"
        "effect_allele_frequency\tp_value\tvariant_id\trsid\tn",
        "1\t{at}\tG\tA\t{beta}\t0.02\t0.3\t{p}\t1_{at}_A_G\t{id}\t50000",
    ),
    "plink_assoc": (
        " CHR   SNP     BP   A1    F_A    F_U   A2   CHISQ      P     OR ",
        "   1  {id}   {at}    G   0.31    0.3    A  {chi}   {p}   {odds} ",
    ),
    "plink2_glm": (
        "#CHROM\tPOS\tID\tREF\tALT\tA1\tFIRTH?\tTEST\tOBS_CT\tOR\tLOG(OR)_SE\tZ_STAT\tP\tERRCODE",
        "1\t{at}\t{id}\tG\tA\tG\tN\tADD\t50000\t{odds}\t0.02\t{z}\t{p}\t.",
    ),
    "regenie": (
        "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ N TEST BETA SE CHISQ LOG10P EXTRA",
        "1 {at} {id} A G 0.3 50000 ADD {beta} 0.03 {chi} {log} NA",
    ),
    "saige": (
        "CHR\tPOS\tMarkerID\tAllele1\tAllele2\tAC_Allele2\tAF_Allele2\tMissingRate\tBETA\tSE\tTstat\t"
        "var\tp.value\tp.value.NA\tIs.SPA\tN_case\tN_ctrl",
        "chr1\t{at}\t{id}\tA\tG\t30000\t0.3\t0\t{beta}\t0.02\t{score}\t2500\t{p}\t1e-30\ttrue\t9000\t"
        "41000",
    ),
    "bolt_lmm": (
        "SNP\tCHR\tBP\tGENPOS\tALLELE1\tALLELE0\tA1FREQ\tF_MISS\tBETA\tSE\tP_BOLT_LMM_INF\tP_BOLT_LMM",
        "{id}\t1\t{at}\t0.01\tG\tA\t0.3\t0\t{beta}\t0.03\t0.5\t{p}",
    ),
    "fastgwa": (
        "CHR\tSNP\tPOS\tA1\tA2\tN\tAF1\tT\tSE_T\tP_noSPA\tBETA\tSE\tP\tCONVERGE",
        "1\t{id}\t{at}\tG\tA\t50000\t0.3\t{score}\t50\t1e-30\t{beta}\t0.02\t{p}\t1",
    ),
    "metal": (
        "MarkerName\tAllele1\tAllele2\tFreq1\tEffect\tStdErr\tlog(P)\tDirection\tHetPVal",
        "{id}\tg\ta\t0.3\t{beta}\t0.03\t-{log}\t+-?\t0.5",
    ),
    "ldsc": ("SNP\tA1\tA2\tZ\tN", "{id}\tG\tA\t{z}\t50000.000"),
    "gwas_vcf": (
        "##fileformat=VCFv4.2\n"
        + "".join(f"##FORMAT=<ID={k},Number=A,Type=Float>\n" for k in ("ES", "SE", "LP", "AF"))
        + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\theight",
        "1\t{at}\t{id}\tA\tG\t.\tPASS\t.\tES:SE:LP:AF\t{beta}:0.03:{log}:0.3",
    ),
}
"""Each has a header and a row. Where SE is 0.03, only the p-value gives the right z."""


def text(header, row, z=Z, positions=POSITIONS):
    lines = [header]
    for name, at, score in zip(IDS, positions, z, strict=False):
        p, beta = 2 * stats.norm.sf(abs(score)), 0.02 * score
        derived = {"chi": score**2, "log": -np.log10(p), "odds": np.exp(beta), "score": 50 * score}
        lines.append(row.format(id=name, at=at, z=score, p=p, beta=beta, **derived))
    return "\n".join([*lines, ""])


def plain(z=Z):
    return text("SNP\tZ", "{id}\t{z}", z)


def panel_text(variants=None, calls=CALLS):
    """A variant is its position, id, REF and ALT."""
    variants = variants or [(at, name, "A", "G") for at, name in zip(POSITIONS, IDS, strict=True)]
    spelled = np.array(["0/0", "0/1", "1/1"])[calls]
    records = [("1", *each, *row) for each, row in zip(variants, spelled, strict=False)]
    return vcf_text([f"p{k}" for k in range(calls.shape[1])], records)


def scores(folder, content, **options):
    """Each content gets a name of its own, since what is read from a name is cached."""
    return io.read_scores(saved(folder, content, f"z{hash(content)}.txt"), **options)


def scan(folder, content, panel=None, sets=GENES, **options):
    """Splitting is off, since these tests compare whole results."""
    panel = panel or panel_text()
    genotypes = io.read_genotypes(saved(folder, panel, f"panel{hash(panel)}.vcf"))
    z = scores(folder, content) if isinstance(content, str) else content
    return scans.of_scores(z, sets, panel=genotypes, **{"seed": 1, "smallest_p": 1} | options)


def p_values(result):
    return [row.combined.p_value for row in result.sets]


def left_out(result):
    return {each.reason: each.count for each in result.inputs[0].left_out}

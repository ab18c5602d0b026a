"""Rejection rates of null scores on real haplotypes. It needs ../shared/data and plink2."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import print_header, print_row
from rareweak import data, io
from tests.summaries import lct

_LEVELS = (0.05, 1e-3, 1e-4)
_TRAITS = 300


def report(title: str, rows: list) -> None:
    p = np.array([row.combined.p_value for row in rows])
    print_row(title, len(p), *(f"{np.mean(p <= level) / level:.2f}" for level in _LEVELS))


def rare_disease(rng: np.random.Generator) -> None:
    """PLINK leaves out the sites of under 100 alleles, whose fits are slow. So would the scan."""
    x = lct.calls()
    with tempfile.TemporaryDirectory() as folder:
        bed, labels = (
            lct.write(Path(folder, "study.bed"), x),
            lct.null_labels(rng, len(x), 0.03, _TRAITS),
        )
        studies = lct.plink2_scores(bed, labels, "--mac", "100")
        panel = io.read_genotypes(lct.write(Path(folder, "panel.bed"), lct.calls(count=500)))
        report("PLINK 2, 75 cases in 2504; a panel of 500", lct.scanned(studies, panel))


def ancestries(rng: np.random.Generator) -> None:
    study = lct.calls("EUR")
    for title, ancestry in (("European", "EUR"), ("African", "AFR"), ("worldwide", None)):
        panel = data.Genotypes(lct.calls(ancestry, 503), None, lct.ids())
        studies = (lct.normal_scores(rng, study) for _ in range(_TRAITS))
        report(f"European study, {title} panel", lct.scanned(studies, panel))


def main() -> None:
    print_header("Rejections over nominal", "Sets", *(f"At {level:g}" for level in _LEVELS))
    rare_disease(np.random.default_rng(1))
    ancestries(np.random.default_rng(2))

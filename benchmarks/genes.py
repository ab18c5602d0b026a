"""Gene scans through the command, beside the released version, which takes no covariates.

A gene's cost is the CPU time of a scan less that of a scan of one gene, so it leaves out starting
Python, reading the tables and fitting the null models. Those are given apart.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.released import COMMIT, ROOT, environment, released
from benchmarks.timing import measure, print_header, print_row

GENERATOR = ROOT.parent / "shared" / "tools" / "make_benchmark_study.py"

_COMMAND = [sys.executable, "-c", "from rareweak_service.cli import app; app()", "scan"]
_TRAITS = 10


def write_study(folder: Path, people: int, genes: int) -> None:
    """Unlinked sites whose allele counts are log-uniform up to 0.3%, with 0.1% missing calls.

    The files are named as in the coalescent study, and every 50th gene from the eighth is causal.
    """
    rng, risk, sites, regions = np.random.default_rng(1), np.zeros(people), [], []
    with (folder / "cohort.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for gene in range(genes):
            size, start = int(rng.integers(30, 200)), 1 + 100_000 * gene
            for position in range(start, start + size):
                carriers = rng.choice(people, int((0.006 * people) ** rng.random() ** 2), False)
                codes = np.full(people, 3, dtype=np.uint8)
                codes[carriers], codes[rng.integers(people, size=people // 1000)] = 2, 1
                bed.write(
                    (codes[::4] | codes[1::4] << 2 | codes[2::4] << 4 | codes[3::4] << 6).data
                )
                risk[carriers] += (gene % 50 == 7) * (rng.random() < 0.3) * 120 / people**0.5
                sites.append((1, f"v{position}", 0, position, "T", "C"))
            regions.append((1, start - 1, start + size, f"G{gene:03d}"))
    ids = pl.Series([f"P{person}" for person in range(people)])
    covariates = rng.normal(size=(people, 10))
    trait = covariates.sum(axis=1) / 10 + risk + rng.normal(size=people)
    keys = pl.DataFrame({"FID": ids, "IID": ids})
    tables = {
        "cohort.bim": pl.DataFrame(sites, orient="row"),
        "cohort.fam": keys.with_columns(father=0, mother=0, sex=0, phenotype=-9),
        "genes.bed": pl.DataFrame(regions, orient="row"),
        "covar.tsv": keys.hstack(pl.DataFrame(covariates)),
        "pheno.tsv": keys.with_columns(qt=trait, bt=1 * (trait > np.quantile(trait, 0.95))),
    }
    for name, table in tables.items():
        has_header = name.endswith(".tsv")
        table.write_csv(folder / name, separator="\t", include_header=has_header, float_precision=5)


class Scans:
    """Times scans of the null genes or the causal genes of the study in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, lines = folder, (folder / "genes.bed").read_text().splitlines(keepends=True)
        causal = lines[7::50]
        self._genes = {"null": [each for each in lines if each not in causal], "causal": causal}
        for name, genes in (*self._genes.items(), ("one", [])):
            (folder / f"{name}.bed").write_text("".join([lines[0], *genes[name == "null" :]]))
        table = pl.read_csv(folder / "pheno.tsv", separator="\t")
        shuffled = (pl.col("qt").shuffle(k).alias(f"t{k}") for k in range(_TRAITS))
        table.with_columns(shuffled).write_csv(folder / "traits.tsv", separator="\t")

    def cost(self, genes: str, options: str, version: dict[str, str] | None = None):
        """Milliseconds for a gene, seconds before the first, and the peak in megabytes."""

        def best(regions: str):
            files = f"--x @cohort.bed --regions @{regions}.bed --seed 1 --threads 1 {options}"
            command = [*_COMMAND, *(part.replace("@", f"{self.folder}/") for part in files.split())]
            runs = [measure(command, version or environment()) for _ in range(3)]
            return min(runs, key=lambda run: run.cpu_seconds)

        whole, first = best(genes), best("one")
        count = len(self._genes[genes]) - (genes == "null")
        each = 1000 * (whole.cpu_seconds - first.cpu_seconds) / count
        return each, first.cpu_seconds, whole.peak_megabytes


PLAIN = "--labels @pheno.tsv --label-column bt"
_QUANTITATIVE = "--trait @pheno.tsv --trait-column qt"
KINDS = {
    "Labels, ten covariates": f"{PLAIN} --covariates @covar.tsv",
    "A quantitative trait, ten covariates": f"{_QUANTITATIVE} --covariates @covar.tsv",
    "Labels alone": PLAIN,
}


def against_released(title: str, scans: Scans, old: dict[str, str]) -> None:
    print_header(
        title,
        "A null gene, ms",
        "Ratio (aim 5x)",
        "A causal gene, ms",
        "Ratio (aim 20x)",
        "Start, s",
    )
    (null, start, _), (causal, *_) = (scans.cost(genes, PLAIN, old) for genes in ("null", "causal"))
    print_row(f"{COMMIT}, labels alone", f"{null:.1f}", "", f"{causal:.0f}", "", f"{start:.1f}")
    for name, options in KINDS.items():
        (ours, start, _), (far, *_) = (scans.cost(genes, options) for genes in ("null", "causal"))
        ratios = f"{null / ours:.1f}x", f"{far:.0f}", f"{causal / far:.1f}x"
        print_row(name, f"{ours:.1f}", *ratios, f"{start:.1f}")
    print()


def several_at_once(scans: Scans) -> None:
    def traits(count: int) -> str:
        columns = ",".join(f"t{k}" for k in range(count))
        return f"--trait @traits.tsv --trait-column {columns} --covariates @covar.tsv"

    one = scans.cost("null", traits(1))[0]
    print_header("A null gene, ten covariates", "ms", "Over one trait and one mask", "Aim")
    for name, options, aim in (
        ("Ten traits", traits(_TRAITS), 4),
        ("Three masks", f"{traits(1)} --annotations @anno.txt --masks @masks.txt", 2),
    ):
        each = scans.cost("null", options)[0]
        print_row(name, f"{each:.1f}", f"{each / one:.1f}", aim)
    print()


def ten_times_the_people(small: Scans, large: Scans) -> None:
    print_header(
        "A null gene", "50,000 people, ms", "500,000, ms", "Ratio (aim 10)", "Start, s", "Peak, MB"
    )
    for name, options in KINDS.items():
        few, (many, start, peak) = small.cost("null", options)[0], large.cost("null", options)
        print_row(
            name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}", f"{start:.1f}", f"{peak:.0f}"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name, released() as old:
        folders = coalescent, small, large = [Path(name, part) for part in ("a", "b", "c")]
        for folder in folders:
            folder.mkdir()
        if GENERATOR.exists():
            subprocess.run([sys.executable, GENERATOR, coalescent], check=True)
            against_released("Coalescent genes", Scans(coalescent), old)
            several_at_once(Scans(coalescent))
        write_study(small, 50_000, 200)
        write_study(large, 500_000, 60)
        against_released("Unlinked sites", Scans(small), old)
        ten_times_the_people(Scans(small), Scans(large))

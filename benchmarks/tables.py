"""Reading a large association file and a small table, beside the released version."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

from benchmarks.released import COMMIT, environment, released
from benchmarks.timing import measure, print_header, print_row

ROWS, CHROMOSOMES, SITES_IN_GENE = 5_000_000, 20, 250

_COMMAND = [sys.executable, "-c", "from rareweak_service.cli import app; app()"]
_READ = """
import sys, time, pathlib, polars, scipy.special
path = pathlib.Path(sys.argv[1])
{}
start = time.process_time()
{}
print(time.process_time() - start)
"""
_READERS = (
    _READ.format("from rareweak import io", "io.read_scores(path)"),
    _READ.format(
        "from rareweak_service.readers.dataset import Dataset, identify",
        "Dataset(*identify({path.name: path}), path.parent, 2**60).vector(None, None)",
    ),
)
_TITLES = ("rareweak", COMMIT, "Ratio")


def write_glm(path: Path, rows: int) -> None:
    """Null results, in the columns of PLINK 2's --glm for a binary trait."""
    rng, count = np.random.default_rng(0), rows // CHROMOSOMES
    with path.open("wb") as file:
        for chromosome in range(1, CHROMOSOMES + 1):
            z, error = rng.normal(size=count), rng.uniform(0.02, 0.2, count)
            columns = {
                "#CHROM": chromosome,
                "POS": pl.Series(400 * np.arange(1, count + 1)),
                "ID": "rs" + pl.Series(np.arange(count) + chromosome * 10**9).cast(pl.String),
                "REF": pl.lit("A"),
                "ALT": pl.lit("G"),
                "A1": pl.lit("G"),
                "A1_FREQ": pl.Series(rng.uniform(0.01, 0.5, count)),
                "FIRTH?": pl.lit("N"),
                "TEST": pl.lit("ADD"),
                "OBS_CT": 482_130,
                "OR": pl.Series(np.exp(z * error)),
                "LOG(OR)_SE": pl.Series(error),
                "Z_STAT": pl.Series(z),
                "P": pl.Series(2 * special.ndtr(-np.abs(z))),
                "ERRCODE": pl.lit("."),
            }
            pl.select(**columns).write_csv(
                file, separator="\t", include_header=chromosome == 1, float_precision=6
            )


def write_genes(path: Path, rows: int) -> None:
    """Regions that hold every site once."""
    width = 400 * SITES_IN_GENE
    path.write_text(
        "".join(
            f"{chromosome}\t{start}\t{start + width}\tG{chromosome}_{start}\n"
            for chromosome in range(1, CHROMOSOMES + 1)
            for start in range(0, 400 * rows // CHROMOSOMES, width)
        )
    )


def compare(title: str, ours: float, theirs: float, digits: int) -> None:
    print_row(title, f"{ours:.{digits}f}", f"{theirs:.{digits}f}", f"{theirs / ours:.2f}x")


def small_tables(folder: Path, versions: list[dict[str, str]]) -> None:
    rng = np.random.default_rng(0)
    calls = (",".join(map(str, row)) for row in rng.binomial(2, 0.3, (200, 4)))
    (folder / "x.csv").write_text(
        "id,a,b,c,d\n" + "".join(f"p{k},{r}\n" for k, r in enumerate(calls))
    )
    (folder / "y.csv").write_text("id,ill\n" + "".join(f"p{k},{k % 2}\n" for k in range(200)))
    (folder / "z.csv").write_text("snp,z\na,1.5\nb,-0.3\nc,0.8\n")
    print_header("`rareweak test`, CPU seconds", *_TITLES)
    for title, options in (
        ("3 scores", ["--z", f"{folder}/z.csv", "--independent"]),
        ("200 people, 4 sites", ["--x", f"{folder}/x.csv", "--labels", f"{folder}/y.csv"]),
    ):
        command = [*_COMMAND, "test", *options, "--seed", "1"]
        rounds = [[measure(command, each).cpu_seconds for each in versions] for _ in range(8)]
        compare(title, *np.min(rounds, axis=0), 2)


def large_table(folder: Path, versions: list[dict[str, str]]) -> None:
    glm, genes = folder / "study.glm", folder / "genes.bed"
    command = [*_COMMAND, "scan", "--z", str(glm), "--regions", str(genes), "--independent"]
    for rows in (10_000, ROWS):  # the first compiles any kernels
        write_glm(glm, rows)
        write_genes(genes, rows)
        ours, theirs = (measure([*command, "--seed", "1"], each) for each in versions)
    reads = [
        [
            float(subprocess.check_output([sys.executable, "-c", reader, glm], env=version))
            for reader, version in zip(_READERS, versions, strict=True)
        ]
        for _ in range(2)
    ]
    print_header(f"{ROWS:,} rows of --glm, {glm.stat().st_size / 1e6:.0f} MB", *_TITLES)
    compare("Reading, CPU seconds (aim 3x)", *np.min(reads, axis=0), 1)
    compare("`rareweak scan`, CPU seconds", ours.cpu_seconds, theirs.cpu_seconds, 1)
    compare("Its peak memory, MB (aim 1000)", ours.peak_megabytes, theirs.peak_megabytes, 0)


def main() -> None:
    one_thread = {"POLARS_MAX_THREADS": "1"}
    with released() as baseline, tempfile.TemporaryDirectory() as folder:
        for table in (large_table, small_tables):
            table(Path(folder), [environment() | one_thread, baseline | one_thread])
            print()

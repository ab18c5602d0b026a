"""Scans of summary statistics through the command, beside the released version; and a genome."""

import itertools
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from bed_reader import to_bed
from scipy import special, stats

from benchmarks.released import environment, released
from benchmarks.timing import Usage, measure, print_header, print_row

_COMMAND = [sys.executable, "-c", "from rareweak_service.cli import app; app()", "scan"]
_PEOPLE, _STRETCH = 500, 20_000
_FOUNDERS, _SWITCHES, _MUTATIONS = 16, 0.004, 0.001
_GENOME, _GENES = 8_000_000, 20_000


def haplotype_panel(sites: int) -> np.ndarray:
    """[person, site] of common variants. Each haplotype is a mosaic of a few founders."""
    rng, count = np.random.default_rng(0), 2 * _PEOPLE
    carriers = rng.integers(2, _FOUNDERS // 2 + 1, sites)
    founders = rng.permuted(np.arange(_FOUNDERS)[:, None] < carriers, axis=0)
    founders = founders[:, np.maximum.accumulate((rng.random(sites) < 0.5) * np.arange(sites))]
    latest = np.maximum.accumulate((rng.random((count, sites)) < _SWITCHES) * np.arange(sites), 1)
    copied = np.take_along_axis(rng.integers(_FOUNDERS, size=(count, sites)), latest, axis=1)
    alleles = founders[copied, np.arange(sites)] ^ (rng.random((count, sites)) < _MUTATIONS)
    return alleles[::2].astype(np.int8) + alleles[1::2]


class Study:
    """A panel whose stretch of `calls` repeats up to `sites`, and null scores under its LD."""

    def __init__(self, folder: Path, calls: np.ndarray, sites: int) -> None:
        self._folder, self._sites, self._rng = folder, sites, np.random.default_rng(1)
        self._calls = calls
        self._factor = (stats.zscore(calls) / np.sqrt(len(calls))).astype(np.float32)
        bed = folder / "panel.bed"
        to_bed(bed, calls)
        content = bed.read_bytes()
        with bed.open("wb") as file:
            file.writelines([content[:3], *[content[3:]] * (sites // calls.shape[1])])
        index = pl.int_range(sites)
        self._variants = pl.select(
            CHROM=index * 20 // sites + 1, ID=pl.format("rs{}", index), cm=0, GENPOS=100 * index + 1
        ).with_columns(ALLELE1=pl.lit("G"), ALLELE0=pl.lit("A"))
        self._variants.write_csv(folder / "panel.bim", separator="\t", include_header=False)

    def null_scores(self, size: int) -> np.ndarray:
        """Each run of `size` sites has its own draw."""
        blocks = self._factor.reshape(_PEOPLE, -1, size).transpose(1, 0, 2)
        noise = self._rng.normal(size=(len(blocks), self._sites // self._calls.shape[1], _PEOPLE))
        return (noise.astype(np.float32) @ blocks).transpose(1, 0, 2).ravel().astype(np.float64)

    def with_signal(
        self, z: np.ndarray, starts: np.ndarray, sizes: np.ndarray, top: float
    ) -> np.ndarray:
        """The middle site of each set gets the score `top`, and those in LD follow it."""
        z = z.copy()
        for start, size in zip(starts, sizes, strict=True):
            own = self._factor[:, np.arange(start, start + size) % self._calls.shape[1]]
            z[start : start + size] += (top - z[start + size // 2]) * (own[:, size // 2] @ own)
        return z

    def write_scores(self, z: np.ndarray) -> None:
        """As regenie does."""
        columns = {
            "A1FREQ": np.resize(self._calls.mean(axis=0) / 2, len(z)),
            "N": np.full(len(z), 50_000),
            "BETA": 0.01 * z,
            "SE": np.full(len(z), 0.01),
            "CHISQ": z**2,
            "LOG10P": np.abs(special.log_ndtr(-np.abs(z)) + np.log(2)) / np.log(10),
        }
        table = self._variants.drop("cm").with_columns(pl.DataFrame(columns), TEST=pl.lit("ADD"))
        table.write_csv(self._folder / "z.regenie", separator=" ", float_precision=6)

    def scan(self, starts: np.ndarray, sizes: np.ndarray, version: Mapping[str, str]) -> Usage:
        """The answer is left in genes.tsv."""
        chromosomes = starts * 20 // self._sites + 1
        spans = zip(chromosomes, 100 * starts, 100 * (starts + sizes), itertools.count())
        (self._folder / "genes.bed").write_text(
            "".join("{}\t{}\t{}\tG{}\n".format(*s) for s in spans)
        )
        files = {"z": "z.regenie", "panel": "panel.bed", "regions": "genes.bed", "out": "genes.tsv"}
        options = [f"--{option}={self._folder / name}" for option, name in files.items()]
        return measure([*_COMMAND, *options, "--seed=1", "--threads=1"], version)

    def median_p(self) -> float:
        table = pl.read_csv(self._folder / "genes.tsv", separator="\t", null_values="NA")
        return table["combined_p_value"].median()


def set_costs(study: Study, versions: list[Mapping[str, str]]) -> None:
    """A set's cost is the CPU time of a scan, less that of a scan of one small set."""
    one = np.array([0]), np.array([20])
    study.write_scores(study.null_scores(100))
    setups = [min(study.scan(*one, each).cpu_seconds for _ in range(3)) for each in versions]
    print_header("A set, ms", "Sites", "Median p", "rareweak", "9420c7e", "Ratio", "Aim")
    for size, nulls, signals, aim in ((100, 3000, 40, 2), (500, 600, 8, 3), (2000, 80, 2, 3)):
        null = study.null_scores(size)
        for kind, count, least in (("Null", nulls, aim), ("Signal", signals, 5)):
            sets = size * np.arange(count), np.full(count, size)
            top = stats.norm.isf(1e-8 / size)
            study.write_scores(null if kind == "Null" else study.with_signal(null, *sets, top))
            ours, theirs = (
                1000 * (study.scan(*sets, version).cpu_seconds - setup) / count
                for version, setup in zip(versions, setups, strict=True)
            )
            cells = f"{ours:.4g}", f"{theirs:.4g}", f"{theirs / ours:.1f}x", f"{least}x"
            print_row(kind, size, f"{study.median_p():.1g}", *cells)


def large_scans(folder: Path, calls: np.ndarray) -> None:
    def report(title: str, used: Usage) -> None:
        print_row(title, f"{used.cpu_seconds:.0f}", f"{used.peak_megabytes:.0f}")

    print_header("The whole command", "CPU seconds", "Peak memory, MB")
    study = Study(folder, calls, 20 * _STRETCH)
    whole, null = (np.array([0]), np.array([_STRETCH])), study.null_scores(_STRETCH)
    for title, z in (("null", null), ("p near 1e-8", study.with_signal(null, *whole, 7))):
        study.write_scores(z)
        report(f"One set of 20,000 scores, {title}", study.scan(*whole, environment()))
    study, rng = Study(folder, calls, _GENOME), np.random.default_rng(2)
    starts = np.arange(_GENES) * (_GENOME // _GENES)
    sizes = rng.lognormal(np.log(90), 1.1, _GENES).astype(int).clip(1, _STRETCH - starts % _STRETCH)
    study.write_scores(
        study.with_signal(study.null_scores(_STRETCH), starts[::200], sizes[::200], 7)
    )
    title = f"8,000,000 rows; 20,000 genes of {sizes.mean():.0f} sites on average, 100 with signal"
    report(title, study.scan(starts, sizes, environment()))


def main() -> None:
    calls = haplotype_panel(_STRETCH)
    with tempfile.TemporaryDirectory() as folder, released() as old:
        study, versions = Study(Path(folder), calls, 320_000), [environment(), old]
        few = np.array([0, 2000]), np.array([20, 500])
        study.write_scores(study.with_signal(study.null_scores(100), *few, 6))
        for version in versions:  # which compiles the kernels
            study.scan(*few, version)
        set_costs(study, versions)
        print()
        large_scans(Path(folder), calls)

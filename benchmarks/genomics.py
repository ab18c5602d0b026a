"""Scans of summary statistics and cohort permutations, beside NumPy; and a scan's memory."""

import itertools
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bed_reader import create_bed
from scipy import special

from benchmarks.timing import best_times, measure, print_header, print_row, seconds
from rareweak import cohorts, scans
from tests.service.server import RAREWEAK

SETS, SIZE = 20_000, 100

_PANEL, _GENES = 500, 200
_PEER_SETS = 1000  # its time is scaled up to all the sets
_STAGES = (128, 128, 256, 512, 1024, 2048, 4096, 1807)


class Genome:
    """A panel in LD whose 200 genes repeat, and null scores under that LD for every set."""

    shape = _PANEL, SETS * SIZE

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        fresh = rng.random((2, _PANEL, _GENES * SIZE)) < 0.15
        latest = np.maximum.accumulate(fresh * np.arange(_GENES * SIZE), axis=2)
        alleles = np.take_along_axis(rng.random(fresh.shape) < 0.3, latest, axis=2)
        self.genes = np.asfortranarray(alleles.sum(axis=0), dtype=np.int8)
        scaled = (self.genes - self.genes.mean(axis=0)) / self.genes.std(axis=0) / np.sqrt(_PANEL)
        noise = rng.normal(size=(SETS // _GENES, _GENES, _PANEL))
        self.z = np.einsum("rgi,igs->rgs", noise, scaled.reshape(_PANEL, _GENES, SIZE)).ravel()
        self.sets = {str(k): np.arange(k * SIZE, (k + 1) * SIZE) for k in range(SETS)}

    def __getitem__(self, where: tuple[slice, np.ndarray]) -> np.ndarray:
        return self.genes[:, where[1] % (_GENES * SIZE)]

    def scan(self, z: np.ndarray) -> scans.ScanResult:
        return scans.of_scores(z, self.sets, panel=self, seed=1)


def peer_statistics(z: np.ndarray) -> np.ndarray:
    """hc, berk_jones, min_p and cauchy. It is spared ghc and combined."""
    u, ranks = np.sort(2 * special.ndtr(-np.abs(z))), np.arange(1, SIZE + 1)
    hc = ((ranks - SIZE * u) / np.sqrt(SIZE * u * (1 - u))).max(axis=1)
    low, share = u[:, : SIZE // 2], ranks[: SIZE // 2] / SIZE
    kl = share * np.log(share / low) + (1 - share) * np.log((1 - share) / (1 - low))
    cauchy = np.maximum(1 / np.tan(np.pi * u), 0).sum(axis=1)
    return np.column_stack([hc, (kl * (low < share)).max(axis=1), -u[:, 0], cauchy])


def peer_scan(genome: Genome) -> None:
    rng = np.random.default_rng(1)
    for columns in itertools.islice(genome.sets.values(), _PEER_SETS):
        values, vectors = np.linalg.eigh(np.corrcoef(genome[:, columns].T))
        factor, hits = (vectors * np.sqrt(values.clip(0))).T, 0
        observed = peer_statistics(genome.z[columns][np.newaxis])
        for count in _STAGES:
            hits += (peer_statistics(rng.standard_normal((count, SIZE)) @ factor) >= observed).sum(
                0
            )
            if hits.min() >= 32:
                break


def score_scan() -> None:
    genome = Genome()
    scans.of_scores(genome.z * 3, {"warm": np.arange(SIZE)}, panel=genome)
    ours, theirs = seconds(partial(genome.scan, genome.z)), seconds(partial(peer_scan, genome))
    theirs *= SETS / _PEER_SETS
    print_header("Null scan", "rareweak, s", "For a set, ms", "NumPy, s", "Ratio (aim 3x)")
    title = f"{SETS:,} sets of {SIZE} scores"
    print_row(
        title, f"{ours:.1f}", f"{1000 * ours / SETS:.2f}", f"{theirs:.0f}", f"{theirs / ours:.1f}x"
    )


def permutations() -> None:
    rng, labels = np.random.default_rng(0), np.arange(5000) % 2

    def peer(x: np.ndarray) -> None:
        called = ~np.isnan(x)
        columns = np.hstack([np.nan_to_num(x), called][: 1 + (not called.all())]).astype(np.float32)
        for _ in range(10):
            rng.permuted(np.tile(labels.astype(np.float32), (1000, 1)), axis=1) @ columns

    def products(x: np.ndarray) -> None:
        columns = np.ones((5000, 100 * (1 + np.isnan(x).any())), dtype=np.float32)
        for _ in range(10):
            permuted @ columns

    permuted = np.ones((1000, 5000), dtype=np.float32)
    print_header(
        "5000 x 100, 9999 permutations",
        "Whole test, ms",
        "NumPy's counts, ms",
        "Ratio (aim 5x)",
        "Its products alone",
    )
    for (kind, frequency), missing in itertools.product(
        [("Common", 0.3), ("Rare", 0.005)], (0, 0.05)
    ):
        x = rng.binomial(2, frequency, (5000, 100)).astype(np.float32)
        x[rng.random(x.shape) < missing] = np.nan
        works = [partial(cohorts.test, x, labels, seed=1), partial(peer, x), partial(products, x)]
        ours, theirs, least = best_times(works, 4)
        cells = (
            f"{1000 * ours:.0f}",
            f"{1000 * theirs:.0f}",
            f"{theirs / ours:.0f}x",
            f"{least / ours:.1f}x",
        )
        print_row(f"{kind}, {missing:.0%} missing", *cells)


def write_cohort(folder: Path, individuals: int, sites: int) -> list[str]:
    """A PLINK cohort with a site every 100 bases, and the options that name it."""
    rng, ids = np.random.default_rng(0), [f"p{k}" for k in range(individuals)]
    known = {"iid": ids, "chromosome": ["1"] * sites, "bp_position": 100 * np.arange(1, sites + 1)}
    pool = rng.binomial(2, np.geomspace(0.005, 0.4, 997)[:, None], (997, individuals)).astype(
        np.int8
    )
    with create_bed(folder / "cohort.bed", individuals, sites, known) as bed:
        for site in range(sites):
            bed.write(np.roll(pool[site * 61 % 997], site // 997))
    (folder / "labels.csv").write_text("".join(f"{name},{k % 2}\n" for k, name in enumerate(ids)))
    return ["--x", f"{folder}/cohort.bed", "--labels", f"{folder}/labels.csv"]


def scan_memory() -> None:
    print_header("`rareweak scan`, 10,000 individuals", ".bed, MB", "Seconds", "Peak memory, MB")
    for sites in (20_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            command = [RAREWEAK, "scan", *write_cohort(Path(folder), 10_000, sites)]
            command += ["--window", "10000", "--step", "10000", "--seed", "1", "--out", os.devnull]
            used = measure(command)
        print_row(f"{sites:,} sites", sites // 400, f"{used.seconds:.1f}", int(used.peak_megabytes))


def main() -> None:
    for table in (score_scan, permutations, scan_memory):
        table()
        print()

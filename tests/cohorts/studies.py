"""Simulated studies whose rare variants follow a covariate, for the tests and the benchmarks."""

import contextlib
import functools
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import optimize, special

from rareweak import InputError
from rareweak.calibration.options import Options
from rareweak.cohorts.analysis import CohortSpec, analyse
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.traits import FittedTrait
from tests.support import real_data, real_table

PEOPLE = 4000
SPEC = CohortSpec.of(None, "two_sided", "minor")


def fitted(values, covariates=None, **others):
    names = [] if covariates is None else [f"c{k}" for k in range(covariates.shape[1])]
    is_binary = np.asarray(values).dtype == bool
    return FittedTrait.of(
        np.asarray(values, float),
        is_binary=is_binary,
        covariates=covariates,
        covariate_names=names,
        **others,
    )


def analysed(calls, trait, seed, masks=None, **options):
    """`calls` are [site, individual]. Draws stop early, as in a scan."""
    return analyse(
        Carriers.of_calls(calls),
        trait,
        SPEC,
        Options(seed=seed, **options),
        name=lambda site, _: (site, None),
        masks=masks,
        top_sites=1,
        stop_early=True,
    ).run()


def labels(share):
    def draw(rng, mean, group):
        shift = optimize.brentq(lambda a: special.expit(a + mean).mean() - share, -30, 30)
        return rng.random(len(mean)) < special.expit(shift + mean)

    return draw


def _zeros(rng, mean, share):
    return (rng.random(len(mean)) > share) * rng.exponential(size=len(mean)) * (3 + mean / 2)


TRAITS = {
    "1% cases": labels(0.01),
    "5% cases": labels(0.05),
    "50% cases": labels(0.5),
    "Normal": lambda rng, mean, group: mean + rng.normal(size=len(mean)),
    "Lognormal": lambda rng, mean, group: mean + rng.lognormal(size=len(mean)),
    "70% zeros": lambda rng, mean, group: _zeros(rng, mean, 0.7),
    "Spread grows with the covariate": lambda rng, mean, group: rng.normal(mean, np.exp(mean / 2)),
    "More zeros in the carriers' group": lambda rng, mean, group: _zeros(
        rng, 0 * mean, np.where(group, 0.95, 0.5)
    ),
    "Counts, with a lower mean in that group": lambda rng, mean, group: rng.poisson(
        np.where(group, 0.1, 2)
    ).astype(float),
}
"""Each takes a generator, the covariates' part of the trait, and the carriers' usual group."""


@dataclass
class Simulated:
    """Most carriers are in a group of a fifth of the people, and have a high second covariate."""

    trait: str
    missing: float = 0.0
    """The share of calls that the people with the lowest 70% of the trait, or controls, lack."""
    has_covariates: bool = True

    def genes(self, rng, count, effect=0.0):
        """One fitted trait, and the calls of `count` genes. `effect` draws carriers to its top."""
        group, ancestry, age = rng.random(PEOPLE) < 0.2, *rng.normal(size=(2, PEOPLE))
        mean = (0.5 * group + 0.6 * ancestry + 0.3 * age) * self.has_covariates
        values = TRAITS[self.trait](rng, mean, group)
        is_high = values > np.quantile(values * 1.0, 0.7) if values.dtype != bool else values
        odds = np.exp(3 * group + 0.7 * ancestry + effect * is_high)
        lot = rng.choice(PEOPLE, 2**17, p=odds / odds.sum())
        covariates = np.column_stack([group, ancestry, age]) if self.has_covariates else None
        rates = np.where(is_high, 0.01, self.missing)
        genes = (self._gene(rng, lot, rates, bool(effect)) for _ in range(count))
        return fitted(values, covariates), genes

    def _gene(self, rng, lot, rates, is_large):
        """1 to 40 sites of 1 to 60 alleles. A third lie on some of the haplotypes of the last."""
        sites = 30 if is_large else int(np.exp(rng.uniform(0, np.log(41))))
        calls, people = np.zeros((sites, PEOPLE), dtype=np.int8), []
        for row in calls:
            alleles = int(np.exp(rng.random() ** 2 * np.log(61)))
            is_linked = len(people) and rng.random() < 1 / 3
            people = people[:alleles] if is_linked else lot[rng.integers(len(lot), size=alleles)]
            row[people] = 1
        if self.missing:
            calls[rng.random(calls.shape, np.float32) < rates] = 3
        return calls


@functools.cache
def thousand_genomes(max_frequency):
    """The LCT region as [site, individual], and each individual's population."""
    haplotypes = real_table("lct_haplotypes/LCT.hap.tsv.gz")[2]
    samples = pl.read_csv(real_data("lct_haplotypes/LCT.sample.tsv"), separator="\t")
    calls = np.ascontiguousarray((haplotypes[::2] + haplotypes[1::2]).T)
    frequencies = 0.5 - np.abs(calls.mean(axis=1) - 1) / 2
    calls = calls[(frequencies > 0) & (frequencies <= max_frequency)]
    return calls, np.unique(samples["population"].to_numpy()[::2], return_inverse=True)[1]


@dataclass
class Real:
    """Windows of real variants, and a trait whose mean differs among the 26 populations."""

    trait: str
    max_frequency: float

    def genes(self, rng, count, effect=0.0):
        calls, population = thousand_genomes(self.max_frequency)
        starts = rng.integers(len(calls) - 40, size=1 if effect else count).repeat(
            count if effect else 1
        )
        planted = effect * calls[starts[0] : starts[0] + 40].sum(axis=0)
        mean = (
            rng.normal(0, 0.6, 26)[population] + planted / max(np.std(planted), 1e-9) * effect / 8
        )
        values = TRAITS[self.trait](rng, mean, None)
        covariates = (population[:, np.newaxis] == np.arange(1, 26)).astype(float)
        return fitted(values, covariates), (calls[start : start + 40] for start in starts)


STUDIES = {
    **{name: Simulated(name) for name in TRAITS},
    "5% cases, no covariates": Simulated("5% cases", has_covariates=False),
    "5% cases, 1% against 30% missing": Simulated("5% cases", missing=0.3),
    "Lognormal, 1% against 30% missing": Simulated("Lognormal", missing=0.3),
    "1000 Genomes below 1%, 5% cases": Real("5% cases", 0.01),
    "1000 Genomes below 1%, lognormal": Real("Lognormal", 0.01),
    "1000 Genomes, all variants, 5% cases": Real("5% cases", 0.5),
}


def answers(study, seed, traits, genes, effect=0.0, **options):
    """The analysis of each gene that can be tested, with the null model refitted for each trait."""
    rng = np.random.default_rng(seed)
    for _ in range(traits):
        trait, calls = study.genes(rng, genes, effect)
        for gene in calls:
            with contextlib.suppress(InputError):  # its only carriers may have lost their calls
                yield analysed(gene, trait, int(rng.integers(2**31)), **options)

"""Studies and panels made from the 1000 Genomes haplotypes of the LCT region."""

import functools
import shutil
import subprocess

import numpy as np
import polars as pl
from bed_reader import to_bed

from rareweak import data, io, scans
from tests.support import real_data, real_table, require

SET_SIZE = 120


@functools.cache
def _everyone():
    haplotypes = real_table("lct_haplotypes/LCT.hap.tsv.gz")[2]
    people, sites = (
        pl.read_csv(real_data(f"lct_haplotypes/LCT.{name}.tsv"), separator="\t")
        for name in ("sample", "snps")
    )
    return haplotypes[::2] + haplotypes[1::2], people["super.population"][::2].to_numpy(), sites


def calls(ancestry=None, count=None):
    """[person, site]: of one of EUR, AFR, EAS, SAS and AMR, or of all; or `count` of those."""
    every, ancestries, _ = _everyone()
    found = every if ancestry is None else every[ancestries == ancestry]
    return found[np.random.default_rng(0).permutation(len(found))[:count]]


def ids():
    """Some sites of the data share an id, or have none."""
    return [f"v{k}" for k in range(len(_everyone()[2]))]


def write(path, x):
    people, positions = [f"p{k}" for k in range(len(x))], _everyone()[2]["pos"].to_list()
    alleles = {"allele_1": ["G"] * x.shape[1], "allele_2": ["A"] * x.shape[1]}
    places = {"chromosome": ["2"] * x.shape[1], "bp_position": positions}
    to_bed(path, x, {"fid": people, "iid": people, "sid": ids(), **places, **alleles})
    return path


def gene_sets(kept=slice(None)):
    """Of consecutive sites among those `kept`."""
    names = np.array(ids())[kept].tolist()
    return data.GeneSets({str(k): names[k : k + SET_SIZE] for k in range(0, len(names), SET_SIZE)})


def plink2_scores(bed, labels, *modifiers):
    """What --glm writes for each column of `labels`."""
    require(shutil.which("plink2"), "plink2")
    traits = pl.DataFrame(labels.astype(np.int8) + 1)
    people = pl.Series([f"p{k}" for k in range(len(labels))])
    table, out = bed.with_name("traits.tsv"), bed.with_name("glm")
    pl.DataFrame({"#FID": people, "IID": people}).hstack(traits).write_csv(table, separator="\t")
    command = ["plink2", "--bfile", bed.with_suffix(""), "--pheno", table, "--out", out]
    command += ["--threads", "1", "--glm", "allow-no-covars", *modifiers]
    subprocess.run(command, check=True, capture_output=True)
    return [io.read_scores(f"{out}.{name}.glm.logistic.hybrid") for name in traits.columns]


def null_labels(rng, people, share, traits):
    cases = np.arange(people) < round(share * people)
    return rng.permuted(np.tile(cases[:, np.newaxis], traits), axis=0)


def normal_scores(rng, x):
    """Of a normal trait, in a study of 100,000 who have the LD and the frequencies of `x`."""
    centred = x - x.mean(axis=0)
    with np.errstate(invalid="ignore"):
        z = rng.normal(size=len(x)) @ centred / np.linalg.norm(centred, axis=0)
    study = pl.DataFrame({"frequency": x.mean(axis=0) / 2})
    return data.SiteScores(z, ids(), study=study).with_sizes(100_000)


def scanned(studies, panel, kept=slice(None), **options):
    """The rows that could be tested."""
    found = (
        scans.of_scores(z, gene_sets(kept), panel=panel, seed=seed, **options)
        for seed, z in enumerate(studies)
    )
    return [row for result in found for row in result.sets if row.combined]

"""Writing small files, and opening them as the service does."""

import numpy as np
from bed_reader import to_bed

from rareweak.io import Dataset
from rareweak.io.registry import identify

_CALLS = {0: "0/0", 1: "0/1", 2: "1/1"}


def opened(*paths, limit=2**30):
    return Dataset(*identify({p.name: p for p in paths}), paths[0].with_suffix(".copy"), limit)


def saved(folder, content, name="table.txt", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return opened(path, **options)


def vcf_text(samples, records):
    head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    lines = [[*map(str, record[:5]), ".", ".", ".", "GT", *record[5:]] for record in records]
    meta = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    return meta + "".join("\t".join(line) + "\n" for line in [head, *lines])


def write_genotypes(folder, x):
    """As cohort.bed and cohort.vcf, which count opposite alleles. Site k is rsk, at 100 (k + 1)."""
    ids, sites = [f"p{k}" for k in range(len(x))], [f"rs{k}" for k in range(x.shape[1])]
    positions = 100 * np.arange(1, len(sites) + 1)
    alleles = {"allele_1": ["G"] * len(sites), "allele_2": ["A"] * len(sites)}
    places = {"chromosome": ["1"] * len(sites), "bp_position": positions}
    to_bed(folder / "cohort.bed", x.astype(float), {"iid": ids, "sid": sites, **places, **alleles})
    records = [
        ("chr1", at, site, "G", "A", *(_CALLS.get(2 - call, "./.") for call in calls))
        for at, site, calls in zip(positions, sites, x.T, strict=True)
    ]
    (folder / "cohort.vcf").write_text(vcf_text(ids, records))
    return [folder / f"cohort.{suffix}" for suffix in ("bed", "bim", "fam")]

"""Writing small files, and opening them as the service does."""

import numpy as np
from bed_reader import to_bed
from bgen import BgenWriter
from pgenlib import PgenWriter

from rareweak.io import Dataset
from rareweak.io.registry import identify

_CALLS = {0: "0/0", 1: "0/1", 2: "1/1"}


def opened(*paths, limit=2**30):
    return Dataset(*identify({p.name: p for p in paths}), paths[0].with_suffix(".copy"), limit)


def saved(folder, content, name="table.txt", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return opened(path, **options)


def vcf_text(samples, records, fields="GT", filters=None):
    """A record is CHROM, POS, ID, REF, ALT and the calls. `filters` gives FILTER by ID."""
    head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
    lines = [
        [*map(str, record[:5]), ".", (filters or {}).get(record[2], "."), ".", fields, *record[5:]]
        for record in records
    ]
    meta = '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    if "DS" in fields:
        meta += '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">\n'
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


def left_out(found):
    return {each.reason: each.count for each in found.origin.left_out if each.count}


def write_pgen(folder, dosages, name="study"):
    """People p0, p1, ... with alternate phenotypes 1 and 2; site k is rsk. NaN is missing."""
    people, sites = dosages.shape
    is_whole = np.array_equal(dosages, np.rint(dosages), equal_nan=True)
    paths = [folder / f"{name}.{suffix}" for suffix in ("pgen", "psam", "pvar")]
    with PgenWriter(bytes(paths[0]), people, sites, dosage_present=not is_whole) as writer:
        for column in np.nan_to_num(dosages, nan=-9).T:
            if is_whole:
                writer.append_biallelic(column.astype(np.int8))
            else:
                writer.append_dosages(column.copy())
    rows = (f"f\tp{k}\t{1 + k % 2}\t{1 + k % 2}\n" for k in range(people))
    paths[1].write_text("#FID\tIID\tSEX\tstatus\n" + "".join(rows))
    rows = (f"1\t{100 * (k + 1)}\trs{k}\tA\tG\n" for k in range(sites))
    paths[2].write_text("##source=test\n#CHROM\tPOS\tID\tREF\tALT\n" + "".join(rows))
    return paths


def write_bgen(folder, dosages, name="study", ids=None):
    """The same people and sites as `write_pgen`. `ids` are those inside the .bgen."""
    paths = [folder / f"{name}.{suffix}" for suffix in ("bgen", "sample")]
    with BgenWriter(paths[0], len(dosages), ids) as writer:
        for k, column in enumerate(dosages.T):
            shares = np.maximum(1 - np.abs(column[:, np.newaxis] - [0, 1, 2]), 0)
            writer.add_variant("", f"rs{k}", "01", 100 * (k + 1), ["A", "G"], shares, bit_depth=16)
    rows = (f"f p{k} 0 {1 + k % 2} {k % 2}\n" for k in range(len(dosages)))
    paths[1].write_text("ID_1 ID_2 missing sex status\n0 0 0 D B\n" + "".join(rows))
    return paths

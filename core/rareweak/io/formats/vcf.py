"""VCF and BCF. The calls are copied once to a file of a byte each, and read from there."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak import resources
from rareweak.arrays import Ints
from rareweak.data import (
    Genotypes,
)
from rareweak.data.variants import variant_ids
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, FileFormat, FileStart
from rareweak.lazy import pl

_MAGIC = (b"##fileformat=VCF", b"BCF\x02")

_MISSING = 3  # the two low bits hold the dosage
_FIRST_HAS_IT = 4
_UNPHASED = 8
_ABSENT = -2  # what htslib gives as the second allele of a haploid call
_SITES_AT_ONCE = 10_000
_SITE_COLUMNS = {"chromosome": str, "id": str, "position": int, "counted": str, "other": str}


class _CopiedCalls:
    def __init__(self, dataset: Dataset, individuals: int, sites: int, haplotypes: bool) -> None:
        self._dataset = dataset  # a temporary copy lasts only as long as this
        self._path = dataset.scratch / "calls"
        self._individuals, self._haplotypes = individuals, haplotypes
        self.shape = individuals * (1 + haplotypes), sites

    def __getitem__(self, where: tuple[slice, Ints]) -> NDArray[Any]:
        codes = np.empty((len(where[1]), self._individuals), dtype=np.int8)
        with self._path.open("rb", buffering=0) as file:  # a map would keep all that it had read
            for row, site in zip(codes, where[1].tolist(), strict=True):
                file.seek(site * self._individuals)
                file.readinto(row.data)
        calls = codes & _MISSING
        is_missing = calls == _MISSING
        if self._haplotypes:
            if (codes & _UNPHASED).any():
                raise InputError("some calls are unphased or haploid, so it has no haplotypes.")
            first = (codes & _FIRST_HAS_IT) // _FIRST_HAS_IT
            calls = np.stack([first, calls - first], axis=2).reshape(len(codes), -1)
            is_missing = is_missing.repeat(2, axis=1)
        return np.ma.MaskedArray(calls.T, is_missing.T)


def _recognise(start: FileStart) -> bool:
    is_vcf = start.content.startswith(_MAGIC)
    if not is_vcf and start.content.lstrip(b"\xef\xbb\xbf \r\n").startswith(_MAGIC):
        raise InputError("a VCF must start with ##fileformat, with no blank or byte-order mark.")
    return is_vcf


def _genotypes(dataset: Dataset, haplotypes: bool) -> Genotypes:
    """Copies of ALT; each ALT of a variant is a site."""
    from filelock import FileLock  # noqa: PLC0415 - slow to import

    scratch = dataset.scratch
    scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(scratch / "lock"):
        if not (scratch / "done").exists():
            _copy(dataset.path, scratch)
            (scratch / "done").touch()
    ids = pl.read_parquet(scratch / "individuals", glob=False).to_series()
    sites = pl.read_parquet(scratch / "sites", glob=False)
    calls = _CopiedCalls(dataset, len(ids), sites.height, haplotypes)
    if haplotypes:
        ids = pl.Series([f"{name}_{copy}" for name in ids for copy in (1, 2)])
    return Genotypes(calls, ids, variant_ids(sites), sites.drop("id"))


def _copy(path: Path, scratch: Path) -> None:
    import cyvcf2  # noqa: PLC0415 - slow to import

    cyvcf2.cyvcf2.set_htslib_log_level(0)  # its messages quote the data
    try:
        reader = cyvcf2.VCF(str(path.resolve()))
    except Exception:  # it raises nothing narrower
        raise InputError("its VCF header cannot be read. Is a sample listed twice?") from None
    frames, sites = [], []
    with contextlib.closing(reader), (scratch / "calls").open("wb") as calls:
        if not reader.samples:
            raise InputError("the VCF has no samples.")
        pl.DataFrame({"id": reader.samples}).write_parquet(scratch / "individuals")
        for site, codes in _sites(reader):
            calls.write(codes.data)
            sites.append(site)
            if len(sites) == _SITES_AT_ONCE:
                resources.checkpoint()
                frames.append(pl.DataFrame(sites, _SITE_COLUMNS, orient="row"))
                sites.clear()
    if not (frames or sites):
        raise InputError("the VCF has no variants.")
    pl.concat([*frames, pl.DataFrame(sites, _SITE_COLUMNS, orient="row")]).write_parquet(
        scratch / "sites"
    )


def _sites(reader: Any) -> Iterator[tuple[tuple[Any, ...], NDArray[np.int8]]]:
    for record in itertools.count(1):
        try:
            variant = next(reader, None)
            if variant is None:
                return
            alleles, alts = variant.genotype.array(), variant.ALT or ["."]
            place = variant.CHROM, variant.ID, variant.POS
        except Exception:  # it raises nothing narrower
            raise InputError(
                f"variant {record} of the VCF is blank, damaged, cut short, or has no GT."
            ) from None
        if alleles.shape[1] > 3 or alleles[:, :-1].max() > len(alts):
            raise InputError(
                f"variant {record} of the VCF has a polyploid call or an unknown allele."
            )
        first, is_phased = alleles[:, 0], alleles[:, -1] > 0
        second = alleles[:, 1] if alleles.shape[1] == 3 else np.full_like(first, _ABSENT)
        is_missing = (first < 0) | (second == -1)
        is_unphased = (second == _ABSENT) | ((first != second) & ~is_phased)
        for number, alt in enumerate(alts, 1):
            codes = (
                (first == number) * (1 + _FIRST_HAS_IT)
                + (second == number)
                + is_unphased * _UNPHASED
            )
            yield (*place, alt, variant.REF), np.where(is_missing, _MISSING, codes).astype(np.int8)


FORMAT = FileFormat(
    name="vcf",
    recognise=_recognise,
    matrix=lambda dataset, _selection: _genotypes(dataset, haplotypes=False),
    haplotypes=lambda dataset, _selection: _genotypes(dataset, haplotypes=True),
    counted_allele="ALT",
)

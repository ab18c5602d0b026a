"""VCF and BCF. The calls are copied once to a file of a byte each, and read from there."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from filelock import FileLock
from numpy.typing import NDArray

from rareweak import InputError, resources
from rareweak.arrays import Ints
from rareweak_service.readers.data import Labelled
from rareweak_service.readers.plink import variant_ids

MAGIC = (b"##fileformat=VCF", b"BCF\x02")

_MISSING = 3  # the two low bits hold the dosage
_FIRST_HAS_IT = 4
_UNPHASED = 8
_ABSENT = -2  # what htslib gives as the second allele of a haploid call
_SITES_AT_ONCE = 10_000
_SITE_COLUMNS = {"chromosome": str, "id": str, "position": int, "counted": str, "other": str}


class _Calls:
    def __init__(self, path: Path, individuals: int, sites: int, haplotypes: bool) -> None:
        self._path, self._individuals, self._haplotypes = path, individuals, haplotypes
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


def genotypes(path: Path, scratch: Path, haplotypes: bool) -> Labelled:
    """Copies of ALT; each ALT of a variant is a site. `scratch` keeps the copy for later calls."""
    scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(scratch / "lock"):
        if not (scratch / "done").exists():
            _copy(path, scratch)
            (scratch / "done").touch()
    ids = pl.read_parquet(scratch / "individuals", glob=False).to_series()
    sites = pl.read_parquet(scratch / "sites", glob=False)
    calls = _Calls(scratch / "calls", len(ids), sites.height, haplotypes)
    if haplotypes:
        ids = pl.Series([f"{name}_{copy}" for name in ids for copy in (1, 2)])
    return Labelled(calls, ids, variant_ids(sites), sites.drop("id"))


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

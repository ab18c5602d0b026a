"""What the genotype formats share: which variants are sites, and calls that stay on disk."""

from __future__ import annotations

import abc
import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak import resources
from rareweak.arrays import Ints, Singles
from rareweak.data import Genotypes, LeftOut
from rareweak.data.variants import variant_ids
from rareweak.io.dataset import Dataset, Selection
from rareweak.lazy import pl

NO_ALLELE = ("*", "<NON_REF>", "<*>", ".")
"""A deletion that starts at another record, a gVCF's stand-in for any allele, and none at all."""

DOSAGE_STEPS = 16384
"""In each copy of an allele, as in a PGEN file."""

SITE_COLUMNS = {"chromosome": str, "id": str, "position": int, "counted": str, "other": str}

_HARD_CALL_DISTANCE = 0.1  # PLINK's --hard-call-threshold
_SITES_AT_ONCE = 10_000
_MOST_BUFFERS = 1024  # in one system call


class CallFile(abc.ABC):
    """A `ColumnSource` over a file that has a record for each site."""

    def __init__(self, individuals: int, records: Ints) -> None:
        self.shape, self._records = (individuals, len(records)), records

    def __getitem__(self, where: tuple[slice, Ints]) -> NDArray[Any]:
        values = self._read(self._records[where[1]]).T
        return np.ma.MaskedArray(values, values < 0)

    @abc.abstractmethod
    def _read(self, records: Ints) -> NDArray[Any]:
        """[site, individual]: int8 calls or float32 dosages, which are negative where missing."""


class SiteList:
    """The alleles that a file lists, and those of them that are sites.

    `listed` has the `SITE_COLUMNS`. It may have `failed`, for the records that fail FILTER.
    """

    def __init__(self, listed: pl.DataFrame, selection: Selection) -> None:
        counted, other = pl.col("counted"), pl.col("other")
        # A .bim or a BGEN may have ALT in either place. Two dots are alleles that are not known.
        is_no_allele = (counted.is_in(NO_ALLELE) | other.is_in(NO_ALLELE)) & (counted != other)
        reasons = {
            "negative position": pl.col("position") < 0,
            "ALT is *, <NON_REF>, <*> or .": is_no_allele,
        }
        if "failed" in listed.columns and not selection.keep_filtered:
            reasons["failed FILTER"] = pl.col("failed")
        is_kept, self._left_out = np.ones(listed.height, dtype=np.bool_), []
        for reason, rule in reasons.items():
            applies = is_kept & listed.select(rule.fill_null(False)).to_series().to_numpy()
            self._left_out.append(LeftOut("sites", reason, int(applies.sum())))
            is_kept &= ~applies
        self.places: Ints = np.flatnonzero(is_kept)
        """Of the sites, among the rows of `listed`."""
        self._sites = listed.select(*SITE_COLUMNS).filter(is_kept)
        self._skipped = listed.select(*SITE_COLUMNS).filter(~is_kept).filter(~is_no_allele)

    def genotypes(
        self,
        dataset: Dataset,
        calls: CallFile,
        people: pl.DataFrame,
        columns: Mapping[str, str] | None = None,
    ) -> Genotypes:
        """`calls` has a column for each of the `places`."""
        ids, variants = variant_ids(self._sites), self._sites.drop("id")
        origin = dataset.origin(columns, self._left_out)
        position = pl.when(pl.col("position") >= 0).then("position")
        skipped = self._skipped.select("chromosome", position, id=variant_ids(self._skipped))
        return Genotypes(
            calls, people["id"], ids, variants, people, left_out_variants=skipped, origin=origin
        )


def frame_of(rows: Iterable[tuple[Any, ...]], columns: Mapping[str, Any]) -> pl.DataFrame:
    """In batches, since a frame holds a row in far less memory than a tuple does."""
    remaining, frames = iter(rows), [pl.DataFrame(schema=columns)]
    while batch := list(itertools.islice(remaining, _SITES_AT_ONCE)):
        resources.checkpoint()
        frames.append(pl.DataFrame(batch, columns, orient="row"))
    return pl.concat(frames)


def hard_calls(dosages: Singles) -> NDArray[np.int8]:
    """As PLINK makes them: a dosage that is not near a whole number is missing."""
    nearest = np.rint(dosages)
    return np.where(np.abs(dosages - nearest) <= _HARD_CALL_DISTANCE, nearest, -1).astype(np.int8)


def read_records(path: Path, start: int, records: Ints, into: NDArray[Any]) -> None:
    """Fill the rows of `into` from a file whose records have that length, and begin at `start`.

    Adjacent records are read together. A memory map would keep all that it had read.
    """
    width = into.shape[1] * into.itemsize
    step = max(min(_MOST_BUFFERS, 2**30 // width), 1)
    ends = [*((records[1:] != records[:-1] + 1).nonzero()[0] + 1).tolist(), len(records)]
    with path.open("rb", buffering=0) as file:
        for run, end in itertools.pairwise([0, *ends]):
            for first in range(run, end, step):
                rows = into[first : min(first + step, end)]
                buffers: Any = [rows] if rows.flags.c_contiguous else list(rows)
                offset = start + int(records[first]) * width
                if os.preadv(file.fileno(), buffers, offset) != rows.nbytes:
                    raise OSError(f"{path.name} was cut short while it was being read.")

"""BGEN, with its .sample file or its own ids. The probabilities stay on disk."""

from __future__ import annotations

import contextlib
import functools
import itertools
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Ints, Singles
from rareweak.data import Genotypes
from rareweak.errors import InputError
from rareweak.io import calls
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.io.formats import samples
from rareweak.io.handles import ReaderPool
from rareweak.lazy import pl

_COLUMNS = calls.SITE_COLUMNS | {"variant": int, "allele": int}


class _Bgen(calls.CallFile):
    def __init__(
        self, path: Path, individuals: int, listed: pl.DataFrame, places: Ints, is_hard: bool
    ) -> None:
        super().__init__(individuals, places)
        self._variants, self._alleles = (listed[name].to_numpy() for name in ("variant", "allele"))
        self._readers, self._is_hard = ReaderPool(functools.partial(_open, path)), is_hard
        self._lock = threading.Lock()  # the library holds the GIL, so a second reader gains nothing

    def _read(self, records: Ints) -> NDArray[Any]:
        dosages = np.empty((len(records), self.shape[0]), dtype=np.float32)
        with self._lock, _refusing_damage(), self._readers.borrow() as reader:
            for row, record in zip(dosages, records.tolist(), strict=True):
                row[:] = _dosages(reader[self._variants[record]], self._alleles[record])
        # Rounding also makes a certain call a whole number, whatever the file's precision.
        np.rint(np.clip(dosages, 0, 2) * calls.DOSAGE_STEPS, out=dosages)
        dosages /= calls.DOSAGE_STEPS
        dosages[np.isnan(dosages)] = -1
        return calls.hard_calls(dosages) if self._is_hard else dosages


def _dosages(variant: Any, allele: int) -> Singles:
    """The expected copies of an allele, with NaN for missing. A haploid call counts twice."""
    ploidy, count = variant.ploidy, len(variant.alleles)
    if ploidy.max() > 2:
        raise InputError(f"the variant at {variant.chrom}:{variant.pos} has a polyploid call.")
    if count == 2 and not variant.is_phased:
        found = variant.alt_dosage
    elif variant.is_phased:
        of_each = variant.probabilities[:, allele::count]
        found = np.where(
            ploidy == 2, of_each[:, :2].sum(axis=1), of_each[:, 0] if ploidy.any() else 0
        )
    else:
        probabilities = variant.probabilities
        found = probabilities[:, allele]
        if (ploidy == 2).any():
            pairs = [(low, high) for high in range(count) for low in range(high + 1)]
            copies = np.array([pair.count(allele) for pair in pairs], dtype=np.float32)
            found = np.where(ploidy == 2, probabilities[:, : len(pairs)] @ copies, found)
    scales: Singles = np.array([np.nan, 2, 1], dtype=np.float32)[ploidy]
    scales *= found
    return scales


@contextlib.contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, IndexError, RuntimeError, MemoryError):
        raise InputError("the BGEN file is damaged or cut short, or has been gzipped.") from None


def _open(path: Path) -> Any:
    from bgen import BgenReader  # noqa: PLC0415 - slow to import

    # The library would number the variants by any .bgi beside the file, even a stale one.
    with tempfile.TemporaryDirectory(prefix="rareweak-") as folder:
        link = Path(folder, "bgen")
        link.symlink_to(path)
        return BgenReader(link, delay_parsing=True)


def _genotypes(dataset: Dataset, selection: Selection) -> Genotypes:
    """Each allele but the first is a site."""
    path = dataset.path.resolve()
    with _refusing_damage(), _open(path) as reader:
        people = _people(dataset, reader)
        listed = calls.frame_of(_sites(reader, path.stat().st_size), _COLUMNS)
    sites = calls.SiteList(listed, selection)
    source = _Bgen(path, people.height, listed, sites.places, selection.dosages is False)
    return sites.genotypes(dataset, source, people)


def _sites(reader: Any, size: int) -> Iterator[tuple[Any, ...]]:
    for number, variant in enumerate(itertools.islice(reader, reader.header.nvariants)):
        if variant.next_variant_offset > size:
            raise InputError(f"the BGEN file is cut short in variant {number + 1}.")
        name = variant.varid if variant.rsid in ("", ".") else variant.rsid
        other, *counted = variant.alleles
        for allele, text in enumerate(counted or ["."], 1):
            yield variant.chrom, name or None, variant.pos, text, other, number, allele


def _people(dataset: Dataset, reader: Any) -> pl.DataFrame:
    header = reader.header
    if not header.nsamples:
        raise InputError("the BGEN file has no samples.")
    own = reader.samples if header.has_sample_ids else None
    if "sample" not in dataset.files:
        if own is None:
            raise InputError("the BGEN file holds no ids, so it needs its .sample file with it.")
        return pl.DataFrame({"id": own})
    people = samples.of_sample(dataset.files["sample"], dataset.limit)
    if people.height != header.nsamples:
        raise InputError(
            f"the .sample file has {people.height} individuals, but the .bgen {header.nsamples}."
        )
    ids = people["id"].to_list()
    if own is not None and own != ids and sorted(own) == sorted(ids):
        raise InputError("the .sample file has the ids of the .bgen, but in another order.")
    return people


def _recognise(start: FileStart) -> bool:
    """The specification lets older files have zeros in place of the magic number."""
    magic = start.content[16:20]
    is_binary = b"\0" in start.content[:16]
    return (magic == b"bgen" and is_binary) or (magic == bytes(4) and start.suffix == ".bgen")


FORMAT = FileFormat(
    name="bgen",
    recognise=_recognise,
    parts=("bgen", "sample"),
    optional=("sample",),
    tables=("sample",),
    matrix=_genotypes,
    phenotype=functools.partial(samples.phenotype, "sample"),
    counted_allele="the second allele, and any later one",
)

"""PLINK's .bed, .bim and .fam. The genotypes stay on disk."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Ints, Words
from rareweak.data import (
    Genotypes,
    Phenotype,
)
from rareweak.data.people import pedigree
from rareweak.errors import InputError
from rareweak.io import calls
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.formats import person_table
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_MAGIC = b"\x6c\x1b"
_BY_INDIVIDUAL, _BY_VARIANT = _MAGIC + b"\x00", _MAGIC + b"\x01"


class BedCalls(calls.CallFile):
    """The `values` of genotypes that were read from a .bed. Threads may share it."""

    def __init__(self, path: Path, shape: tuple[int, int], records: Ints) -> None:
        from bed_reader import open_bed  # noqa: PLC0415 - slow to import

        super().__init__(shape[0], records)
        self._path = path.resolve()
        self._file = open_bed(self._path, *shape, num_threads=1, skip_format_check=True)

    def packed(self, columns: Ints) -> Words:
        """[site, ceil(individuals / 32)]: the file's own two bits for each call, lowest first.

        0 is two copies of the counted allele, 1 is missing, 2 is one copy and 3 is none. The bits
        past the last individual are arbitrary.
        """
        records, individuals = self._records[columns], self.shape[0]
        words = np.empty((len(records), -(-individuals // 32)), dtype=np.uint64)
        rows = words.view(np.uint8)[:, : -(-individuals // 4)]
        calls.read_records(self._path, len(_BY_VARIANT), records, rows)
        return words

    def packed_bytes(self, columns: Ints) -> NDArray[np.uint8]:
        """The same bits as [site, ceil(individuals / 4)], which is quicker for short rows."""
        rows = np.empty((len(columns), -(-self.shape[0] // 4)), dtype=np.uint8)
        calls.read_records(self._path, len(_BY_VARIANT), self._records[columns], rows)
        return rows

    def _read(self, records: Ints) -> NDArray[Any]:
        found: NDArray[np.int8] = self._file.read(np.s_[:, records], dtype="int8", order="F")
        return found.T


def _genotypes(dataset: Dataset, selection: Selection) -> Genotypes:
    """Copies of the allele in the fifth column of the .bim, which PLINK calls A1."""
    files = dataset.files
    bim, fam = (_six_columns(files[part], part, dataset.limit) for part in ("bim", "fam"))
    shape = fam.cells.height, bim.cells.height
    with files["bed"].open("rb") as file:
        if file.read(3) != _BY_VARIANT:
            raise InputError(
                "the .bed file is not in PLINK's variant-major format. If it is an older .bed or a "
                "renamed .pgen, rewrite it with --make-bed."
            )
    size, expected = files["bed"].stat().st_size, 3 + (shape[0] + 3) // 4 * shape[1]
    if size != expected:
        raise InputError(
            f"the .bed file has {size} bytes, but the {shape[0]} individuals of the .fam and the "
            f"{shape[1]} variants of the .bim need {expected}. Are all three whole, and one set?"
        )
    columns = {"chromosome": 0, "id": 1, "counted": 4, "other": 5}
    listed = pl.DataFrame({name: bim.texts(column) for name, column in columns.items()})
    positions = bim.positions(3).set(bim.texts(3).str.starts_with("-"), -1)
    sites = calls.SiteList(listed.with_columns(position=positions), selection)
    people = pedigree(*(fam.texts(column) for column in range(5)))
    return sites.genotypes(dataset, BedCalls(files["bed"], shape, sites.places), people)


def _phenotype(dataset: Dataset, _selection: Selection) -> Phenotype:
    return person_table.of_fam(dataset, _six_columns(dataset.files["fam"], "fam", dataset.limit))


def _six_columns(path: Path, suffix: str, limit: int) -> TextTable:
    try:
        table = TextTable.of_words(path, limit)
        if table.cells.width != 6:
            raise InputError(f"its lines have {table.cells.width} columns, not 6.")
    except InputError as error:
        raise InputError(f"in the .{suffix} file, {error}") from None
    return table


FORMAT = FileFormat(
    name="plink",
    recognise=lambda start: start.content.startswith((_BY_INDIVIDUAL, _BY_VARIANT)),
    parts=("bed", "bim", "fam"),
    matrix=_genotypes,
    phenotype=_phenotype,
    counted_allele="A1, the fifth column of the .bim",
)

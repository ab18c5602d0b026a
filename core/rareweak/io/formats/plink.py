"""PLINK's .bed, .bim and .fam. The genotypes stay on disk."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Ints
from rareweak.data import (
    Genotypes,
    Phenotype,
)
from rareweak.data.people import pedigree
from rareweak.data.variants import variant_ids
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_MAGIC = b"\x6c\x1b"


class _Bed:
    def __init__(self, path: Path, shape: tuple[int, int]) -> None:
        from bed_reader import open_bed  # noqa: PLC0415 - slow to import

        self.shape, self._file = (
            shape,
            open_bed(path, *shape, num_threads=1, skip_format_check=True),
        )

    def __getitem__(self, where: tuple[slice, Ints]) -> NDArray[Any]:
        calls: NDArray[np.int8] = self._file.read(np.s_[:, where[1]], dtype="int8", order="F")
        return np.ma.MaskedArray(calls, calls < 0)


def _genotypes(dataset: Dataset, _selection: Selection) -> Genotypes:
    """Copies of the allele in the fifth column of the .bim, which PLINK calls A1."""
    files = dataset.files
    bim, fam = (_six_columns(files[part], part, dataset.limit) for part in ("bim", "fam"))
    shape = fam.cells.height, bim.cells.height
    with files["bed"].open("rb") as file:
        if file.read(3) != _MAGIC + b"\x01":
            raise InputError("the .bed file is not in PLINK's variant-major format.")
    size, expected = files["bed"].stat().st_size, 3 + (shape[0] + 3) // 4 * shape[1]
    if size != expected:
        raise InputError(
            f"the .bed file has {size} bytes, but the {shape[0]} individuals of the .fam and the "
            f"{shape[1]} variants of the .bim need {expected}. Are all three whole, and one set?"
        )
    columns = {"chromosome": 0, "id": 1, "counted": 4, "other": 5}
    sites = pl.DataFrame({name: bim.texts(column) for name, column in columns.items()})
    sites = sites.with_columns(position=bim.positions(3))
    people = pedigree(*(fam.texts(column) for column in range(5)))
    calls = _Bed(files["bed"], shape)
    return Genotypes(calls, people["id"], variant_ids(sites), sites.drop("id"), people)


def phenotype(path: Path, limit: int) -> Phenotype:
    """The last column of a .fam, as text."""
    fam = _six_columns(path, "fam", limit)
    return Phenotype(fam.values(5), fam.texts(1), zero_is_missing=True)


def _six_columns(path: Path, suffix: str, limit: int) -> TextTable:
    try:
        table = TextTable.read(path, limit, also=None)
        if table.cells.width != 6:
            raise InputError(f"its lines have {table.cells.width} columns, not 6.")
    except InputError as error:
        raise InputError(f"in the .{suffix} file, {error}") from None
    return table


FORMAT = FileFormat(
    name="plink",
    recognise=lambda start: start.content.startswith(_MAGIC),
    parts=("bed", "bim", "fam"),
    matrix=_genotypes,
    phenotype=lambda dataset, _selection: phenotype(dataset.files["fam"], dataset.limit),
    counted_allele="A1, the fifth column of the .bim",
)

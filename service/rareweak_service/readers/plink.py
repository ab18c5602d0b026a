"""PLINK's .bed, .bim and .fam. The genotypes stay on disk."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rareweak import InputError
from rareweak.arrays import Ints
from rareweak_service.readers.data import Labelled
from rareweak_service.readers.tables import Table

MAGIC = b"\x6c\x1b"
SUFFIXES = ("bed", "bim", "fam")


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


def genotypes(files: dict[str, Path], limit: int) -> Labelled:
    """Copies of the allele in the fifth column of the .bim, which PLINK calls A1."""
    bim, fam = _six_columns(files, "bim", limit), _six_columns(files, "fam", limit)
    shape = fam.cells.height, bim.cells.height
    with files["bed"].open("rb") as file:
        if file.read(3) != MAGIC + b"\x01":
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
    return Labelled(_Bed(files["bed"], shape), fam.texts(1), variant_ids(sites), sites.drop("id"))


def phenotypes(files: dict[str, Path], limit: int) -> Labelled:
    """The last column of the .fam, as text."""
    fam = _six_columns(files, "fam", limit)
    return Labelled(fam.values(5), columns=fam.texts(1), zero_is_missing=True)


def variant_ids(sites: pl.DataFrame) -> pl.Series:
    """A variant without an id is named by its place and its alleles."""
    made = pl.concat_str("chromosome", "position", "other", "counted", separator=":")
    is_named = pl.col("id").is_not_null() & (pl.col("id") != ".")
    return sites.select(pl.when(is_named).then("id").otherwise(made)).to_series()


def _six_columns(files: dict[str, Path], suffix: str, limit: int) -> Table:
    try:
        table = Table.read(files[suffix], limit, also=None)
        if table.cells.width != 6:
            raise InputError(f"its lines have {table.cells.width} columns, not 6.")
    except InputError as error:
        raise InputError(f"in the .{suffix} file, {error}") from None
    return table

"""A file, or PLINK's three, as whatever a request needs of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rareweak import InputError, cache
from rareweak_service.readers import arrays, plink, site_sets, studies, text, vcf
from rareweak_service.readers.data import Labelled, require_size
from rareweak_service.readers.tables import Table

Value = TypeVar("Value")

Format: TypeAlias = Literal[
    "table", "gmt", "regions", "npy", "npz", "matrix_market", "plink", "vcf"
]

ONLY_FILE = "file"

_SIGNATURES: dict[Format, bytes | tuple[bytes, ...]] = {
    "npy": b"\x93NUMPY",
    "npz": b"PK\x03\x04",
    "matrix_market": b"%%MatrixMarket",
    "vcf": vcf.MAGIC,
}
_SUFFIXES: dict[str, Format] = {".gmt": "gmt", ".bed": "regions"}
_COUNTED = {"plink": "A1, the fifth column of the .bim", "vcf": "ALT"}
_MOST_NAMES = 1000


@dataclass(frozen=True)
class Contents:
    """What a dataset holds."""

    format: Format
    shape: list[int]
    """Of its data, without ids; for genotypes, individuals by sites."""
    row_names: list[str] | None = None
    """The first 1000."""
    column_names: list[str] | None = None
    """The first 1000."""
    arrays: list[str] | None = None
    """Of a .npz file. `shape` is that of the first."""
    counted_allele: str | None = None


def identify(files: Mapping[str, Path]) -> tuple[Format, dict[str, Path]]:
    """From files by their names: the format, and each file by its part in it."""
    if len(files) > 1:
        by_suffix = {name.rpartition(".")[2].lower(): path for name, path in files.items()}
        if len(files) != len(plink.SUFFIXES) or set(by_suffix) != set(plink.SUFFIXES):
            raise InputError("a dataset is one file, or PLINK's .bed, .bim and .fam.")
        return "plink", by_suffix
    ((name, path),) = files.items()
    start = text.first_bytes(path, 2**16)
    if start.startswith(plink.MAGIC):
        raise InputError("a PLINK .bed needs its .bim and .fam, all in one upload.")
    if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(vcf.MAGIC) and not start.startswith(vcf.MAGIC):
        raise InputError("a VCF must start with ##fileformat, with no blank or byte-order mark.")
    found = next((f for f, mark in _SIGNATURES.items() if start.startswith(mark)), None)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    is_gmt = suffix in ("", ".txt") and site_sets.looks_like_gmt(start.decode("latin-1"))
    return found or _SUFFIXES.get(suffix, "gmt" if is_gmt else "table"), {ONLY_FILE: path}


@dataclass(frozen=True)
class Dataset:
    """Files that do not change, so what is read from them is cached."""

    format: Format
    files: dict[str, Path]
    scratch: Path
    """A folder of its own, for copies that are quicker to read."""
    limit: int
    """The bytes of memory that it may be unpacked to."""

    def contents(self) -> Contents:
        """Reading these also checks the files."""
        if self.format in ("gmt", "regions"):
            names = list(
                self.sets(None)
                if self.format == "gmt"
                else dict.fromkeys(r[0] for r in self.regions())
            )
            return Contents(self.format, [len(names)], names[:_MOST_NAMES])
        members = arrays.npz_names(self._path) if self.format == "npz" else []
        if self.format == "table" and not studies.is_maf(table := self._table(None)):
            shape = [table.cells.height, len(table.data_columns)]
            header = table.header and [table.header[column] for column in table.data_columns]
            return Contents("table", shape, _first(table.ids), _first(header))
        found = self.matrix(members[0] if members else None)
        names_of = _first(found.rows), _first(found.columns)
        counted = _COUNTED.get(self.format)
        return Contents(self.format, list(found.values.shape), *names_of, members or None, counted)

    def matrix(
        self, array: str | None = None, haplotypes: bool = False, without: tuple[str, ...] = ()
    ) -> Labelled:
        """It has one axis, if that is what a NumPy file holds. `without` are columns of a table."""
        if haplotypes and self.format != "vcf":
            raise InputError("only a VCF has haplotypes.")

        def table() -> Labelled:
            found = self._table(None)
            return studies.mutations(found) if studies.is_maf(found) else found.matrix(without)

        readers: dict[Format, Callable[[], Labelled]] = {
            "table": table,
            "npy": lambda: Labelled(arrays.npy(self._path)),
            "npz": lambda: Labelled(arrays.npz(self._path, array, self.limit)),
            "matrix_market": lambda: Labelled(arrays.matrix_market(self._path, self.limit)),
            "plink": lambda: plink.genotypes(self.files, self.limit),
            "vcf": lambda: vcf.genotypes(self._path, self.scratch, haplotypes),
        }
        if self.format not in readers:
            raise InputError("it holds sets of sites, where numbers are needed.")
        return self._cached(("matrix", array, haplotypes, without), readers[self.format])

    def vector(self, column: str | None, array: str | None) -> Labelled:
        """In memory."""
        if self.format == "table":
            return self._cached(("vector", column), lambda: self._column(column))
        found = self.matrix(array)
        shape = found.values.shape
        if column or math.prod(shape) != max(shape):
            raise InputError(
                f"it has shape {shape} and no named columns, where a vector is needed."
            )
        return Labelled(self.in_memory(found).ravel())

    def texts(self, column: str | None, array: str | None) -> Labelled:
        """A column as a polars series of text, with null where it is missing."""
        if self.format == "plink":
            return plink.phenotypes(self.files, self.limit)
        if self.format != "table":
            numbers = pl.Series(
                self.vector(column, array).values.astype(np.float64), nan_to_null=True
            )
            return Labelled(numbers.cast(pl.String))
        table = self._table(column)
        if table.header is None and table.cells.width == 6:
            return plink.phenotypes({"fam": self._path}, self.limit)
        is_plink = table.find("iid") is not None or table.id_column == 1
        return Labelled(table.values(table.column(column)), None, table.ids, None, is_plink)

    def sets(self, column: str | None) -> dict[str, list[str]]:
        if self.format == "gmt":
            return site_sets.gmt(self._path, self.limit)
        return site_sets.two_columns(self._text("gene sets"), self.limit, column)

    def regions(self) -> list[tuple[str, str, int, int]]:
        return site_sets.regions(self._text("regions"), self.limit)

    def in_memory(self, found: Labelled) -> NDArray[Any]:
        """All the values, with NaN where they are missing."""
        require_size(8 * math.prod(found.values.shape), self.limit)
        if isinstance(found.values, np.ndarray):
            return np.array(found.values)
        values = found.take(np.arange(found.values.shape[1]))
        return np.where(np.ma.getmask(values), np.nan, values)

    @property
    def _path(self) -> Path:
        return self.files[ONLY_FILE]

    def _text(self, wanted: str) -> Path:
        if self.format not in ("table", "regions"):
            raise InputError(f"it is a {self.format} file, where {wanted} are needed.")
        return self._path

    def _table(self, column: str | None) -> Table:
        return Table.read(self._path, self.limit, [*studies.HEADERS, *filter(None, [column])])

    def _column(self, column: str | None) -> Labelled:
        table = studies.additive(self._table(column))
        return (
            studies.association(table, column)
            if studies.is_association(table)
            else table.vector(column)
        )

    def _cached(self, key: tuple[object, ...], read: Callable[[], Value]) -> Value:
        return cache.remember(("dataset", self.scratch, self.format, *key), read)


def _first(names: Any) -> list[str] | None:
    return None if names is None else list(names[:_MOST_NAMES])

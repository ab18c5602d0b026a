"""CSV, TSV and tables with spaces between their cells."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rareweak.arrays import Floats
from rareweak.data import (
    LabelledMatrix,
    LabelledVector,
)
from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError
from rareweak.io import layout, text
from rareweak.io.layout import CORNERS, MINUS, MISSING, TRUTHS, names_ids, plain
from rareweak.lazy import pl

_CELLS_AT_ONCE = 4_000_000
_MOST_ANNOTATIONS = 30  # ids are not sought further to the right
_PEDIGREE = ("fid", "sid", "pat", "mat", "sex", "phenotype")
_QUANTITIES = ("z", "p", "pval", "p_value", "beta", "se", "stat", "pos", "bp", "chr", "chrom", "n")
_SUMMARIES = ("total", "sum", "mean", "average")


class TextTable:
    """Cells of text. Headers are compared without regard to case, and ids exactly."""

    def __init__(self, found: layout.TableLayout) -> None:
        self._layout, self.header, self.cells = found, found.header, found.cells
        self._names = [plain(name) for name in self.header or []]

    @classmethod
    def read(cls, path: Path, limit: int, also: Sequence[str] | None = ()) -> TextTable:
        """A first row that holds one of the names `also` is a header. None says that none is."""
        names = None if also is None else ("fid", *map(plain, also))
        return cls(layout.find(text.lines(path, limit), names))

    def where(self, kept: pl.Series) -> TextTable:
        numbers = self._layout.line_numbers.filter(kept)
        return TextTable(self._layout._replace(cells=self.cells.filter(kept), line_numbers=numbers))

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has."""
        return next((self._names.index(name) for name in names if name in self._names), None)

    def column(self, name: str | None) -> int:
        """The named column, or else the only one that is not of ids."""
        if name is None:
            if len(self.data_columns) == 1:
                return self.data_columns[0]
            problem = f"it has {len(self.data_columns)} columns of data, so name one as the column"
        else:
            for wanted, among in ((name, self.header or []), (plain(name), self._names)):
                if among.count(wanted) == 1:
                    return among.index(wanted)
            problem = f"it has {self._names.count(plain(name))} columns named {quoted(name)}"
        headers = f"The header has {listing(self.header)}" if self.header else "It has no header"
        raise InputError(f"{problem}. {headers}.")

    @functools.cached_property
    def id_column(self) -> int | None:
        """By its header; or else the first of text; or the second, as in PLINK's files."""
        if self.cells.width == 1:
            return None
        if (named := self.find("iid")) is not None:
            return named
        if self._names and (names_ids(self._names[0]) or self._names[0] in CORNERS):
            return 0
        columns = range(min(self.cells.width, _MOST_ANNOTATIONS))
        distinct = [c for c in columns if self.cells.to_series(c).is_unique().all()]
        for column in distinct if self._names else []:
            if names_ids(self._names[column]):
                return column
        if self._is_text(0):
            return int(not self.header and self.cells.width > 2 and self._is_text(1))
        return next((column for column in distinct if self._is_text(column)), None)

    @property
    def ids(self) -> pl.Series | None:
        if self.id_column is None:
            return None
        ids = self.texts(self.id_column).fill_null("")
        if ids[-1].lower() in _SUMMARIES:
            raise InputError(f"its last row, {quoted(ids[-1])}, sums up the others. Remove it.")
        return ids

    @functools.cached_property
    def data_columns(self) -> list[int]:
        is_plink = not self.header and self.id_column == 1
        others = (self.id_column, 0 if is_plink else self.find("fid"))
        return [column for column in range(self.cells.width) if column not in others]

    def texts(self, column: int) -> pl.Series:
        return self.cells.to_series(column).str.strip_chars()

    def values(self, column: int) -> pl.Series:
        """The texts, with null for each that stands for a missing value."""
        texts = self.texts(column)
        return texts.set(texts.str.to_lowercase().is_in(MISSING).fill_null(True), None)

    def numbers(self, columns: Sequence[int]) -> Floats:
        """As [row, column], with NaN where a cell is missing."""
        height = self.cells.height
        found, step = np.empty((len(columns), height)), max(_CELLS_AT_ONCE // max(height, 1), 1)
        for start in range(0, len(columns), step):
            cells = pl.concat([self.cells.to_series(column) for column in columns[start:][:step]])
            numbers, wrong = self._parsed(cells)
            if len(wrong):
                column, row = divmod(int(wrong[0]), height)
                line, place = self._layout.line_numbers[row], columns[start + column] + 1
                cell = quoted(cells[int(wrong[0])])
                raise InputError(f"line {line}, column {place} has {cell}, which is no number.")
            found[start:][:step] = numbers.reshape(-1, height)
        return found.T

    def positions(self, column: int) -> pl.Series:
        """Whole numbers of bases. R may have written 1e+05."""
        values = self.numbers([column])[:, 0]
        wrong = np.flatnonzero(~((np.abs(values) < 2**40) & (values == np.floor(values))))
        if len(wrong):
            line = self._layout.line_numbers[int(wrong[0])]
            raise InputError(f"line {line}, column {column + 1} is not a position.")
        return pl.Series(np.maximum(values, 0), dtype=pl.Int64)

    def vector(self, name: str | None) -> LabelledVector:
        """A column; or the only row, unless its columns are different quantities."""
        is_row = self.cells.height == 1 and self.find(*_QUANTITIES) is None
        if name is None and is_row and len(self.data_columns) > 1:
            row = self.matrix()
            return LabelledVector(row.values[0], row.column_ids)
        column = self.column(name)
        ids = None if column == self.id_column else self.ids
        return LabelledVector(self.numbers([column])[:, 0], ids)

    def matrix(self, without: Sequence[str] = ()) -> LabelledMatrix:
        """Of all but the ids, the named columns, and the pedigree that PLINK's .raw starts with."""
        left_out = {self.column(name) for name in without}
        if self.find("iid") is not None and self.find("pat") is not None:
            left_out |= {self._names.index(name) for name in _PEDIGREE if name in self._names}
        columns = [column for column in self.data_columns if column not in left_out]
        header = pl.Series(self.header).gather(columns) if self.header else None
        values = self.numbers(columns)
        if np.all(np.abs(values) <= 2) and np.all(values == values.astype(np.int8)):
            return LabelledMatrix(values.astype(np.int8), self.ids, header)
        return LabelledMatrix(values, self.ids, header)

    def _is_text(self, column: int) -> bool:
        """Mostly, since one slip in a column of numbers is an error and not a name."""
        return 2 * len(self._parsed(self.cells.to_series(column))[1]) > self.cells.height

    def _parsed(self, cells: pl.Series) -> tuple[Floats, pl.Series]:
        """The numbers, and the positions of the cells that are neither those nor missing."""
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.is_null().arg_true()
        words = cells.gather(odd).fill_null("").str.strip_chars().str.to_lowercase().replace(TRUTHS)
        words = words.str.replace(MINUS, "-")
        if self._layout.has_decimal_commas:
            words = words.str.replace(",", ".", literal=True)
        mended = words.cast(pl.Float64, strict=False)
        wrong = odd.filter(mended.is_null() & ~words.is_in(MISSING))
        return numbers.scatter(odd, mended).to_numpy(), wrong

"""CSV, TSV and tables with spaces between their cells."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from rareweak.arrays import Bools, Floats
from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError
from rareweak.io import layout, text
from rareweak.io.layout import MINUS, MISSING, TRUTHS, plain
from rareweak.lazy import pl

_CELLS_AT_ONCE = 4_000_000
_BY_PLACE = re.compile(r"column (\d{1,9})")
_DECIMAL_COMMA = r"^[-+]?\d*,\d+(e[-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


class TextTable:
    """Cells of text. Headers are compared without regard to case, and ids exactly."""

    def __init__(self, found: layout.TableLayout) -> None:
        self._layout, self.header, self.cells = found, found.header, found.cells
        self.height, self.width, self.dialect = found.cells.height, len(found.fields), found.dialect
        self.names = [plain(name) for name in self.header or []]
        """The header, as it is compared."""
        self._places = {column: k for k, column in enumerate(found.columns or ())}

    @classmethod
    def read(cls, path: Path, limit: int, also: Sequence[str] | None = ()) -> TextTable:
        """All of a `TableFile`."""
        return TableFile(path, limit, also).read()

    @classmethod
    def of_words(cls, path: Path, limit: int) -> TextTable:
        """A file without a header in which, as in a .bim or a .fam, spaces and tabs may mix."""
        return TableFile(path, limit, None, any_space=True).read()

    def where(self, kept: pl.Series) -> TextTable:
        numbers = self._layout.line_numbers.filter(kept)
        return TextTable(self._layout._replace(cells=self.cells.filter(kept), line_numbers=numbers))

    def rearranged(self, cells: pl.DataFrame, rows: pl.Series) -> TextTable:
        """A table of other `cells`, which come from these `rows` of this one."""
        numbers, fields = self._layout.line_numbers.gather(rows), list(range(cells.width))
        found = layout.TableLayout(cells.columns, cells, numbers, "\t", fields, cells.width)
        return TextTable(found._replace(is_trimmed=True))

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that any has."""
        return next((self.names.index(name) for name in names if name in self.names), None)

    def column(self, name: str) -> int:
        """The column with this header; or without a header, the one called `column 1` and so on."""
        for wanted, among in ((name, self.header or []), (plain(name), self.names)):
            if among.count(wanted) == 1:
                return among.index(wanted)
        place = None if self.header else _BY_PLACE.fullmatch(plain(name))
        if place and 1 <= int(place[1]) <= self.width:
            return int(place[1]) - 1
        problem = f"it has {self.names.count(plain(name))} columns named {quoted(name)}"
        raise InputError(f"{problem}. {self.describe_header()}.")

    def only(self, columns: Sequence[int]) -> int:
        """The one column of data, where none was named."""
        if len(columns) != 1:
            problem = f"it has {len(columns)} columns of data, so name one as the column"
            raise InputError(f"{problem}. {self.describe_header()}.")
        return columns[0]

    def describe_header(self) -> str:
        if self.header:
            return f"The header has {listing(self.header)}"
        return f"It has no header, so its columns are 'column 1' to 'column {self.width}'"

    def title(self, column: int | None) -> str | None:
        """What a message or an answer calls a column."""
        if column is None:
            return None
        return (self.header and self.header[column]) or f"column {column + 1}"

    def of_types(self, *types: str) -> set[int]:
        """The columns to which the file's row of types, if it has one, gives any of these."""
        return {column for column, each in enumerate(self._layout.types or ()) if each in types}

    def texts(self, column: int) -> pl.Series:
        cells = self._series(column)
        return cells if self._layout.is_trimmed else cells.str.strip_chars()

    def values(self, column: int) -> pl.Series:
        """The texts, with null for each that stands for a missing value."""
        texts = self.texts(column)
        return texts.set(texts.str.to_lowercase().is_in(MISSING).fill_null(True), None)

    def numbers(self, columns: Sequence[int]) -> Floats:
        """As [row, column], with NaN where a cell is missing."""
        height = self.height
        found, step = np.empty((len(columns), height)), max(_CELLS_AT_ONCE // max(height, 1), 1)
        for start in range(0, len(columns) if height else 0, step):
            cells = pl.concat([self._series(column) for column in columns[start:][:step]])
            numbers, wrong = self._parsed(cells)
            if len(wrong):
                column, row = divmod(int(wrong[0]), height)
                raise self._no_number(row, columns[start + column])
            found[start:][:step] = numbers.reshape(-1, height)
        return found.T

    def column_numbers(self, column: int) -> Floats:
        return self.numbers([column])[:, 0]

    def require(self, good: Bools, column: int, rule: str) -> None:
        """Refuse the first cell of a column that is not `good`, quoting the `rule`."""
        if not good.all():
            row = int(good.argmin())
            cell, line = self._series(column)[row], self._layout.line_numbers[row]
            raise InputError(f"line {line} has {quoted(cell)} as {self.title(column)}; {rule}.")

    def finite_numbers(self, column: int) -> Floats:
        """Of one column, in which infinity is an error."""
        values = self.column_numbers(column)
        if np.isinf(values).any():
            raise self._no_number(int(np.isinf(values).argmax()), column)
        return values

    def positions(self, column: int, may_be_missing: bool = False) -> pl.Series:
        """Whole numbers of bases. R may have written 1e+05."""
        values = self.column_numbers(column)
        is_whole = (np.abs(values) < 2**40) & (values == np.floor(values))
        if len(wrong := np.flatnonzero(~(is_whole | (may_be_missing & np.isnan(values))))):
            line = self._layout.line_numbers[int(wrong[0])]
            raise InputError(f"line {line}, column {column + 1} is not a position.")
        return pl.Series(np.maximum(values, 0), nan_to_null=True).cast(pl.Int64)

    def is_text(self, column: int) -> bool:
        """Mostly, since one slip in a column of numbers is an error and not a name."""
        words = self._series(column).str.replace(r"^(\s*[-+]?\d+),(\d+\s*)$", "$1$2")
        return 2 * len(self._parsed(words)[1]) > self.height

    def _series(self, column: int) -> pl.Series:
        return self.cells.to_series(self._places[column] if self._places else column)

    def _no_number(self, row: int, column: int) -> InputError:
        cell = self._series(column)[row]
        where = f"line {self._layout.line_numbers[row]}, column {column + 1} has {quoted(cell)}"
        if re.match(_DECIMAL_COMMA, cell.strip()):
            return InputError(f"{where}, whose comma may mark decimals or thousands. Use a point.")
        return InputError(f"{where}, which is no number.")

    def _parsed(self, cells: pl.Series) -> tuple[Floats, pl.Series]:
        """The numbers, and the positions of the cells that are neither those nor missing."""
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.is_null().arg_true()
        if odd.is_empty():
            return numbers.to_numpy(), odd
        words = cells.gather(odd).fill_null("").str.strip_chars().str.to_lowercase().replace(TRUTHS)
        words = words.str.replace(MINUS, "-")
        if self._layout.separator == ";" or _has_decimal_commas(cells, words):
            words = words.str.replace(",", ".", literal=True)
        mended = words.cast(pl.Float64, strict=False)
        wrong = odd.filter(mended.is_null() & ~words.is_in(MISSING))
        return numbers.scatter(odd, mended).to_numpy(), wrong


def _has_decimal_commas(cells: pl.Series, words: pl.Series) -> bool:
    """If some comma cannot be one of thousands, and no number has a decimal point."""
    is_proof = words.str.contains(_DECIMAL_COMMA) & ~words.str.contains(_THOUSANDS)
    return is_proof.any() and not cells.str.contains(r"\d\.\d").any()


class TableFile:
    """`top` is its first piece, which shows the columns. For a small file that is all of it."""

    def __init__(
        self, path: Path, limit: int, also: Sequence[str] | None = (), any_space: bool = False
    ) -> None:
        """A first row that holds one of the names `also` is a header. None says that none is."""
        self._path, self._limit = path, limit
        first = next(text.whole_lines(path, limit), text.TextPiece(b"", 0, True))
        ends_line = first.content.endswith(text.LINE_ENDS)
        self._layout = layout.find(text.first_lines(first.content), also, any_space, ends_line)
        self._rest = None if first.is_last else (first.end, text.count_lines(first.content) + 1)
        self._latest: tuple[set[int], TextTable] | None = None
        self.top = TextTable(self._layout)

    def pieces(self, columns: Iterable[int | None]) -> Iterator[TextTable]:
        """Tables in which only these columns may be looked at. None among them is ignored."""
        for found in self._layouts(sorted({each for each in columns if each is not None})):
            yield TextTable(found)

    def read(self, columns: Iterable[int | None] | None = None) -> TextTable:
        """The pieces as one table; by default with every column. Reading them again is free."""
        if self._rest is None:
            return self.top
        given = range(self.top.width) if columns is None else columns
        wanted = {column for column in given if column is not None}
        if self._latest is None or not wanted <= self._latest[0]:
            self._latest = wanted, TextTable(layout.joined(list(self._layouts(sorted(wanted)))))
        return self._latest[1]

    def _layouts(self, columns: list[int]) -> Iterator[layout.TableLayout]:
        yield self._layout._replace(cells=self._layout.cells[:, columns], columns=columns)
        if self._rest is None:
            return
        start, number = self._rest
        for piece in text.whole_lines(self._path, self._limit, start):
            found, count = layout.continued(self._layout, piece.content, number, columns)
            number += count
            if found is not None:
                yield found

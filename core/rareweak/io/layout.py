"""Finding a table in the lines of a file: its separator, its title lines and its header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from typing import NamedTuple

from rareweak.errors import InputError
from rareweak.lazy import pl

_ID_NAME = re.compile(
    r"[ie]?id|.*[_. ]id|name|.*barcode|(sample|individual|subject|patient|person|participant|donor"
    r"|haplotype|snp|rs|variant|marker|site|gene)[_. ]?(id|name)?"
)
_SPOILED_NUMBER = re.compile(r"\W?\d*[.,]?\d+\W*\w?")

CORNERS = ("", "unnamed: 0")
MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none", ".")
MINUS = "\N{MINUS SIGN}"
TRUTHS = {"true": "1", "false": "0"}

_SAMPLE = 40


class TableLayout(NamedTuple):
    header: list[str] | None
    cells: pl.DataFrame
    """Text, in columns named by their position."""
    line_numbers: pl.Series
    has_decimal_commas: bool


def plain(name: str) -> str:
    """A header, as it is compared."""
    return name.strip().lstrip("#").lower()


def names_ids(name: str) -> bool:
    """Whether a header is one that a column of ids would have."""
    return bool(_ID_NAME.fullmatch(plain(name)))


def is_number(cell: str) -> bool:
    """Or missing, which any numeric column may be."""
    try:
        float(cell.replace(",", ".").replace(MINUS, "-"))
    except ValueError:
        return cell.lower() in MISSING or cell.lower() in TRUTHS
    return True


def find(lines: pl.DataFrame, header_names: tuple[str, ...] | None) -> TableLayout:
    """`header_names` would each mark a first row as the header. None says that there is none."""
    lines = lines.filter(~pl.col("text").str.contains(r'^"?(##|# )'))
    if lines.is_empty():
        raise InputError("the file has only comments.")
    separator, width = _separator(lines["text"].head(_SAMPLE).to_list())
    if separator == " ":
        lines = lines.with_columns(pl.col("text").str.strip_chars().str.replace_all(r"\s+", " "))
    rows = [_fields(line, separator) for line in lines["text"].head(_SAMPLE)]
    start, header = (
        (0, None) if header_names is None else _top(rows, width, separator, header_names)
    )
    body = lines[start:]
    if body.is_empty():
        raise InputError("the file has a header, but no rows.")
    cells = _cells(body, separator, width)
    while cells.width > 1 and not (header and header[-1]) and cells[:, -1].is_null().all():
        cells, header = cells[:, :-1], header and header[:-1]  # after a separator that ends a line
    if header and plain(header[0]) in CORNERS and _is_row_numbers(cells[:, 0], header[1:]):
        cells, header = cells[:, 1:], header[1:]
    if header == _counted(len(header or [])):  # pandas' names for columns that have none
        header = None
    return TableLayout(header, cells, body["number"], separator == ";")


def _counted(count: int) -> list[str]:
    return list(map(str, range(count)))


def _is_row_numbers(column: pl.Series, others: list[str]) -> bool:
    """As pandas and R write them. They are no ids: a shuffled table has the same ones."""
    numbers = column.cast(pl.Int64, strict=False)
    if not others or numbers.has_nulls():
        return False
    return any(map(names_ids, others)) or (numbers[0] in (0, 1) and (numbers.diff()[1:] == 1).all())


def _fields(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [c.strip() for c in line.split(separator)]
    reader = csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        raise InputError("a quoted cell is too long; is a quote left open?") from None


def _separator(sample: list[str]) -> tuple[str, int]:
    """The first that cuts most lines into several cells, and the usual number of those."""
    for separator in "\t;, ":
        widths = Counter(len(_fields(line, separator)) for line in reversed(sample))
        width = widths.most_common(1)[0][0]
        if width > 1:
            return separator, width
    return "\t", 1


def _top(
    rows: list[list[str]], width: int, separator: str, header_names: tuple[str, ...]
) -> tuple[int, list[str] | None]:
    """Where the data start, and the header if there is one."""
    full = [row for row in rows if len(row) == width]
    last = [
        next((c for c in reversed(column) if c.lower() not in MISSING), "")
        for column in zip(*full, strict=True)
    ]

    def is_header(row: list[str]) -> bool:
        if len(row) != width:
            return False
        above = [
            cell
            for cell, below in zip(row, last, strict=True)
            if cell and below and is_number(below)
        ]
        are_words = not any(map(is_number, above)) and not (
            len(above) == 1 and _SPOILED_NUMBER.fullmatch(above[0])
        )
        # A word that comes again in its column, such as the label "patient", is no header.
        named = (k for k, c in enumerate(row) if plain(c) in header_names or names_ids(c))
        is_named = any(sum(other[k] == row[k] for other in full) == 1 for k in named)
        has_corner = (
            width > 1 and not row[0] and (not is_number(last[0]) or row[1:] == _counted(width - 1))
        )
        return bool(above and are_words) or is_named or has_corner

    if rows[0] == _counted(width):
        if width > 3:
            return 1, rows[0]
        if any("." in cell for row in rows for cell in row):
            raise InputError(
                f"its first line, {separator.join(rows[0])}, may be data or the header that pandas "
                "writes. Give the columns names."
            )
    start = 0
    for place, row in enumerate(rows[:-1]):
        filled, following = sum(map(bool, row)), rows[place + 1]
        if (
            len(row) == width - 1
            and separator != ","
            and not is_number(row[-1])
            and not is_header(following)
        ):
            return place + 1, ["", *row]  # as R writes a table with row names
        is_lone = filled == 1 and width > 1 and bool(row[0]) and not is_number(row[0])
        precedes_header = is_header(following) and not all(map(is_number, row))
        if not (
            (is_lone and (len(row) == 1 or width > 2 or precedes_header))
            or (precedes_header and (len(row) != width or width == 1))
        ):
            break
        start = place + 1
    if len(rows) == 1 and not any(map(is_number, rows[0])):
        return 1, rows[0]
    return (start + 1, rows[start]) if is_header(rows[start]) else (start, None)


def _cells(body: pl.DataFrame, separator: str, width: int) -> pl.DataFrame:
    unquoted = body["text"].str.replace_all(r'"[^"]*"', "")
    widths = unquoted.str.count_matches(separator, literal=True) + 1
    if (widths != width).any():
        row = int((widths != width).arg_true()[0])
        line = body["number"][row]
        raise InputError(f"line {line} has {widths[row]} cells, where most have {width}.")
    try:
        return pl.read_csv(
            body["text"].str.join("\n").item().encode(),
            has_header=False,
            separator=separator,
            schema={str(column): pl.String for column in range(width)},
        )
    except pl.exceptions.PolarsError:
        raise InputError("its quotes do not pair up, so it cannot be cut into cells.") from None

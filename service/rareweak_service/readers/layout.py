"""Finding a table in the lines of a file: its separator, its title lines and its header."""

import csv
from collections import Counter
from typing import NamedTuple

import polars as pl

from rareweak import InputError

ID_NAMES = (
    *("iid", "id", "sample", "sample_id", "sampleid", "tumor_sample_barcode", "individual"),
    *("subject", "patient", "haplotype", "snp", "rsid", "variant", "variant_id", "marker"),
    *("site", "gene", "name", "", "unnamed: 0"),
)
"""Headers of a column of ids, the likeliest first."""

MISSING = ("", "na", "nan", "n/a", "#n/a", "null", "none", ".")
TRUTHS = {"true": "1", "false": "0"}

_SAMPLE = 40


class Layout(NamedTuple):
    header: list[str] | None
    cells: pl.DataFrame
    """Text, in columns named by their position."""
    line_numbers: pl.Series
    has_decimal_commas: bool


def plain(name: str) -> str:
    """A header, as it is compared."""
    return name.strip().lstrip("#").lower()


def is_number(cell: str) -> bool:
    """Or missing, which any numeric column may be."""
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return cell.lower() in MISSING or cell.lower() in TRUTHS
    return True


def find(lines: pl.DataFrame, header_names: tuple[str, ...] | None) -> Layout:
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
    return Layout(header, cells, body["number"], separator == ";")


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
        over_numbers = any(
            is_number(b) and b and not is_number(a) for a, b in zip(row, last, strict=False)
        )
        is_named = any(plain(cell) in header_names for cell in row if cell)
        has_empty_corner = not row[0] and not is_number(last[0])
        return len(row) == width and (over_numbers or is_named or has_empty_corner)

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
        if not (is_lone or (precedes_header and (len(row) != width or width == 1))):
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

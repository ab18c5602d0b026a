"""Finding a table in the lines of a file: its separator, its title lines and its header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import text
from rareweak.lazy import pl

_ID_NAME = re.compile(
    r"[ie]?id|f\.eid|indi?v?id|.*[_. ]id|name|.*barcode"
    r"|(sample|individual|subject|patient|person|participant|donor|haplotype"
    r"|snp|rs|variant|marker|site|gene)[_. ]?(id|name)?"
)
_SPOILED_NUMBER = re.compile(r"\W?\d*[.,]?\d+\W*\w?")

CORNERS = ("", "unnamed: 0")
MISSING = ("", "na", "nan", "n/a", "#na", "#n/a", "null", "none", ".")
NO_NAME = (".", "-", "NA", "N/A", "#NA", "#N/A", "NaN")
"""In place of a gene or a set. The letter case matters, since flies have the genes na and nan."""
MAF_HEADERS = ("tumor_sample_barcode", "hugo_symbol", "variant_classification")
MINUS = "\N{MINUS SIGN}"
TRUTHS = {"true": "1", "false": "0"}

_SAMPLE = 40
_COMMENT = r'^"?(##|# )'
_OXFORD_TYPES = {"0", "D", "B", "C", "P"}
_CBIOPORTAL_TYPES = {"STRING", "NUMBER", "BOOLEAN"}


class LoneHeaderError(InputError):
    """A file that has nothing below what was taken as its header."""


class TableLayout(NamedTuple):
    header: list[str] | None
    cells: pl.DataFrame
    """Text, in columns named by their position."""
    line_numbers: pl.Series
    separator: str
    fields: list[int]
    """For each column, its place in a line. Row numbers and empty ends are no columns."""
    line_width: int
    dialect: str | None = None
    """The format, where a row of types shows it: `oxford_sample` or `cbioportal_clinical`."""
    types: list[str] | None = None
    """That row."""
    columns: list[int] | None = None
    """Those that `cells` holds, if not all were read."""
    is_trimmed: bool = False
    """Whether no cell can have white space around it."""
    maf_header: str | None = None
    """Its line, if it is a MAF."""


def plain(name: str) -> str:
    """A header, as it is compared."""
    return name.strip().lstrip("#").lower()


def names_ids(name: str) -> bool:
    """Whether a header is one that a column of ids would have."""
    return bool(_ID_NAME.fullmatch(plain(name)))


def is_maf_header(line: str) -> bool:
    return set(MAF_HEADERS) <= set(map(plain, line.split("\t")))


def is_number(cell: str) -> bool:
    """Or missing, which any numeric column may be."""
    try:
        float(cell.replace(",", ".").replace(MINUS, "-"))
    except ValueError:
        return cell.lower() in MISSING or cell.lower() in TRUTHS
    return True


def find(
    lines: pl.DataFrame, also: Sequence[str] | None, any_space: bool = False, ends_line: bool = True
) -> TableLayout:
    """A first row that holds one of the names `also` is a header. None says that none is.

    With `any_space`, tabs and spaces may mix. `ends_line` says that the text has its last line end.
    """
    lines = lines.filter(~pl.col("text").str.contains(_COMMENT))
    if lines.is_empty():
        raise InputError("the file has only comments.")
    maf_header = next(filter(is_maf_header, lines["text"].head(_SAMPLE)), None) if also else None
    if maf_header:
        header_row = lines.filter(text=maf_header).head(1)
        below = lines.filter(pl.col("number") > header_row["number"][0])
        lines = pl.concat([header_row, _maf_rows(below, maf_header, ends_line)])
    separator, width = _separator(lines["text"].head(_SAMPLE).to_list(), any_space)
    lines = _with_single_spaces(lines, separator)
    rows = [_fields(line, separator) for line in lines["text"].head(_SAMPLE)]
    start, header, dialect, types = 0, None, None, None
    if also is not None and (typed := _typed_top(rows, width)):
        start, header, dialect, types = typed
    elif also is not None:
        rows = [row if any(row[width:]) else row[:width] for row in rows]  # without empty ends
        start, header = _top(rows, width, separator, ("fid", *map(plain, also)))
    body = lines[start:]
    if body.is_empty():
        raise LoneHeaderError("the file has a header, but no rows.")
    cells, first, end = _cells(_checked(body, separator, width), separator, width), 0, width
    while end > 1 and not (header and header[end - 1]) and cells[:, end - 1].is_null().all():
        end -= 1  # after a separator that ends a line
    if header and plain(header[0]) in CORNERS and _is_row_numbers(cells[:, 0], header[1:end]):
        first = 1
    header = header and header[first:end]
    if header == _counted(end - first):  # pandas' names for columns that have none
        header = None
    cells, fields = cells if end - first == width else cells[:, first:end], list(range(first, end))
    found = TableLayout(header, cells, body["number"], separator, fields, width, dialect, types)
    return found._replace(maf_header=maf_header)


def _maf_rows(lines: pl.DataFrame, header: str, ends_line: bool) -> pl.DataFrame:
    """MAFs are often joined with their headers, and cBioPortal's rows may omit empty last cells.

    A row is left short, to be refused, if it lacks a cell that every MAF has, or its line end.
    """
    names, line = [plain(name) for name in header.split("\t")], pl.col("text")
    width = line.str.count_matches("\t", literal=True).cast(pl.Int64) + 1
    is_short = width.is_between(max(map(names.index, MAF_HEADERS)) + 1, len(names) - 1)
    is_short &= (pl.col("number") < pl.col("number").max()) | ends_line
    lacking = pl.when(is_short).then(len(names) - width).otherwise(0)
    padded = line + pl.lit("\t" * len(names)).str.slice(0, lacking)
    return lines.filter(line != header, ~line.str.starts_with("#")).with_columns(padded)


def continued(
    top: TableLayout, content: bytes, number: int, columns: list[int]
) -> tuple[TableLayout | None, int]:
    """Some columns of a later piece that starts at line `number`, and its count of lines."""
    separator, width = top.separator, top.line_width
    repeats_header = top.maf_header is not None and top.maf_header.encode() in content
    if not repeats_header and (count := _count_plain_rows(content, separator, width)):
        top = top._replace(is_trimmed=True)
        numbers = pl.int_range(number, number + count, dtype=pl.UInt32, eager=True)
    else:
        count, lines = text.count_lines(content), text.split_lines(content, number)
        lines = _with_single_spaces(lines.filter(~pl.col("text").str.contains(_COMMENT)), separator)
        if top.maf_header:
            lines = _maf_rows(lines, top.maf_header, content.endswith(text.LINE_ENDS))
        if lines.is_empty():
            return None, count
        content, numbers = _checked(lines, separator, width), lines["number"]
    ends = range(top.fields[-1] + 1, width)
    cells = _cells(content, separator, width, [*(top.fields[k] for k in columns), *ends])
    for end in cells[:, len(columns) :] if ends else ():
        if len(filled := end.is_not_null().arg_true()):
            raise InputError(f"line {numbers[filled[0]]} has a cell beyond the last column.")
    cells = cells[:, : len(columns)] if ends else cells
    return top._replace(cells=cells, line_numbers=numbers, columns=columns), count


def joined(pieces: list[TableLayout]) -> TableLayout:
    """One after the other."""
    return pieces[0]._replace(
        cells=pl.concat([each.cells for each in pieces]),
        line_numbers=pl.concat([each.line_numbers for each in pieces]),
        is_trimmed=all(each.is_trimmed for each in pieces),
    )


def _count_plain_rows(content: bytes, separator: str, width: int) -> int:
    """The lines, if each is a full row of ASCII with nothing to tidy, as programs write; else 0."""
    mark = separator.encode()
    ordinary = bytes(set(range(33, 127)) - {*mark, *b'"#'})
    row, skeleton = mark * (width - 1) + b"\n", content.translate(None, ordinary)
    count = len(skeleton) // len(row)
    is_plain = (
        skeleton == row * count
        and content.endswith(b"\n")
        and not content.startswith((mark, b"\n"))
        and not (_has_wide_gap(content) if separator == " " else b"\n" + row in content)
    )
    return count if is_plain else 0


def _has_wide_gap(content: bytes) -> bool:
    """Whether a space is next to another, or to a line end."""
    is_blank = np.frombuffer(content, np.uint8) <= ord(" ")
    return bool((is_blank[1:] & is_blank[:-1]).any())


def _with_single_spaces(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    if separator != " ":
        return lines
    return lines.with_columns(pl.col("text").str.strip_chars().str.replace_all(r"\s+", " "))


def _typed_top(rows: list[list[str]], width: int) -> tuple[int, list[str], str, list[str]] | None:
    """Where the data start, the header, the format and the types, if it has a row of types."""
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) == width and rows[1][0] == "0":
        types = [cell.upper() for cell in rows[1]]
        has_letters = set(types) != {"0"} and names_ids(rows[0][0])
        if set(types) <= _OXFORD_TYPES and (has_letters or plain(rows[0][0]) == "id_1"):
            return 2, rows[0], "oxford_sample", types
    marked = next((k for k, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if len(rows[marked]) == width and {"patient_id", "sample_id"} & set(map(plain, rows[marked])):
        for row in rows[:marked]:
            types = [plain(cell).upper() for cell in row]
            if len(types) == width and set(types) <= _CBIOPORTAL_TYPES:
                return marked + 1, rows[marked], "cbioportal_clinical", types
    return None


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


def _separator(sample: list[str], any_space: bool) -> tuple[str, int]:
    """The first that cuts most lines into several cells, and the usual number of those."""
    for separator in "\t;, ":
        widths = Counter(len(_fields(line, separator)) for line in reversed(sample))
        width = widths.most_common(1)[0][0]
        if width > 1:
            return _with_any_space(sample, widths, any_space) or (separator, width)
    return "\t", 1


def _with_any_space(
    sample: list[str], widths: Counter[int], is_plinks: bool
) -> tuple[str, int] | None:
    """PLINK lets spaces and tabs mix, in its own files and in those with its header.

    Spaces also part the cells if the only commas are inside numbers, below a header without any.
    """
    first = sample[0].split()
    is_plinks |= "iid" in map(plain, first) and not re.search("[,;]", sample[0])
    is_even = all(len(line.split()) == len(first) for line in sample)
    is_new = len(first) > 1 and widths.keys() != {len(first)}
    marked = [word for line in sample for word in line.split() if re.search("[,;]", word)]
    has_decimals = bool(marked) and not re.search("[\t,]", sample[0])
    has_decimals = has_decimals and all(map(is_number, marked))
    return (" ", len(first)) if (is_plinks or has_decimals) and is_even and is_new else None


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
        if width > 1 and any("." in cell for row in rows for cell in row):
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
            if not any(other[-1] for other in full):  # only the rows end in a separator
                return place + 1, [*row, ""]
            _require_row_names(row, [other[0] for other in full])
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


def _require_row_names(header: list[str], firsts: list[str]) -> None:
    """A header may lack only the cell above row names, which repeat only in a square matrix."""
    name, count = Counter(firsts).most_common(1)[0]
    if count > 1 and name not in header:
        raise InputError(
            f"its header has {len(header)} cells and its rows have {len(header) + 1}. Their first "
            f"cells are no row names, since {quoted(name)} repeats. Give each column a header."
        )


def _checked(body: pl.DataFrame, separator: str, width: int) -> bytes:
    """The lines as one text, if each has `width` cells."""
    lines = _with_paired_quotes(body, separator)
    unquoted = lines.str.replace_all(r'"[^"]*"', "")
    widths = unquoted.str.count_matches(separator, literal=True) + 1
    if (widths != width).any():
        row = int((widths != width).arg_true()[0])
        line = body["number"][row]
        raise InputError(f"line {line} has {widths[row]} cells, where most have {width}.")
    content: bytes = lines.str.join("\n").cast(pl.Binary).item()
    return content


def _with_paired_quotes(body: pl.DataFrame, separator: str) -> pl.Series:
    """The lines, in which a cell with a quote of its own, such as 5" end, is put in quotes."""
    lines = body["text"]
    if not lines.str.contains('"', literal=True).any():
        return lines
    gap = "" if separator == " " else " *"
    opened = f'{gap}"([^"]|"")*'
    cell = f'({opened}"{gap}|[^"{separator}]*)'
    odd = (~lines.str.contains(f"^({cell}{separator})*{cell}$")).arg_true()
    any_cell = f'({cell}|[^" {separator}][^{separator}]*)'
    is_open = lines.gather(odd).str.contains(f"^({any_cell}{separator})*{opened}$")
    if is_open.any():
        raise InputError(
            f"line {body['number'][odd.filter(is_open)[0]]} opens a quote and does not close it. "
            "If a cell has a line break, remove that."
        )
    mended = [separator.join(map(_in_quotes, _fields(line, separator))) for line in lines[odd]]
    return lines.clone().scatter(odd, pl.Series(mended, dtype=pl.String))


def _in_quotes(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""')) if cell else ""


def _cells(
    content: bytes, separator: str, width: int, fields: list[int] | None = None
) -> pl.DataFrame:
    try:
        return pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(_counted(width), pl.String),
            columns=None if fields is None or len(fields) == width else fields,
        )
    except pl.exceptions.PolarsError:
        raise InputError("its quotes do not pair up, so it cannot be cut into cells.") from None

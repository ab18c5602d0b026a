"""Results as CSV and TSV, with the rows and columns of `to_frame()`."""

import csv
import io

from rareweak.frames import Columns, Record, six_digits

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(columns: Columns, rows: list[Record], delimiter: str) -> bytes:
    """A header, and a line for each row. A missing value is NA."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(
        [_cell(row[name]) if name in row else "NA" for name in columns] for row in rows
    )
    return text.getvalue().encode()


def _cell(value: str | float) -> str | int:
    """A quote goes before whatever a spreadsheet would run as a formula."""
    if isinstance(value, float):
        return six_digits(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return value
    value = value.replace("\r", " ")  # the writer would not quote it, and it would end the row
    return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value

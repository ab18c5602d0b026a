"""Results as CSV and TSV, with the rows and columns of `to_frame()`."""

import csv
import io

from rareweak.frames import Record, flat_table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(records: list[Record], delimiter: str) -> bytes:
    """A header, and a line for each record. A missing value is NA."""
    columns, rows = flat_table(records)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        values = (row.get(name, "NA") for name in columns)
        writer.writerow([_text(value) if type(value) in (str, bool) else value for value in values])
    return text.getvalue().encode()


def _text(value: str | bool) -> str:
    """A quote goes before whatever a spreadsheet would run as a formula."""
    if isinstance(value, bool):
        return "true" if value else "false"
    value = value.replace("\r", " ")  # the writer would not quote it, and it would end the row
    return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value

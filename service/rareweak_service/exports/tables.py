"""Results as tables, with nested fields as columns: `hc`, `hc_p_value`, `hc_low`."""

import csv
import io
from typing import Any

_UNSPOKEN = ("statistics", "interval", "value")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write(result: dict[str, Any], delimiter: str) -> bytes:
    """A header, and a row for each cell, set, data set or statistic."""
    rows = [_flattened(record, "", {}) for record in _records(result)]
    longest_first = sorted({tuple(row): None for row in rows}, key=len, reverse=True)
    columns = list(dict.fromkeys(name for names in longest_first for name in names))
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, "NA", delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _records(result: dict[str, Any]) -> list[dict[str, Any]]:
    if "row_names" in result:
        return [
            {"id": n, **row} for n, row in zip(result["row_names"], result["rows"], strict=True)
        ]
    for name in ("cells", "sets", "points", "rows"):
        if isinstance(result.get(name), list):
            return list(result[name])
    if "samples" in result:
        return [{f"site_{site}": x for site, x in enumerate(row)} for row in result["samples"]]
    if "statistics" in result:
        named = result["statistics"] | {"combined": result["combined"]}
        return [{"statistic": name, **fields} for name, fields in named.items()]
    return [result]


def _flattened(record: dict[str, Any], prefix: str, row: dict[str, Any]) -> dict[str, Any]:
    for name, value in record.items():
        column = prefix if name in _UNSPOKEN else f"{prefix}_{name}" if prefix else name
        if isinstance(value, dict):
            _flattened(value, column, row)
        elif value is not None:
            row[column or name] = _cell(value)
    return row


def _cell(value: Any) -> Any:
    if isinstance(value, list):  # of names, or of objects that their first field names
        names = (next(iter(each.values())) if isinstance(each, dict) else each for each in value)
        value = "|".join(map(str, names))
    if isinstance(value, str):
        value = value.replace("\r", " ")  # the writer would not quote it, and it ends a row
        return "'" + value if value.lstrip(" ").startswith(_FORMULA_STARTS) else value
    return str(value).lower() if isinstance(value, bool) else value

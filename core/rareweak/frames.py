"""Results as tables. `to_frame()` and the service's CSV and TSV are made from the same rows."""

from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import polars as pl

Record: TypeAlias = dict[str, Any]
"""A result, or a part of one, in the form of its JSON: dicts, lists and plain values."""

Columns: TypeAlias = dict[str, type | None]
"""A table's columns in order, each with its type, or None if that follows from its values."""

LATER = "later"
"""The key under which a row has the fields whose columns follow all others.

Programs read columns by their place, so those that are added to a table go here.
"""

_LEFT_OUT_OF_COLUMN_NAMES = ("statistics", "interval", "value")


class Tabular:
    """The base of every result that can be shown as a table."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        """The parts of a result that are its rows. By default the whole result is one row.

        This takes the JSON form, so that a stored result need not be rebuilt to be exported.
        """
        return [{name: value for name, value in result.items() if name != "inputs"}]

    @classmethod
    def table_columns(cls, result: Record, filled: list[str]) -> Columns:
        """By default the columns are those that are `filled` in some row.

        Override this to keep a column in its place even when it is empty.
        """
        return dict.fromkeys(filled)

    @classmethod
    def flat_table(cls, result: Record) -> tuple[Columns, list[Record]]:
        """The columns, and the rows without nesting. A row lacks those it has no value for."""
        records = cls.table_rows(result)
        first = [_flatten({k: v for k, v in row.items() if k != LATER}, "", {}) for row in records]
        later = [_flatten(row.get(LATER, {}), "", {}) for row in records]
        rows = [one | other if other else one for one, other in zip(first, later, strict=True)]
        return cls.table_columns(result, _filled(first) + _filled(later)), rows

    def to_frame(self) -> "pl.DataFrame":
        """The result as a table, with the rows and columns of its CSV and TSV exports.

        A test has a row for each statistic and for `combined`. A batch has a row for each data
        set, a scan for each set, a power study for each cell, a curve for each point, and a
        sample for each draw. Any other result is one row.

        Returns
        -------
        polars.DataFrame
            Nested fields are columns such as `hc`, `hc_p_value` and `hc_low`. A list is text
            with `|` between its entries. A field that does not apply to a row is null.
            Numbers outside lists keep all their digits, where the exports have six.

        Examples
        --------
        >>> from rareweak import boundaries, mixtures
        >>> frame = boundaries.curve(mixtures.Normal(), points=3).to_frame()
        >>> frame.columns, frame["r"].to_list()
        (['r', 'beta_star'], [0.0, 0.5, 1.0])
        """
        import polars as pl  # noqa: PLC0415 - slow to import, and most callers need no frame

        columns, rows = self.flat_table(_as_json(self))
        values = {name: [row.get(name) for row in rows] for name in columns}
        return pl.DataFrame(values, columns, strict=False)


def six_digits(number: float) -> str:
    """A number as a table writes it. A whole one may be a count or a position, so is not rounded.

    It keeps a point or an exponent, so that readers give its column the same type every time.
    """
    is_exact = number.is_integer() and abs(number) <= 2**53
    return repr(number if is_exact else float(f"{number:.6g}"))


def _filled(rows: list[Record]) -> list[str]:
    """The names that the rows have, in the order of the fullest row."""
    fullest_first = sorted({tuple(row): None for row in rows}, key=len, reverse=True)
    return list(dict.fromkeys(name for names in fullest_first for name in names))


def _flatten(record: Record, prefix: str, row: Record) -> Record:
    for name, value in record.items():
        column = (
            prefix if name in _LEFT_OUT_OF_COLUMN_NAMES else f"{prefix}_{name}" if prefix else name
        )
        if isinstance(value, dict):
            _flatten(value, column, row)
        elif isinstance(value, list):
            row[column or name] = "|".join(map(_label, value))
        elif value is not None:
            row[column or name] = value
    return row


def _label(entry: Any) -> str:
    """An object in a list is shown by its first field, such as a theorem by its number."""
    if isinstance(entry, dict):
        return _label(next(iter(entry.values())))
    if isinstance(entry, list):
        return f"[{', '.join(map(_label, entry))}]"
    return six_digits(entry) if isinstance(entry, float) else str(entry)


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(entry) for entry in value]
    if isinstance(value, dict):
        return {name: _as_json(entry) for name, entry in value.items()}
    return _as_json(vars(value)) if is_dataclass(value) else value

"""Putting vectors and matrices into one order of the sites, by their ids.

Each function takes plain arrays too, and leaves them as they are.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from rareweak.data import joins
from rareweak.data.matrices import LabelledMatrix
from rareweak.data.messages import quoted
from rareweak.data.vectors import LabelledVector
from rareweak.errors import invalid
from rareweak.lazy import pl


def site_ids(data: Any) -> pl.Series | None:
    """The ids of a vector, or of a matrix's columns."""
    if isinstance(data, LabelledMatrix):
        return data.column_ids
    return data.ids if isinstance(data, LabelledVector) else None


def row_names(data: Any) -> list[str] | None:
    """The ids of a matrix's rows."""
    ids = data.row_ids if isinstance(data, LabelledMatrix) else None
    return None if ids is None else ids.to_list()


def aligned(data: Any, name: str, ids: pl.Series | None, owner: str) -> Any:
    """`data` with its sites in the order of `ids`, which are those of the argument `owner`.

    A model is a law of all its sites together, so they must be the same sites.
    """
    if ids is None:
        return data
    if isinstance(data, LabelledMatrix) and joins.is_turned(ids, data.column_ids, data.row_ids):
        data = data.transposed()
    if (own := site_ids(data)) is None:
        return data
    places, join = joins.by_id(owner, ids, name, own)
    if join.unmatched:
        counts = (
            f"lacks {join.only_first} of the sites of {owner}, and has {join.only_second} others"
        )
        raise invalid((name,), f"{counts}, such as {quoted(join.unmatched[0])}.")
    values = np.asarray(data)[..., places]
    if isinstance(data, LabelledMatrix):
        return LabelledMatrix(values, data.row_ids, ids, origin=data.origin)
    return LabelledVector(values, ids, origin=data.origin)


def square(matrix: Any, name: str) -> tuple[Any, pl.Series | None]:
    """The values of a matrix with its rows in the order of its columns, and their ids."""
    if not isinstance(matrix, LabelledMatrix):
        return matrix, None
    rows, columns = matrix.row_ids, matrix.column_ids
    if rows is None or columns is None:
        return matrix.values, columns if rows is None else rows
    if joins.overlap(rows, columns) != len(columns):
        return matrix.values, rows  # R rewrites the ids in a header, but keeps their order
    return matrix.values[joins.by_id(name, columns, name, rows)[0]], columns

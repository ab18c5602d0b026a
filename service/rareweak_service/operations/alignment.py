"""Putting arrays from files into one order of the sites, by their ids."""

import dataclasses
from typing import Any

import numpy as np

from rareweak.errors import invalid
from rareweak_service.operations import joins
from rareweak_service.readers.data import quoted
from rareweak_service.schemas.references import named


def site_ids(array: Any) -> Any:
    """The ids along the last axis, if it came from a file that has them."""
    source = getattr(array, "source", None)
    return None if source is None else source.columns


def aligned(array: Any, name: str, ids: Any, owner: str) -> Any:
    """`array` with its sites in the order of `ids`, which are those of `owner`.

    A model is a law of all its sites together, so they must be the same sites.
    """
    source = getattr(array, "source", None)
    if ids is None or source is None:
        return array
    if joins.is_turned(ids, source.columns, source.rows):
        array, source = array.T, source.transposed()
    if source.columns is None:
        return array
    places, join = joins.by_id(owner, ids, name, source.columns)
    if join.unmatched:
        counts = (
            f"lacks {join.only_first} of the sites of {owner}, and has {join.only_second} others"
        )
        raise invalid((name,), f"{counts}, such as {quoted(join.unmatched[0])}.")
    return named(array[..., places], dataclasses.replace(source, columns=ids))


def square(matrix: Any, name: str) -> Any:
    """The matrix with its rows in the order of its columns, and their ids or None."""
    source = getattr(matrix, "source", None)
    if source is None or source.rows is None or source.columns is None:
        return matrix, source and (source.columns if source.rows is None else source.rows)
    if joins.overlap(source.rows, source.columns) != len(source.columns):
        return matrix, source.rows  # R rewrites the ids in a header, but keeps their order
    return np.asarray(matrix)[
        joins.by_id(name, source.columns, name, source.rows)[0]
    ], source.columns

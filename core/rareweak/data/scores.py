"""Matching scores with the matrix that gives their correlation, or with null scores."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rareweak.arrays import Bools, Ints
from rareweak.data import joins, panel_join
from rareweak.data.alignment import site_ids, square
from rareweak.data.joins import Join
from rareweak.data.matrices import LabelledMatrix
from rareweak.data.variant_matching import match_variants
from rareweak.data.vectors import SiteScores
from rareweak.errors import invalid
from rareweak.lazy import pl


class JoinedScores(NamedTuple):
    """A matrix, and where each score is in it."""

    matrix: Any
    members: Ints
    """The scores that it has. The others are not in the set."""
    places: Ints | None
    """Of every score: -1 if it has none, or its id is repeated. None if they are in its order."""
    join: Join | None


def join_scores(z: SiteScores, matrix: Any, name: str, is_used: Bools) -> JoinedScores:
    """By id where both have ids, and otherwise in order. `name` is the matrix's argument."""
    if name == "correlation":
        is_labelled = isinstance(matrix, LabelledMatrix)
        matrix, others = square(matrix.in_memory() if is_labelled else matrix, name)
        if others is not None and matrix.shape != (len(others),) * 2:
            raise invalid((name,), f"has shape {matrix.shape}, so is not square.")
    else:
        others = site_ids(matrix)
    if z.ids is None or others is None:
        has_ids = others is not None or (z.ids is not None and matrix is not None)
        join = joins.by_position("z", name, len(z)) if has_ids else None
        return JoinedScores(matrix, np.arange(len(z)), None, join)
    own, theirs = pl.DataFrame({"id": z.ids}), pl.DataFrame({"id": others})
    match = match_variants(own, theirs, is_used)
    join = panel_join.report(name, own, theirs, match)
    return JoinedScores(matrix, np.flatnonzero(match.namesakes >= 0), match.columns, join)

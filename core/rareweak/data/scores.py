"""Matching scores with what gives their correlation: a matrix, null scores or a panel."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rareweak.data import joins
from rareweak.data.alignment import site_ids, square
from rareweak.data.joins import Join
from rareweak.data.matrices import ColumnSource, Genotypes, LabelledMatrix, MatrixView
from rareweak.data.messages import quoted
from rareweak.errors import invalid
from rareweak.inputs import InputFile
from rareweak.lazy import pl


class JoinedScores(NamedTuple):
    """The scores that the matrix has too, and that matrix in their order."""

    z: Any
    correlation: Any
    null_scores: Any
    joins: list[Join] | None
    inputs: list[InputFile]


class JoinedPanel(NamedTuple):
    """A panel with a column for each score. It is constant where the panel lacks the site."""

    panel: ColumnSource
    variants: pl.DataFrame | None
    """The scores' places on the genome, if the panel has them."""
    join: Join


def join_scores(z: Any, correlation: Any, null_scores: Any) -> JoinedScores:
    """Match by id where both sides have ids, and otherwise by position."""
    ids, reports = site_ids(z), None
    matrix = correlation if null_scores is None else null_scores
    if null_scores is None:
        name, dense = "correlation", isinstance(correlation, LabelledMatrix)
        correlation, others = square(correlation.in_memory() if dense else correlation, name)
        if others is not None and correlation.shape != (len(others),) * 2:
            raise invalid((name,), f"has shape {correlation.shape}, so is not square.")
    else:
        name, others = "null_scores", site_ids(null_scores)
    kept = z
    if ids is not None and others is not None:
        places, report = joins.by_id("z", ids, name, others)
        kept, places, reports = z.values[places >= 0], places[places >= 0], [report]
        if null_scores is None:
            correlation = correlation[np.ix_(places, places)]
        else:
            null_scores = np.asarray(null_scores)[:, places]
    elif others is not None or (ids is not None and not (correlation is null_scores is None)):
        reports = [joins.by_position("z", name, int(np.size(z)))]
    if ids is not None and np.isnan(kept).any():
        site = int(np.flatnonzero(np.isnan(z))[0])
        raise invalid(("z", site), f"is nan: {quoted(ids[site])} has no score. Remove it, or scan.")
    inputs = joins.joined_files(
        reports[0] if reports else joins.by_position("z", name, 0), z, matrix
    )
    return JoinedScores(kept, correlation, null_scores, reports, inputs)


def join_panel(names: Any, count: int, panel: Any, *, has_places: bool = False) -> JoinedPanel:
    """For `count` scores with these `names`. Scores without names are named 0, 1, 2 and so on.

    Scores that have their own places on the genome are given only the alleles.
    """
    genotypes = Genotypes.of(panel, "panel")
    if genotypes.row_ids is not None or genotypes.column_ids is not None:
        names = pl.Series(np.arange(count) if names is None else names).cast(pl.String)
        ids = genotypes.column_ids, genotypes.row_ids
        if genotypes.variants is None and joins.is_turned(names, *ids):
            genotypes = genotypes.transposed()
    if genotypes.column_ids is None:
        return JoinedPanel(MatrixView(genotypes), None, joins.by_position("z", "panel", count))
    # An id that several variants have, such as the alleles of one, matches none of them.
    sites = genotypes.column_ids
    columns, report = joins.by_id("z", _single(names, sites), "panel", _single(sites, names))
    variants = genotypes.variants
    if variants is not None:
        variants = variants.drop("chromosome", "position") if has_places else variants
        variants = variants.select(pl.all().gather(pl.Series(columns).replace(-1, None)))
    return JoinedPanel(MatrixView(genotypes, columns=columns), variants, report)


def _single(ids: pl.Series, others: pl.Series) -> pl.Series:
    """With null for each that is repeated and among the `others`."""
    shared = ids.filter(joins.among(ids, others))
    repeated = shared.filter(shared.is_duplicated())
    return ids.set(ids.is_in(repeated.implode()).fill_null(False), None) if len(repeated) else ids

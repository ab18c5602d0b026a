"""A graph as a table with a row for each edge: its two ends, and perhaps a weight."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rareweak.data.graphs import Edges
from rareweak.data.messages import listing
from rareweak.errors import InputError
from rareweak.inputs import LeftOut
from rareweak.io.dataset import Dataset
from rareweak.io.layout import CORNERS, NO_NAME, LoneHeaderError, is_number, names_ids
from rareweak.io.tables import TextTable

_THINGS = ("node", "site", "gene", "protein", "spot", "cell", "vertex", "id", "interactor")
_ENDS = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    *(
        (f"{thing}{gap}{first}", f"{thing}{gap}{second}")
        for thing in _THINGS
        for gap in ("", "_", " ")
        for first, second in ("12", "ab")
    ),
)
_WEIGHTS = ("weight", "weights", "combined_score", "score")
_ADVICE = "Name the two ends, and then any weight, as `columns`."


def edges(dataset: Dataset, names: Sequence[str]) -> Edges:
    """From the columns with these `names`, or else those that the header or their number shows."""
    if len(names) not in (0, 2, 3):
        raise InputError(f"columns has {len(names)} names. {_ADVICE}")
    table = _table(dataset, names)
    columns = [table.column(name) for name in names] or _columns(table)
    if len(set(columns)) < len(columns):
        raise InputError(f"columns names one column twice. {_ADVICE}")
    sources, targets = (table.texts(column) for column in columns[:2])
    is_unnamed = (sources.is_in([*NO_NAME, ""]) | targets.is_in([*NO_NAME, ""])).fill_null(True)
    if is_unnamed.any():
        raise InputError(f"edge {is_unnamed.arg_true()[0] + 1} lacks one of its ends.")
    weights = table.finite_numbers(columns[2]) if len(columns) > 2 else None
    if weights is not None and np.isnan(weights).any():
        raise InputError(f"edge {np.isnan(weights).argmax() + 1} lacks its weight.")
    kept = sources != targets
    roles = dict(zip(("source", "target", "weight"), map(table.title, columns), strict=False))
    loops = LeftOut("edges", "from a site to itself", table.height - int(kept.sum()))
    return Edges(
        sources.filter(kept),
        targets.filter(kept),
        None if weights is None else weights[kept.to_numpy()],
        origin=dataset.origin(roles, [loops], "edge_list"),
    )


def _table(dataset: Dataset, names: Sequence[str]) -> TextTable:
    """A first row such as `node1 node2` is an edge, and no header, if those sites come again."""
    try:
        known = [*names, *(end for pair in _ENDS for end in pair)]
        table = TextTable.read(dataset.path, dataset.limit, known)
    except LoneHeaderError:
        table = None
    if table is not None:
        ends, first = range(min(table.width, 2)), (table.header or [])[:2]
        is_weighed = table.width > 2 and table.header and not is_number(table.header[2])
        if is_weighed or not any(table.texts(end).is_in(first).any() for end in ends):
            return table
    return TextTable.read(dataset.path, dataset.limit, None)


def _columns(table: TextTable) -> list[int]:
    weight = table.find(*_WEIGHTS)
    weights = [] if weight is None else [weight]
    for pair in _ENDS:
        if set(pair) <= set(table.names):
            return [*map(table.names.index, pair), *weights]
    others = [column for column in range(table.width) if column != weight]
    if (
        len(others) == 3
        and table.header
        and (table.names[0] in CORNERS or names_ids(table.names[0]))
    ):
        others = others[1:] if not names_ids(table.names[1]) else others
    if len(others) == 2:
        return [*others, *weights]
    if table.width == 3 and not table.header and not table.is_text(2):
        return [0, 1, 2]  # as NetworkX and igraph write a weighted graph
    if table.width == 1:
        raise InputError("it has one column, where each edge needs two.")
    titles = listing([table.title(column) for column in range(table.width)])
    raise InputError(f"its edges may be any two of {titles}. {_ADVICE}")

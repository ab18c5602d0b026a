"""What says which sites are neighbours: a list of edges, coordinates, or places on a genome."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Floats
from rareweak.data import joins
from rareweak.data.container import Container
from rareweak.data.messages import quoted
from rareweak.data.vectors import LabelledVector
from rareweak.errors import invalid
from rareweak.lazy import pl


@dataclass(frozen=True, eq=False)
class Edges(Container):
    """The two ends of each edge as text, and their weights if they have any."""

    sources: pl.Series
    targets: pl.Series
    weights: Floats | None = None

    def __post_init__(self) -> None:
        self._check_ids("sources", len(self.targets))
        self._check_ids("targets", len(self.sources))

    def ends(self) -> pl.Series:
        """The source and then the target of each edge in turn."""
        both = pl.concat([self.sources.alias("site"), self.targets.alias("site")])
        return both.gather(np.arange(len(both)).reshape(2, -1).T.ravel())

    def numbers(self) -> Floats | None:
        """The ends as [edge, 2], if every one is a number."""
        numbers = self.ends().cast(pl.Float64, strict=False)
        return None if numbers.has_nulls() else numbers.to_numpy().reshape(-1, 2)

    def are_names(self, ids: pl.Series | None) -> bool:
        """Whether the ends name sites of data with these `ids`, or count the sites from 0.

        Names may be numbers too, as Entrez ids are. Where both readings fit, it is an error.
        """
        numbers = self.numbers()
        if numbers is None or ids is None:
            return numbers is None
        ends = self.ends()
        is_id = joins.among(ends, ids)
        if not is_id.any() or (ids == pl.int_range(len(ids), eager=True).cast(pl.String)).all():
            return False
        if is_id.all() or numbers.max() >= len(ids):
            return True
        found, lacking = (quoted(ends.filter(which)[0]) for which in (is_id, ~is_id))
        raise invalid(
            ("edges",),
            f"may name the sites of x or count them from 0: x has the id {found}, but not "
            f"{lacking}. Give n if they are counted, or else list every site in x.",
        )


@dataclass(frozen=True, eq=False)
class SitePositions(LabelledVector):
    """The position of each site in bases, and its chromosome if there are several."""

    chromosomes: pl.Series | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_ids("chromosomes", len(self.values))

"""What `locate` returns."""

from dataclasses import dataclass, fields
from typing import Literal

from rareweak.calibration.results import Result, StatisticResult
from rareweak.frames import Columns, Record
from rareweak.inputs import LeftOut


@dataclass(frozen=True)
class LocatedRegion:
    """A set of sites that stands out."""

    id: str
    """A given set's own; `first-last` for a segment; `centre:radius` for a neighbourhood."""
    sites: list[int] | list[str]
    """Numbers from 0, unless the data name them."""
    z: float
    """The root of its likelihood ratio, with the sign of its excess of +1."""
    adjusted_p_value: float
    """Allows for every set that was searched."""
    at_floor: bool
    """Whether no draw reached it, so that `adjusted_p_value` is only an upper bound."""
    called: int
    """Its sites with a call."""
    count: int
    """Those of them at +1."""
    expected: float
    """The mean of `count` under the null."""
    chromosome: str | None = None
    start: int | None = None
    """With `end`, its first and last position, if the model has them on one chromosome."""
    end: int | None = None


@dataclass(frozen=True)
class Overview:
    """The data as the picture shows them. Where sites are many, a point stands for several."""

    kind: Literal["track", "map"]
    x: list[float]
    """Along a track: the position in bases, or else the place among the sites."""
    share: list[float]
    """Of +1 among the point's calls."""
    region: list[int]
    """The rank from 1 of the best significant region that has a site in the point, or 0."""
    y: list[float] | None = None
    """Of a map. In a lattice, `x` is the column and this is the row."""
    chromosomes: list[str] | None = None
    """Of each point of a track that has them."""
    unit: Literal["site", "base", "coordinate"] = "site"


@dataclass(frozen=True)
class Located(Result):
    """The answer of a search: whether any set stands out, and which."""

    regions: list[LocatedRegion]
    """In order, the ten best and any others that are significant. No two share a site."""
    candidates: int
    """The number of sets that were searched."""
    level: float
    model_check: StatisticResult | None = None
    """The agreement of sites two steps apart. A small p-value says that the model does not fit,
    or that there is much signal. It is left out if the graph has no such sites."""
    overview: Overview | None = None
    """Left out if the sites have no places."""
    left_out: list[LeftOut] | None = None
    """The sites, members and sets that did not count, by reason."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["regions"])

    @classmethod
    def table_columns(cls, result: Record, filled: list[str]) -> Columns:
        """Every field of a region, with or without a place. Its sites go last, as they are many."""
        names = (field.name for field in fields(LocatedRegion) if field.name != "sites")
        return dict.fromkeys(names) | {"chromosome": str, "start": int, "end": int, "sites": str}

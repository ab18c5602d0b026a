"""Where a model's sites lie. This serves `locate` and its picture, and never changes a law."""

from dataclasses import dataclass

from scipy import sparse

from rareweak.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Track:
    """Sites along chromosomes."""

    order: Ints
    """The sites, by chromosome and then by position."""
    is_joined: Bools
    """For each site in that order but the last, whether it is a neighbour of the next."""
    positions: Ints
    chromosome_codes: Ints
    """For each site, a place in `chromosomes`."""
    chromosomes: list[str] | None


@dataclass(frozen=True, eq=False)
class Layout:
    """What a model's constructor knew about its sites, beyond Q."""

    shape: tuple[int, ...] | None = None
    """Of a lattice."""
    periodic: bool = False
    coordinates: Floats | None = None
    """[site, axis]."""
    track: Track | None = None
    graph: sparse.csr_array | None = None
    """The edges of a model whose theta is 0, and whose Q therefore does not show them."""
    edge_coupling: float | None = None
    """The coupling at theta = 1 of an edge of weight 1."""
    joins_loosely: bool = False
    """Whether data that are joined by id may lack some of the sites, and have others."""
    has_no_order: bool = False
    """Whether the sites came only as names, so that nothing can be joined to them by position."""

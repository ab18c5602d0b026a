"""The kinds of Ising model. Each says what n it implies, and builds the library's model."""

import abc
import math
from collections.abc import Sized
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

import numpy as np
from pydantic import Field, Tag, ValidateAs
from typing_extensions import TypedDict

from rareweak import InputError, data, io, ising
from rareweak.arrays import Floats
from rareweak.ising.models.matrices import Convention
from rareweak.ising.models.unknowns import Parameter
from rareweak.lazy import pl
from rareweak.limits import InputLimits
from rareweak_service.schemas.base import BRANCH, Body
from rareweak_service.schemas.common import (
    AS_WRITTEN_BY_R,
    FIRST_FAULT,
    OR_ONLY_ONE,
    Couplings,
    Index,
    Integer,
    ListedNumbers,
    PerSite,
    Seed,
    SiteIndices,
    SiteNumbers,
    listed,
)
from rareweak_service.schemas.references import ColumnsRef, as_edges, as_site_table, or_dataset


def listed_sites(values: PerSite | None) -> int | None:
    """The n that a list with a number for each site implies."""
    return len(values) if isinstance(values, Sized) and len(values) > 1 else None


def _sites_reached(*indices: Floats) -> int | None:
    largest = max((np.max(ends) for ends in indices if len(ends)), default=math.nan)
    return int(largest) + 1 if 0 <= largest < InputLimits.sites else None


_Rows: TypeAlias = Annotated[list[ListedNumbers], FIRST_FAULT]
_SiteCovariates: TypeAlias = Annotated[
    Annotated[list[Annotated[Floats, listed(float | None)]], FIRST_FAULT, Tag(BRANCH)]
    | Annotated[Floats, listed(float | None), Tag(BRANCH)],
    or_dataset(as_site_table(io.read_site_covariates), ColumnsRef),
]
_End: TypeAlias = Annotated[Index, Tag(BRANCH)] | Annotated[str, Tag(BRANCH)]


class ModelSpec(Body):
    """What every kind has."""

    n: Annotated[int, Field(ge=1, le=InputLimits.sites), AS_WRITTEN_BY_R] | None = None
    """The number of sites; optional where the data or the model imply it."""
    field: PerSite | None = None
    """The known field: a number for each site, or one for all. The default is 0."""
    unknown: Annotated[list[Parameter], Field(max_length=2), OR_ONLY_ONE] = []  # noqa: RUF012
    """The parameters that are not known, and are left out. Tests and `locate` need no value for
    them, and `fit` estimates them. An unknown theta multiplies `dense` and `sparse`."""
    covariates: _SiteCovariates | None = None
    """A row for each site. Each column adds to the field with an unknown coefficient."""
    estimated: bool = False
    """It was fitted to data. Tests and power studies refuse such a model."""

    def implied_sites(self) -> int | None:
        """The n to use when neither `n` nor data give one."""
        return listed_sites(self.field)

    def shared(self) -> dict[str, Any]:
        """The arguments that every constructor takes."""
        return {"field": self.field, "unknown": self.unknown, "covariates": self.covariates}

    @abc.abstractmethod
    def build(self, n: int) -> ising.Model:
        """The model on `n` sites, unless its own fields fix their number."""


class _Scaled(ModelSpec):
    theta: float | None = None
    """Required, unless it is listed in `unknown`."""


class IndependentModel(ModelSpec):
    """Q = 0."""

    kind: Literal["independent"]
    probability: PerSite | None = None
    """Of +1, in place of `field`."""

    def implied_sites(self) -> int | None:
        return super().implied_sites() or listed_sites(self.probability)

    def build(self, n: int) -> ising.Model:
        return ising.independent(n=n, probability=self.probability, **self.shared())


class CurieWeissModel(_Scaled):
    """Every pair has coupling theta / n."""

    kind: Literal["curie_weiss"]

    def build(self, n: int) -> ising.Model:
        return ising.curie_weiss(self.theta, n=n, **self.shared())


class CycleModel(_Scaled):
    """Neighbours on a ring have coupling theta / 2."""

    kind: Literal["cycle"]

    def build(self, n: int) -> ising.Model:
        return ising.cycle(self.theta, n=n, **self.shared())


class Edge(TypedDict):
    """Two sites, counted from 0 or named. Either every edge has a weight, or none has."""

    source: _End
    target: _End
    weight: NotRequired[float]


def _as_edges(edges: list[Edge]) -> Floats | data.Edges:
    sources, targets = [edge["source"] for edge in edges], [edge["target"] for edge in edges]
    weights = [edge["weight"] for edge in edges if "weight" in edge]
    kinds = {isinstance(end, str) for end in (*sources, *targets)}
    if 0 < len(weights) < len(edges):
        raise ValueError("Give every edge a weight, or none")
    if len(kinds) > 1:
        raise ValueError("Name every site, or count them all from 0")
    if not weights and True not in kinds:
        return np.array([sources, targets]).T
    first, second = (pl.Series(ends).cast(pl.String) for ends in (sources, targets))
    return data.Edges(first, second, np.array(weights) if weights else None)


class GraphModel(_Scaled):
    """Each edge has coupling n theta / (2 edges), or a share of their total by its weight. An edge
    listed twice counts once. Sites that are named are joined to the data by name."""

    kind: Literal["graph"]
    edges: Annotated[
        Any,
        ValidateAs(Annotated[list[Edge], FIRST_FAULT], _as_edges),
        or_dataset(as_edges, ColumnsRef),
    ]

    def is_named(self, ids: Any) -> bool:
        """Whether the edges name their sites, for data with these ids."""
        return self.n is None and isinstance(self.edges, data.Edges) and self.edges.are_names(ids)

    def implied_sites(self) -> int | None:
        ends = self.edges.numbers() if isinstance(self.edges, data.Edges) else self.edges
        return super().implied_sites() or (None if ends is None else _sites_reached(ends))

    def build(self, n: int | None) -> ising.Model:
        try:
            return ising.graph(self.theta, self.edges, n=n, **self.shared())
        except InputError as error:
            match error.location:
                case ("edges", edge, int(end)):
                    error.location = ("edges", edge, ("source", "target")[end])
            raise


class SpatialModel(_Scaled):
    """A graph of the sites that are near each other in space."""

    kind: Literal["spatial"]
    coordinates: Annotated[_Rows, or_dataset(as_site_table(io.read_coordinates), ColumnsRef)]
    """A row for each site."""
    neighbours: Integer | None = None
    """Each site is joined to this many nearest ones, and to any that tie with the last of them."""
    radius: float | None = None
    """In place of `neighbours`: sites at most this far apart are joined."""

    def implied_sites(self) -> int | None:
        return max(len(self.coordinates), 1)

    def build(self, n: int) -> ising.Model:
        return ising.spatial(
            self.theta,
            self.coordinates,
            neighbours=self.neighbours,
            radius=self.radius,
            **self.shared(),
        )


class ChainModel(_Scaled):
    """A graph that joins each site to the next along its chromosome."""

    kind: Literal["chain"]
    positions: Annotated[ListedNumbers, or_dataset(as_site_table(io.read_positions), ColumnsRef)]
    """Of each site in bases, in any order."""
    chromosomes: (
        Annotated[list[Annotated[str, Tag(BRANCH)] | Annotated[int, Tag(BRANCH)]], FIRST_FAULT]
        | None
    ) = None
    """Of each site, unless `positions` is a file that has them."""
    max_gap: float | None = None
    """Successive sites that are more bases apart than this are not joined."""

    def implied_sites(self) -> int | None:
        return max(len(self.positions), 1)

    def build(self, n: int) -> ising.Model:
        return ising.chain(
            self.theta,
            self.positions,
            chromosomes=self.chromosomes,
            max_gap=self.max_gap,
            **self.shared(),
        )


class LatticeModel(_Scaled):
    """A graph on a grid, with sites in row-major order."""

    kind: Literal["lattice"]
    shape: Annotated[list[Integer], Field(max_length=24), FIRST_FAULT]
    periodic: bool = True
    """Whether opposite edges are joined, which makes a torus. If not, the edges are free."""

    def implied_sites(self) -> int | None:
        return max(math.prod(self.shape), 1)

    def build(self, n: int) -> ising.Model:
        return ising.lattice(self.theta, self.shape, periodic=self.periodic, **self.shared())


class RegularModel(_Scaled):
    """A random graph in which every site has `degree` neighbours."""

    kind: Literal["regular"]
    degree: Integer
    graph_seed: Seed = 0

    def build(self, n: int) -> ising.Model:
        return ising.regular(
            self.theta, self.degree, n=n, graph_seed=self.graph_seed, **self.shared()
        )


class ErdosRenyiModel(_Scaled):
    """A random graph that holds each edge independently."""

    kind: Literal["erdos_renyi"]
    edge_probability: float
    graph_seed: Seed = 0

    def build(self, n: int) -> ising.Model:
        return ising.erdos_renyi(
            self.theta, self.edge_probability, n=n, graph_seed=self.graph_seed, **self.shared()
        )


class _GivenCouplings(ModelSpec):
    convention: Convention = "spin"
    """`zero_one` reads the couplings and the field as W and t of exp(y'Wy / 2 + t'y), y in 0/1."""


class DenseModel(_GivenCouplings):
    """Q in full: symmetric, and zero on its diagonal."""

    kind: Literal["dense"]
    q: Couplings

    def implied_sites(self) -> int | None:
        return max(len(self.q), 1)

    def build(self, n: int) -> ising.Model:
        return ising.from_matrix(self.q, convention=self.convention, **self.shared())


class SparseModel(_GivenCouplings):
    """The coupled pairs, counted from 0: each once, or in both directions with equal values."""

    kind: Literal["sparse"]
    rows: SiteIndices
    cols: SiteIndices
    values: SiteNumbers

    def implied_sites(self) -> int | None:
        return super().implied_sites() or _sites_reached(self.rows, self.cols)

    def build(self, n: int) -> ising.Model:
        return ising.from_pairs(
            self.rows, self.cols, self.values, n=n, convention=self.convention, **self.shared()
        )


AnyModel: TypeAlias = Annotated[
    IndependentModel
    | CurieWeissModel
    | CycleModel
    | GraphModel
    | SpatialModel
    | ChainModel
    | LatticeModel
    | RegularModel
    | ErdosRenyiModel
    | DenseModel
    | SparseModel,
    Field(discriminator="kind"),
]

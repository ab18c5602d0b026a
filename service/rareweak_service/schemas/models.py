"""The kinds of Ising model. Each says what n it implies, and builds the library's model."""

import abc
import math
from collections.abc import Sized
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, ValidateAs
from typing_extensions import TypedDict

from rareweak import InputError, ising
from rareweak.arrays import Floats
from rareweak.ising.models.matrices import Convention
from rareweak.limits import InputLimits
from rareweak_service.schemas.base import Body
from rareweak_service.schemas.common import (
    AS_WRITTEN_BY_R,
    FIRST_FAULT,
    Couplings,
    Index,
    Integer,
    PerSite,
    Seed,
    SiteIndices,
    SiteNumbers,
)
from rareweak_service.schemas.references import as_matrix, or_dataset


def listed_sites(values: PerSite | None) -> int | None:
    """The n that a list with a number for each site implies."""
    return len(values) if isinstance(values, Sized) and len(values) > 1 else None


def _sites_reached(*indices: Floats) -> int | None:
    largest = max((np.max(ends) for ends in indices if len(ends)), default=math.nan)
    return int(largest) + 1 if 0 <= largest < InputLimits.sites else None


class ModelSpec(Body):
    """What every kind has."""

    n: Annotated[int, Field(ge=1, le=InputLimits.sites), AS_WRITTEN_BY_R] | None = None
    """The number of sites; optional where the data or the model imply it."""
    field: PerSite | None = None
    """The known field: a number for each site, or one for all. The default is 0."""
    estimated: bool = False
    """It was fitted to data. Tests and power studies refuse such a model."""

    def implied_sites(self) -> int | None:
        """The n to use when neither `n` nor data give one."""
        return listed_sites(self.field)

    @abc.abstractmethod
    def build(self, n: int) -> ising.Model:
        """The model on `n` sites, unless its own fields fix their number."""


class IndependentModel(ModelSpec):
    """Q = 0."""

    kind: Literal["independent"]
    probability: PerSite | None = None
    """Of +1, in place of `field`."""

    def implied_sites(self) -> int | None:
        return super().implied_sites() or listed_sites(self.probability)

    def build(self, n: int) -> ising.Model:
        return ising.independent(n=n, field=self.field, probability=self.probability)


class CurieWeissModel(ModelSpec):
    """Every pair has coupling theta / n."""

    kind: Literal["curie_weiss"]
    theta: float

    def build(self, n: int) -> ising.Model:
        return ising.curie_weiss(self.theta, n=n, field=self.field)


class CycleModel(ModelSpec):
    """Neighbours on a ring have coupling theta / 2."""

    kind: Literal["cycle"]
    theta: float

    def build(self, n: int) -> ising.Model:
        return ising.cycle(self.theta, n=n, field=self.field)


class Edge(TypedDict):
    """Two sites, counted from 0."""

    source: Index
    target: Index


def _edge_array(edges: list[Edge]) -> Floats:
    return np.array([[edge["source"] for edge in edges], [edge["target"] for edge in edges]]).T


class GraphModel(ModelSpec):
    """Each edge has coupling n theta / (2 edges). An edge listed twice counts once."""

    kind: Literal["graph"]
    theta: float
    edges: Annotated[
        Floats, ValidateAs(Annotated[list[Edge], FIRST_FAULT], _edge_array), or_dataset(as_matrix)
    ]

    def implied_sites(self) -> int | None:
        return super().implied_sites() or _sites_reached(self.edges)

    def build(self, n: int) -> ising.Model:
        try:
            return ising.graph(self.theta, self.edges, n=n, field=self.field)
        except InputError as error:
            match error.location:
                case ("edges", edge, int(end)):
                    error.location = ("edges", edge, ("source", "target")[end])
            raise


class LatticeModel(ModelSpec):
    """A graph on a torus, with sites in row-major order."""

    kind: Literal["lattice"]
    theta: float
    shape: Annotated[list[Integer], Field(max_length=24), FIRST_FAULT]

    def implied_sites(self) -> int | None:
        return max(math.prod(self.shape), 1)

    def build(self, n: int) -> ising.Model:
        return ising.lattice(self.theta, self.shape, field=self.field)


class RegularModel(ModelSpec):
    """A random graph in which every site has `degree` neighbours."""

    kind: Literal["regular"]
    theta: float
    degree: Integer
    graph_seed: Seed = 0

    def build(self, n: int) -> ising.Model:
        return ising.regular(
            self.theta, self.degree, n=n, graph_seed=self.graph_seed, field=self.field
        )


class ErdosRenyiModel(ModelSpec):
    """A random graph that holds each edge independently."""

    kind: Literal["erdos_renyi"]
    theta: float
    edge_probability: float
    graph_seed: Seed = 0

    def build(self, n: int) -> ising.Model:
        return ising.erdos_renyi(
            self.theta, self.edge_probability, n=n, graph_seed=self.graph_seed, field=self.field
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
        return ising.from_matrix(self.q, field=self.field, convention=self.convention)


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
            self.rows, self.cols, self.values, n=n, field=self.field, convention=self.convention
        )


AnyModel: TypeAlias = Annotated[
    IndependentModel
    | CurieWeissModel
    | CycleModel
    | GraphModel
    | LatticeModel
    | RegularModel
    | ErdosRenyiModel
    | DenseModel
    | SparseModel,
    Field(discriminator="kind"),
]

"""Tests of a binary vector against an Ising model, P(x) ~ exp(x'Qx / 2 + field'x)."""

from rareweak.calibration.critical import CriticalValues
from rareweak.ising.across_rows import AcrossRows
from rareweak.ising.estimating import fit
from rareweak.ising.locating.operation import locate
from rareweak.ising.locating.plot import plot
from rareweak.ising.locating.results import Located, LocatedRegion, Overview
from rareweak.ising.models.layout import Layout, Track
from rareweak.ising.models.matrices import from_matrix, from_pairs
from rareweak.ising.models.model import Model
from rareweak.ising.models.named import (
    curie_weiss,
    cycle,
    erdos_renyi,
    independent,
    lattice,
    regular,
)
from rareweak.ising.models.networks import chain, graph, spatial
from rareweak.ising.models.unknowns import Unknowns
from rareweak.ising.operations import (
    Batch,
    Description,
    Samples,
    SpinResult,
    batch,
    describe,
    sample,
    test,
)
from rareweak.ising.theory import Norms, Theorem, Threshold
from rareweak.ising.unknown.estimates import Estimates, ParameterEstimate

__all__ = [
    "AcrossRows",
    "Batch",
    "CriticalValues",
    "Description",
    "Estimates",
    "Layout",
    "Located",
    "LocatedRegion",
    "Model",
    "Norms",
    "Overview",
    "ParameterEstimate",
    "Samples",
    "SpinResult",
    "Theorem",
    "Threshold",
    "Track",
    "Unknowns",
    "batch",
    "chain",
    "curie_weiss",
    "cycle",
    "describe",
    "erdos_renyi",
    "fit",
    "from_matrix",
    "from_pairs",
    "graph",
    "independent",
    "lattice",
    "locate",
    "plot",
    "regular",
    "sample",
    "spatial",
    "test",
]

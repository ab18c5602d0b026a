"""Tests of a binary vector against an Ising model, P(x) ~ exp(x'Qx / 2 + field'x)."""

from rareweak.calibration.critical import CriticalValues
from rareweak.ising.across_rows import AcrossRows
from rareweak.ising.fitting import fit
from rareweak.ising.models.matrices import from_matrix, from_pairs
from rareweak.ising.models.model import Model
from rareweak.ising.models.named import (
    curie_weiss,
    cycle,
    erdos_renyi,
    graph,
    independent,
    lattice,
    regular,
)
from rareweak.ising.operations import Batch, Description, Samples, batch, describe, sample, test
from rareweak.ising.theory import Norms, Theorem, Threshold

__all__ = [
    "AcrossRows",
    "Batch",
    "CriticalValues",
    "Description",
    "Model",
    "Norms",
    "Samples",
    "Theorem",
    "Threshold",
    "batch",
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
    "regular",
    "sample",
    "test",
]

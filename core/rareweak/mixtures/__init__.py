"""Tests of whether a few of many independent observations come from a signal law."""

from rareweak.mixtures.families.binary import BlockModel, SideInformation
from rareweak.mixtures.families.curie_weiss import CurieWeiss
from rareweak.mixtures.families.directions import SymmetricClusters, TwoDirections
from rareweak.mixtures.families.exponential import Exponential
from rareweak.mixtures.families.general import Custom, Discrete, PValues
from rareweak.mixtures.families.quadratic import Equicorrelated, HeteroscedasticNormal, LowRank
from rareweak.mixtures.families.shift import BrownianDrift, MultivariateNormal, Normal
from rareweak.mixtures.family import Family
from rareweak.mixtures.operations import MixtureResult, p_value, sample, test
from rareweak.statistics.suprema import Supremum

__all__ = [
    "BlockModel",
    "BrownianDrift",
    "CurieWeiss",
    "Custom",
    "Discrete",
    "Equicorrelated",
    "Exponential",
    "Family",
    "HeteroscedasticNormal",
    "LowRank",
    "MixtureResult",
    "MultivariateNormal",
    "Normal",
    "PValues",
    "SideInformation",
    "Supremum",
    "SymmetricClusters",
    "TwoDirections",
    "p_value",
    "sample",
    "test",
]

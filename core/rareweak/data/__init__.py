"""Containers that keep the ids, positions and alleles of data. `rareweak.io` reads files into them.

Tests and scans take these in place of arrays, and match them by id.
"""

from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes, LabelledMatrix
from rareweak.data.origin import Origin
from rareweak.data.phenotypes import Labels, Phenotype, Strata
from rareweak.data.site_sets import GeneSets, Regions, SlidingWindows
from rareweak.data.vectors import LabelledVector, SiteScores
from rareweak.inputs import InputFile, LeftOut

__all__ = [
    "GeneSets",
    "Genotypes",
    "InputFile",
    "Join",
    "LabelledMatrix",
    "LabelledVector",
    "Labels",
    "LeftOut",
    "Origin",
    "Phenotype",
    "Regions",
    "SiteScores",
    "SlidingWindows",
    "Strata",
]

"""Containers that keep the ids, positions and alleles of data. `rareweak.io` reads files into them.

Tests and scans take these in place of arrays, and match them by id.
"""

from rareweak.data.annotations import Annotations, Masks, SiteWeights
from rareweak.data.graphs import Edges, SitePositions
from rareweak.data.id_lists import PeopleIds, SiteIds
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes, LabelledMatrix
from rareweak.data.offsets import LocoPredictions
from rareweak.data.origin import Origin
from rareweak.data.phenotypes import Covariates, Labels, Phenotype, Strata, Trait
from rareweak.data.site_sets import GeneSets, Regions, SlidingWindows
from rareweak.data.vectors import LabelledVector, SiteScores
from rareweak.inputs import InputFile, LeftOut

__all__ = [
    "Annotations",
    "Covariates",
    "Edges",
    "GeneSets",
    "Genotypes",
    "InputFile",
    "Join",
    "LabelledMatrix",
    "LabelledVector",
    "Labels",
    "LeftOut",
    "LocoPredictions",
    "Masks",
    "Origin",
    "PeopleIds",
    "Phenotype",
    "Regions",
    "SiteIds",
    "SitePositions",
    "SiteScores",
    "SiteWeights",
    "SlidingWindows",
    "Strata",
    "Trait",
]

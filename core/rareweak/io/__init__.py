"""Reading users' files into the containers of `rareweak.data`.

Each format is a module of `rareweak.io.formats`, and `register` adds one from outside.
"""

from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection
from rareweak.io.reading import (
    read_covariates,
    read_genotypes,
    read_labels,
    read_matrix,
    read_offset,
    read_offsets,
    read_scores,
    read_strata,
    read_trait,
    read_vector,
)
from rareweak.io.reading_graphs import (
    read_coordinates,
    read_edges,
    read_positions,
    read_site_covariates,
    read_spins,
)
from rareweak.io.reading_sets import (
    read_annotations,
    read_masks,
    read_people_list,
    read_regions,
    read_sets,
    read_site_list,
    read_weights,
)
from rareweak.io.registry import open_dataset, register

__all__ = [
    "Contents",
    "Dataset",
    "FileFormat",
    "FileStart",
    "Selection",
    "open_dataset",
    "read_annotations",
    "read_coordinates",
    "read_covariates",
    "read_edges",
    "read_genotypes",
    "read_labels",
    "read_masks",
    "read_matrix",
    "read_offset",
    "read_offsets",
    "read_people_list",
    "read_positions",
    "read_regions",
    "read_scores",
    "read_sets",
    "read_site_covariates",
    "read_site_list",
    "read_spins",
    "read_strata",
    "read_trait",
    "read_vector",
    "read_weights",
    "register",
]

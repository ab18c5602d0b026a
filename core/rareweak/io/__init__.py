"""Reading users' files into the containers of `rareweak.data`.

Each format is a module of `rareweak.io.formats`, and `register` adds one from outside.
"""

from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection
from rareweak.io.reading import (
    read_genotypes,
    read_labels,
    read_matrix,
    read_regions,
    read_scores,
    read_sets,
    read_strata,
    read_vector,
)
from rareweak.io.registry import open_dataset, register

__all__ = [
    "Contents",
    "Dataset",
    "FileFormat",
    "FileStart",
    "Selection",
    "open_dataset",
    "read_genotypes",
    "read_labels",
    "read_matrix",
    "read_regions",
    "read_scores",
    "read_sets",
    "read_strata",
    "read_vector",
    "register",
]

"""The Mutation Annotation Format: a table with a row for each mutation in each tumour."""

from __future__ import annotations

import numpy as np
import scipy

from rareweak.data import (
    LabelledMatrix,
)
from rareweak.errors import InputError
from rareweak.io.tables import TextTable

_NON_SILENT = (
    *("frame_shift_del", "frame_shift_ins", "in_frame_del", "in_frame_ins", "missense_mutation"),
    *("nonsense_mutation", "nonstop_mutation", "splice_site", "translation_start_site"),
)
HEADERS = ("tumor_sample_barcode", "hugo_symbol", "variant_classification")


def is_maf(table: TextTable) -> bool:
    """Whether it is in the Mutation Annotation Format."""
    return all(table.find(name) is not None for name in HEADERS)


def mutations(table: TextTable) -> LabelledMatrix:
    """[tumour, gene]: 1 where it has a mutation that changes the protein."""
    tumours, genes, kinds = (table.texts(table.column(name)).fill_null("") for name in HEADERS)
    kept = kinds.str.to_lowercase().is_in(_NON_SILENT)
    if not kept.any():
        raise InputError("its Variant_Classification has no non-silent mutation.")
    rows, columns = tumours.unique().sort(), genes.filter(kept).unique().sort()
    places = rows.search_sorted(tumours.filter(kept)), columns.search_sorted(genes.filter(kept))
    counts = scipy.sparse.csc_array((np.ones(len(places[0])), places), (len(rows), len(columns)))
    return LabelledMatrix((counts > 0).astype(np.int8), rows, columns)

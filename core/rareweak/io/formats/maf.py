"""The Mutation Annotation Format: a table with a row for each mutation in each tumour.

The names of classes and of statuses are those of TCGA's specification 2.4.1, and of the GDC's.
"""

from __future__ import annotations

import numpy as np
import scipy

from rareweak.data import Genotypes, LeftOut
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import layout
from rareweak.io.dataset import Contents, Dataset, first_names
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

HEADERS = layout.MAF_HEADERS

_NON_SILENT = (
    *("frame_shift_del", "frame_shift_ins", "in_frame_del", "in_frame_ins", "missense_mutation"),
    *("nonsense_mutation", "nonstop_mutation", "splice_site", "translation_start_site"),
)
_ALL_NON_SILENT = "non_silent"
_SILENT = (
    *("silent", "intron", "3'utr", "5'utr", "3'flank", "5'flank", "igr", "rna"),
    *("splice_region", "targeted_region"),
)
_NOT_SOMATIC = "^(germline|loh$|wild.?type$|post.transcriptional)"
_PLACE = ("chromosome", "start_position")
_ALLELES = ("reference_allele", "tumor_seq_allele2")
_MOST_LISTED = 30

COLUMNS = (*HEADERS, *_PLACE, *_ALLELES, "mutation_status", "validation_status")
"""All that are read."""


def is_maf(table: TextTable) -> bool:
    """Whether it is in the Mutation Annotation Format."""
    return all(table.find(name) is not None for name in HEADERS)


def contents(dataset: Dataset, table: TextTable) -> Contents:
    """With the usual classes. A file with others is not refused until it is used."""
    found = _counted(dataset, table, _NON_SILENT)
    names = first_names(found.row_ids), first_names(found.column_ids)
    return Contents(dataset.format.name, list(found.shape), *names)


def mutations(dataset: Dataset, table: TextTable, classes: tuple[str, ...] | None) -> Genotypes:
    """[tumour, gene]: 1 where it has a somatic mutation of one of the `classes`."""
    kinds = table.texts(table.column(HEADERS[2])).fill_null("")
    if classes is None:
        used = kinds.filter(_is_somatic(table) & _genes(table).is_not_null())
        _require_known(used.filter(~used.str.to_lowercase().is_in([*_NON_SILENT, *_SILENT])))
        return _counted(dataset, table, _NON_SILENT)
    known = {_ALL_NON_SILENT, *_NON_SILENT, *_SILENT, *kinds.unique().str.to_lowercase()}
    for name in classes:
        if name.lower() not in known:
            problem = (
                f"`classes` has {quoted(name)}, which is no standard class and not in the file."
            )
            raise InputError(problem, ("classes",))
    chosen = tuple(name.lower() for name in classes)
    return _counted(dataset, table, chosen + _NON_SILENT * (_ALL_NON_SILENT in chosen))


def _require_known(unknown: pl.Series) -> None:
    if len(unknown):
        counts = (
            unknown.alias("class").value_counts().sort("count", "class", descending=[True, False])
        )
        listed = [f"{quoted(name)} ({count} rows)" for name, count in counts[:_MOST_LISTED].rows()]
        more = ", ..." if counts.height > _MOST_LISTED else ""
        raise InputError(
            f"its Variant_Classification has classes that are not standard: {', '.join(listed)}"
            f"{more}. List the classes that count in `classes` (--classes), where "
            f"{_ALL_NON_SILENT} stands for the standard ones that change a protein."
        )


def _counted(dataset: Dataset, table: TextTable, classes: tuple[str, ...]) -> Genotypes:
    places = [table.column(name) for name in HEADERS]
    tumours, genes = table.texts(places[0]).fill_null(""), _genes(table)
    if lacking := (tumours == "").sum():
        raise InputError(f"{lacking} of its rows have no Tumor_Sample_Barcode.")
    kinds = table.texts(places[2]).fill_null("")
    is_somatic, is_chosen = _is_somatic(table), kinds.str.to_lowercase().is_in(classes)
    in_gene = is_somatic & genes.is_not_null()
    others = kinds.filter(in_gene & ~is_chosen).alias("class").value_counts().sort("class")
    left_out = [
        LeftOut("rows", "germline, or otherwise not somatic", int((~is_somatic).sum())),
        LeftOut("rows", "in no known gene", int((is_somatic & ~in_gene).sum())),
        *(LeftOut("rows", f"of the class {quoted(name)}", count) for name, count in others.rows()),
    ]
    kept = in_gene & is_chosen
    rows, columns = tumours.unique().sort(), genes.filter(kept).unique().sort()
    row_of_each = rows.search_sorted(tumours)
    cells = row_of_each.filter(kept), columns.search_sorted(genes.filter(kept))
    counts = scipy.sparse.csc_array((np.ones(len(cells[0])), cells), (len(rows), len(columns)))
    distinct = row_of_each.filter(is_somatic & _is_first(table, tumours, is_somatic))
    headers = [(table.header or [])[place] for place in places]
    roles = dict(zip(("id", "site", "class"), headers, strict=True))
    return Genotypes(
        (counts > 0).astype(np.int8),
        rows,
        columns,
        somatic_mutations=np.bincount(distinct.to_numpy(), minlength=len(rows)),
        origin=dataset.origin(roles, left_out, "maf"),
    )


def _genes(table: TextTable) -> pl.Series:
    """Null outside genes, where the specification writes Unknown."""
    genes = table.texts(table.column(HEADERS[1])).fill_null("")
    return genes.set(genes.str.to_uppercase().is_in(["UNKNOWN", "", ".", "NA"]), None)


def _is_somatic(table: TextTable) -> pl.Series:
    """A row is somatic unless it says otherwise, as many files leave these columns blank."""
    found = pl.repeat(True, table.cells.height, eager=True)
    for name, pattern in (("mutation_status", _NOT_SOMATIC), ("validation_status", "^invalid$")):
        if (column := table.find(name)) is not None:
            found &= ~table.texts(column).fill_null("").str.to_lowercase().str.contains(pattern)
    return found


def _is_first(table: TextTable, *keys: pl.Series) -> pl.Series:
    """False where a row repeats a mutation, as for another transcript or another caller."""
    place, alleles = ([table.find(name) for name in names] for names in (_PLACE, _ALLELES))
    if place[1] is None:
        return pl.repeat(True, table.cells.height, eager=True)
    columns = [*keys, *(table.texts(column) for column in (*place, *alleles) if column is not None)]
    frame = pl.DataFrame({str(number): column for number, column in enumerate(columns)})
    return frame.to_struct().is_first_distinct() | table.values(place[1]).is_null()

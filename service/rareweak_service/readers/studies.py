"""Tables that their columns identify: association results, and mutations."""

import math

import numpy as np
import polars as pl
from scipy import sparse, special

from rareweak import InputError
from rareweak.arrays import Floats
from rareweak_service.readers.data import Labelled
from rareweak_service.readers.plink import variant_ids
from rareweak_service.readers.tables import Table

_NON_SILENT = (
    *("frame_shift_del", "frame_shift_ins", "in_frame_del", "in_frame_ins", "missense_mutation"),
    *("nonsense_mutation", "nonstop_mutation", "splice_site", "translation_start_site"),
)
_MAF_COLUMNS = ("tumor_sample_barcode", "hugo_symbol", "variant_classification")
_LOG_P_COLUMNS = ("log10p", "log10_p", "neg_log10_p")
_DEEPEST = 1e9  # stands for a log p-value of inf

HEADERS = (*_MAF_COLUMNS, "chrom")


def is_association(table: Table) -> bool:
    """Whether it is the output of PLINK 2's --glm or of regenie."""
    needed = (["chrom"], ["pos", "genpos"], ["id"], ["z_stat", "p", *_LOG_P_COLUMNS])
    return all(table.find(*names) is not None for names in needed)


def additive(table: Table) -> Table:
    """Without the rows for covariates and other models, where a TEST column marks them."""
    test = table.find("test")
    if test is None or table.find("snp", "id") is None:
        return table
    kept = table.texts(test).str.to_uppercase().is_in(["ADD"])
    if not kept.any():
        raise InputError("none of its rows has the TEST ADD.")
    return table.where(kept)


def association(table: Table, column: str | None) -> Labelled:
    """The z-scores, or the named column."""
    values = _scores(table) if column is None else table.numbers([table.column(column)])[:, 0]
    position = table.column("pos" if table.find("pos") is not None else "genpos")
    chromosomes = table.texts(table.column("chrom")).fill_null("")
    sites = pl.DataFrame({"chromosome": chromosomes, "position": table.positions(position)})
    ids = table.texts(table.column("id"))
    counted, other = table.find("alt", "allele1"), table.find("ref", "allele0")
    if counted is not None and other is not None:
        ids = variant_ids(
            sites.with_columns(id=ids, counted=table.texts(counted), other=table.texts(other))
        )
    return Labelled(values, columns=ids.fill_null("."), sites=sites, is_derived=column is None)


def _scores(table: Table) -> Floats:
    """From the p-value where there is no z, since that holds any correction that was made."""

    def read(*names: str) -> Floats | None:
        column = table.find(*names)
        return None if column is None else table.numbers([column])[:, 0]

    if (z := read("z_stat")) is not None:
        return z
    effects, logs = read("t_stat", "z_or_f_stat", "t_or_f_stat", "beta"), read(*_LOG_P_COLUMNS)
    if logs is None:
        # PLINK writes p-values that are too small for a double, such as 2.1e-400.
        parts = table.values(table.column("p")).str.to_lowercase().str.split_exact("e", 1)
        digits, power = (part.cast(pl.Float64, strict=False) for part in parts.struct.unnest())
        table.numbers([table.column("p")])  # which names a cell that is no number
        logs = -(digits.log10().clip(-324) + power.fill_null(0)).to_numpy()
    if np.any(logs < 0):
        raise InputError("it has a p-value above 1.")
    sizes = -special.ndtri_exp(-np.minimum(logs, _DEEPEST) * math.log(10) - math.log(2))
    return np.asarray(sizes if effects is None else np.copysign(sizes, effects))


def is_maf(table: Table) -> bool:
    """Whether it is in the Mutation Annotation Format."""
    return all(table.find(name) is not None for name in _MAF_COLUMNS)


def mutations(table: Table) -> Labelled:
    """[tumour, gene]: 1 where it has a mutation that changes the protein."""
    tumours, genes, kinds = (table.texts(table.column(name)).fill_null("") for name in _MAF_COLUMNS)
    kept = kinds.str.to_lowercase().is_in(_NON_SILENT)
    if not kept.any():
        raise InputError("its Variant_Classification has no non-silent mutation.")
    rows, columns = tumours.unique().sort(), genes.filter(kept).unique().sort()
    places = rows.search_sorted(tumours.filter(kept)), columns.search_sorted(genes.filter(kept))
    counts = sparse.csc_array((np.ones(len(places[0])), places), (len(rows), len(columns)))
    return Labelled((counts > 0).astype(np.int8), rows, columns)

"""Association results: the tables that PLINK 2's --glm and regenie write."""

from __future__ import annotations

import math

import numpy as np
import scipy

from rareweak.arrays import Floats
from rareweak.data import (
    SiteScores,
)
from rareweak.data.variants import variant_ids
from rareweak.errors import InputError
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_LOG_P_COLUMNS = ("log10p", "log10_p", "neg_log10_p")
_DEEPEST = 1e9  # stands for a log p-value of inf

HEADERS = ("chrom",)


def is_association(table: TextTable) -> bool:
    """Whether it is the output of PLINK 2's --glm or of regenie."""
    needed = (["chrom"], ["pos", "genpos"], ["id"], ["z_stat", "p", *_LOG_P_COLUMNS])
    return all(table.find(*names) is not None for names in needed)


def additive(table: TextTable) -> TextTable:
    """Without the rows for covariates and other models, where a TEST column marks them."""
    test = table.find("test")
    if test is None or table.find("snp", "id") is None:
        return table
    kept = table.texts(test).str.to_uppercase().is_in(["ADD"])
    if not kept.any():
        raise InputError("none of its rows has the TEST ADD.")
    return table.where(kept)


def scores(table: TextTable, column: str | None) -> SiteScores:
    """The z-scores, or the named column."""
    values = _z_scores(table) if column is None else table.numbers([table.column(column)])[:, 0]
    position = table.column("pos" if table.find("pos") is not None else "genpos")
    chromosomes = table.texts(table.column("chrom")).fill_null("")
    sites = pl.DataFrame({"chromosome": chromosomes, "position": table.positions(position)})
    ids = table.texts(table.column("id"))
    counted, other = table.find("alt", "allele1"), table.find("ref", "allele0")
    if counted is not None and other is not None:
        ids = variant_ids(
            sites.with_columns(id=ids, counted=table.texts(counted), other=table.texts(other))
        )
    return SiteScores(values, ids.fill_null("."), sites, is_derived=column is None)


def _z_scores(table: TextTable) -> Floats:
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
    sizes = -scipy.special.ndtri_exp(-np.minimum(logs, _DEEPEST) * math.log(10) - math.log(2))
    return np.asarray(sizes if effects is None else np.copysign(sizes, effects))

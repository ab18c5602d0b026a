"""Association results: the tables that PLINK 2's --glm and regenie write."""

from __future__ import annotations

import math

import numpy as np
import scipy

from rareweak.arrays import Floats
from rareweak.data import LeftOut, SiteScores
from rareweak.data.variants import variant_ids
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.tables import TableFile, TextTable
from rareweak.lazy import pl

_LOG_P_COLUMNS = ("log10p", "log10_p", "neg_log10_p")
_EFFECT_COLUMNS = ("t_stat", "z_or_f_stat", "t_or_f_stat", "beta")
_DEEPEST = 1e9  # stands for a log p-value of inf
_LEAST_DOUBLE = 1e-300

HEADERS = ("chrom",)
OTHER_TEST = "TEST is not ADD"
NO_ADDITIVE_ROW = "none of its rows has the TEST ADD."


def is_association(table: TextTable) -> bool:
    """Whether it is the output of PLINK 2's --glm or of regenie."""
    needed = (["chrom"], ["pos", "genpos"], ["id"], ["z_stat", "p", *_LOG_P_COLUMNS])
    return all(table.find(*names) is not None for names in needed)


def test_column(table: TextTable) -> int | None:
    """The column that tells a site's row from those for covariates and other models."""
    return None if table.find("snp", "id") is None else table.find("test")


def additive(table: TextTable) -> TextTable:
    """The rows whose TEST is ADD, if it has such a column."""
    test = test_column(table)
    if test is None:
        return table
    tests = table.texts(test)
    if tests.eq_missing("ADD").all():
        return table
    return table.where(tests.str.contains("(?i)^add$").fill_null(False))


def scores(dataset: Dataset, file: TableFile, selection: Selection) -> SiteScores:
    """The z-scores, or the named column. Only one piece of the file is held as text at a time."""
    top, roles = file.top, _roles(file.top, selection)
    parts, other_tests = [], 0
    for piece in file.pieces(roles.values()):
        table = additive(piece)
        other_tests += piece.height - table.height
        if table.height:
            parts.append(_sites(table, roles))
    if not parts:
        raise InputError(NO_ADDITIVE_ROW)
    sites = pl.concat(parts, rechunk=False)
    origin = dataset.origin(
        {role: top.title(column) for role, column in roles.items()},
        [LeftOut("rows", OTHER_TEST, other_tests)],
        "regenie" if top.find("pos") is None else "plink2_glm",
    )
    places, is_derived = sites.select("chromosome", "position"), selection.column is None
    return SiteScores(sites["value"].to_numpy(), sites["id"], places, is_derived, origin=origin)


def _roles(top: TextTable, selection: Selection) -> dict[str, int]:
    """The columns to read. A z comes from the p-value if need be, which holds any correction."""
    roles = {
        "id": top.column(selection.id_column or "id"),
        "chromosome": top.column("chrom"),
        "position": top.column("pos" if top.find("pos") is not None else "genpos"),
        "counted": top.find("alt", "allele1"),
        "other": top.find("ref", "allele0"),
        "test": test_column(top),
        "value": top.column(selection.column) if selection.column else top.find("z_stat"),
    }
    if roles["value"] is None:
        roles |= {"neg_log10_p": top.find(*_LOG_P_COLUMNS), "sign": top.find(*_EFFECT_COLUMNS)}
        roles["p"] = top.column("p") if roles["neg_log10_p"] is None else None
    return {role: column for role, column in roles.items() if column is not None}


def _sites(table: TextTable, roles: dict[str, int]) -> pl.DataFrame:
    values = table.numbers([roles["value"]])[:, 0] if "value" in roles else _z_scores(table, roles)
    sites = pl.DataFrame(
        {
            "id": table.texts(roles["id"]).fill_null("."),
            "chromosome": table.texts(roles["chromosome"]).fill_null(""),
            "position": table.positions(roles["position"]),
            "value": values,
        }
    )
    if roles.keys() >= {"counted", "other"} and (sites["id"] == ".").any():
        alleles = {role: table.texts(roles[role]) for role in ("counted", "other")}
        sites = sites.with_columns(id=variant_ids(sites.with_columns(**alleles)).fill_null("."))
    return sites


def _z_scores(table: TextTable, roles: dict[str, int]) -> Floats:
    if "p" in roles:
        logs = _neg_log10(table, roles["p"])
    else:
        logs = table.numbers([roles["neg_log10_p"]])[:, 0]
    if np.any(logs < 0):
        raise InputError("it has a p-value above 1.")
    sizes = -scipy.special.ndtri_exp(-np.minimum(logs, _DEEPEST) * math.log(10) - math.log(2))
    if "sign" in roles:
        sizes = np.copysign(sizes, table.numbers([roles["sign"]])[:, 0])
    return np.asarray(sizes)


def _neg_log10(table: TextTable, column: int) -> Floats:
    """PLINK writes p-values that are too small for a double, such as 2.1e-400."""
    p = table.numbers([column])[:, 0]
    if np.any(p < 0):
        raise InputError("it has a negative p-value.")
    logs: Floats = -np.log10(np.maximum(p, _LEAST_DOUBLE))
    if len(tiny := np.flatnonzero(p < _LEAST_DOUBLE)):
        words = table.texts(column).gather(tiny).str.to_lowercase().str.replace(",", ".")
        parts = words.str.split_exact("e", 1).struct.unnest()
        digits, power = (part.cast(pl.Float64, strict=False) for part in parts)
        logs[tiny] = -(digits.log10().clip(-324) + power.fill_null(0)).to_numpy()
    return logs

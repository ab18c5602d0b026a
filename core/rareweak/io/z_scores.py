"""z-scores from what a table holds: p-values, or effects and their standard errors."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import scipy

from rareweak.arrays import Bools, Floats
from rareweak.data.messages import quoted
from rareweak.data.vectors import MAX_SCORE
from rareweak.errors import InputError
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_DEEPEST = 1e9  # stands for a log p-value of inf
_LEAST_DOUBLE = 1e-300
_NEG_LOG10_OF_ZERO = 324


def effects(table: TextTable, roles: Mapping[str, int]) -> Floats | None:
    """On a scale where 0 is none. The GWAS Catalog's files have both columns, and fill one."""
    from_ratios = log_odds_ratios(table, roles)
    if "effect" not in roles:
        return from_ratios
    given = table.column_numbers(roles["effect"])
    return given if from_ratios is None else np.where(np.isnan(given), from_ratios, given)


def log_odds_ratios(table: TextTable, roles: Mapping[str, int]) -> Floats | None:
    """Infinite for an allele that one group lacks."""
    if "odds_ratio" not in roles:
        return None
    ratios = table.column_numbers(roles["odds_ratio"])
    table.require(~(ratios < 0), roles["odds_ratio"], "an odds ratio cannot be negative")
    with np.errstate(divide="ignore"):
        return np.log(ratios)


def derive(
    table: TextTable, roles: Mapping[str, int], effect: Floats | None, se: Floats | None
) -> tuple[Floats, Bools]:
    """The scores, and which of them have no direction.

    They come from the p-value wherever there is one, since that holds any correction of the tail.
    """
    stated = None
    if "z" in roles:
        stated = table.column_numbers(roles["z"])
    elif effect is not None and se is not None:
        stated = effect / np.where((se > 0) & np.isfinite(effect), se, np.nan)
    if (found := _neg_log10_p(table, roles)) is None:
        assert stated is not None
        return np.clip(stated, -MAX_SCORE, MAX_SCORE), np.zeros(table.height, np.bool_)
    logs, is_zero = found
    sizes = -scipy.special.ndtri_exp(-np.minimum(logs, _DEEPEST) * math.log(10) - math.log(2))
    if stated is not None:  # a p-value that was written as 0 has lost its size
        sizes = np.where(is_zero & ~np.isnan(stated), np.minimum(np.abs(stated), MAX_SCORE), sizes)
    signs = table.column_numbers(roles["t"]) if "t" in roles else np.full(table.height, np.nan)
    for better in (effect, stated if "z" in roles else None):
        signs = signs if better is None else np.where(np.isnan(better), signs, better)
    return np.where(signs < 0, -sizes, sizes), np.isnan(signs) & ~np.isnan(sizes)


def require_no_p_values(values: Floats, header: str) -> None:
    """For a column that nothing shows to be of z-scores."""
    known = values[~np.isnan(values)]
    if len(known) and known.min() >= 0 and known.max() <= 1:
        raise InputError(
            f"{quoted(header)} lies wholly from 0 to 1, as p-values do. In a table, name it as "
            "the p_column; or, if it does hold z-scores, give it the header z."
        )


def _neg_log10_p(table: TextTable, roles: Mapping[str, int]) -> tuple[Floats, Bools] | None:
    """With whether each p-value is given as 0."""
    for role, factor in (("neg_log10_p", 1), ("log10_p", -1), ("ln_p", -1 / math.log(10))):
        if role in roles:
            logs = factor * table.column_numbers(roles[role])
            table.require(~(logs < 0), roles[role], "that is a p-value above 1")
            return logs, np.isinf(logs)
    if "p" not in roles:
        return None
    p = table.column_numbers(roles["p"])
    rule = "a p-value is from 0 to 1. For its -log10, give neg_log10_p_column"
    table.require(~((p < 0) | (p > 1)), roles["p"], rule)
    logs = -np.log10(np.maximum(p, _LEAST_DOUBLE))
    if len(tiny := np.flatnonzero(p < _LEAST_DOUBLE)):
        logs[tiny] = _neg_log10_of_text(table.texts(roles["p"]).gather(tiny))
    is_zero = np.isinf(logs)
    return np.where(is_zero, _NEG_LOG10_OF_ZERO, logs), is_zero


def _neg_log10_of_text(words: pl.Series) -> Floats:
    """PLINK writes p-values that are too small for a double, such as 2.1e-400."""
    parts = words.str.to_lowercase().str.replace(",", ".").str.split_exact("e", 1).struct.unnest()
    digits, power = (part.cast(pl.Float64, strict=False) for part in parts)
    return -(digits.log10() + power.fill_null(0)).to_numpy()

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

SIGNED_ROLES = ("z", "effect", "odds_ratio", "t")

_DEEPEST = 1e9  # stands for a log p-value of inf
_LEAST_DOUBLE = 1e-300
_NEG_LOG10_OF_ZERO = 324


def effects(table: TextTable, roles: Mapping[str, int]) -> Floats | None:
    """On a scale where 0 is none."""
    if "effect" in roles:
        return table.column_numbers(roles["effect"])
    if "odds_ratio" not in roles:
        return None
    ratios = table.column_numbers(roles["odds_ratio"])
    table.require(~(ratios < 0), roles["odds_ratio"], "an odds ratio cannot be negative")
    return np.log(np.maximum(ratios, _LEAST_DOUBLE))


def derive(
    table: TextTable, roles: Mapping[str, int], effect: Floats | None, se: Floats | None
) -> Floats:
    """From the p-value wherever there is one, since that holds any correction of the tail."""
    stated = None
    if "z" in roles:
        stated = table.column_numbers(roles["z"])
    elif effect is not None and se is not None:
        stated = effect / np.where(se > 0, se, np.nan)
    if (found := _neg_log10_p(table, roles)) is None:
        assert stated is not None
        return np.clip(stated, -MAX_SCORE, MAX_SCORE)
    logs, is_zero = found
    sizes = -scipy.special.ndtri_exp(-np.minimum(logs, _DEEPEST) * math.log(10) - math.log(2))
    if stated is not None:  # a p-value that was written as 0 has lost its size
        sizes = np.where(is_zero & ~np.isnan(stated), np.minimum(np.abs(stated), MAX_SCORE), sizes)
    signs = stated if "z" in roles else effect
    if signs is None and "t" in roles:
        signs = table.column_numbers(roles["t"])
    return np.asarray(sizes if signs is None else np.where(signs < 0, -sizes, sizes))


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
    for role, sign in (("neg_log10_p", 1), ("log10_p", -1)):
        if role in roles:
            logs = sign * table.column_numbers(roles[role])
            table.require(~(logs < 0), roles[role], "that is a p-value above 1")
            return logs, np.isinf(logs)
    if "p" not in roles:
        return None
    p = table.column_numbers(roles["p"])
    rule = "a p-value is from 0 to 1. For logarithms, give neg_log10_p_column"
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

"""The parameters that a model leaves open: theta, the field, and coefficients of covariates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.data import Covariates, LabelledMatrix, LabelledVector
from rareweak.data.messages import quoted
from rareweak.errors import invalid
from rareweak.lazy import pl

Parameter: TypeAlias = Literal["theta", "field"]
Parameters: TypeAlias = Sequence[Parameter]
CovariatesLike: TypeAlias = ArrayLike | Covariates

MOST_COVARIATES = 100


@dataclass(frozen=True, eq=False)
class Unknowns:
    """What is open in Q = theta G and h = field + Z gamma.

    The model then holds G as its couplings if theta is open, and the known part of h as its field.
    """

    theta: bool
    field: bool
    covariates: LabelledMatrix | None
    """[site, covariate], with NaN where one is missing. Its rows are joined to the data's sites."""
    is_zero_one: bool = False
    """Whether the parameters are those of 0/1 data, so that theta also moves the spins' field."""

    @property
    def covariate_names(self) -> list[str]:
        names = None if self.covariates is None else self.covariates.column_ids
        return [] if names is None else names.to_list()

    @classmethod
    def of(cls, unknown: Parameters, covariates: CovariatesLike | None) -> Unknowns | None:
        """From a constructor's arguments. None if the model is known."""
        names = [unknown] if isinstance(unknown, str) else list(unknown)
        for index, name in enumerate(names):
            if name not in get_args(Parameter):
                raise invalid(("unknown", index), "must be theta or field.")
        if not names and covariates is None:
            return None
        matrix = None if covariates is None else _as_matrix(covariates)
        return cls("theta" in names, "field" in names, matrix)


def _as_matrix(covariates: Any) -> LabelledMatrix:
    """A column for each number, and an indicator for each group of a text but the first."""
    ids, origin, names = None, getattr(covariates, "origin", None), None
    if isinstance(covariates, Covariates):
        ids, (names, covariates) = covariates.ids, _with_indicators(covariates.values)
    elif isinstance(covariates, LabelledMatrix):
        ids, names = covariates.row_ids, covariates.column_ids
    elif isinstance(covariates, LabelledVector):
        ids = covariates.ids
    elif hasattr(covariates, "to_dummies"):  # a polars frame
        names, covariates = _with_indicators(covariates)
    is_one = np.ndim(covariates[:1] if isinstance(covariates, list) else covariates) == 1
    values = checks.numeric(covariates, "covariates", 1 if is_one else 2).astype(np.float64)
    checks.require(~np.isinf(values), values, "covariates", "covariates must be finite.")
    values = values[:, np.newaxis] if is_one else values
    _require_few(values.shape[1])
    if names is None:
        names = [f"covariate_{column + 1}" for column in range(values.shape[1])]
    for name in set(names) & set(get_args(Parameter)):
        raise invalid(("covariates",), f"has a column named {quoted(name)}, as a parameter is.")
    return LabelledMatrix(values, ids, pl.Series(names), origin=origin)


def _with_indicators(frame: pl.DataFrame) -> tuple[Any, Floats]:
    columns = {}
    for column in frame:
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            columns[column.name] = column.cast(pl.Float64)
            continue
        groups = column.cast(pl.String).drop_nulls().unique().sort()[1:]
        _require_few(len(columns) + len(groups))
        for group in groups:
            columns[f"{column.name}={group}"] = (column.cast(pl.String) == group).cast(pl.Float64)
    _require_few(len(columns))
    return list(columns), pl.DataFrame(columns).to_numpy()


def _require_few(count: int) -> None:
    if not 1 <= count <= MOST_COVARIATES:
        raise invalid(
            ("covariates",),
            f"has {count} columns, counting the groups of text; give 1 to {MOST_COVARIATES}.",
        )

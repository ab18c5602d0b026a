"""Requests to /v1/boundary."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import ValidateAs

from rareweak.arrays import Floats
from rareweak_service.schemas.base import Body, examples
from rareweak_service.schemas.common import FIRST_FAULT, Integer, Numbers
from rareweak_service.schemas.families import AnyFamily
from rareweak_service.schemas.models import AnyModel
from rareweak_service.schemas.references import as_numbers, or_dataset


def _with_infinities(values: list[float | None]) -> Floats:
    return np.array([np.inf if value is None else value for value in values], dtype=np.float64)


_Entries: TypeAlias = Annotated[
    Floats,
    ValidateAs(Annotated[list[float | None], FIRST_FAULT], _with_infinities),
    or_dataset(as_numbers),
]


class RateTable(Body):
    """The rate function I of log L / log n. It is linear between adjacent finite entries."""

    t: Numbers
    rate: _Entries
    """Null means infinity."""


class CumulantTable(Body):
    """The limit of log E L^lambda / log n. It should reach 2, unless it becomes infinite before."""

    lambdas: Numbers
    values: _Entries
    """Null means infinity."""


class QuantileTable(Body):
    """Cai and Wu's gamma: log L / log n at the null's n^-s quantile."""

    s: Numbers
    gamma: _Entries
    """Null marks a gap."""


class BoundaryRequest(Body):
    """Exactly one of `family`, `rate_function`, `cumulant` and `quantile_exponent`."""

    model_config = examples(
        {"family": {"kind": "normal", "r": 0.3}, "n": 1e6},
        {"rate_function": {"t": [-0.3, 0, 0.3], "rate": [0, None, 0.3]}},
    )

    family: AnyFamily | None = None
    rate_function: RateTable | None = None
    cumulant: CumulantTable | None = None
    quantile_exponent: QuantileTable | None = None
    n: float | None = None
    """With a family: also give the boundary at this number of observations, up to 1e100."""
    beta: float | None = None
    """With `n`: bound the best test's error at this sparsity."""


class _Varied(Body):
    family: AnyFamily
    """Its strength (`r`, or `mu` for `curie_weiss`) is varied, and need not be given."""
    n: float | None = None
    """Also answer at this number of observations."""


class CurveRequest(_Varied):
    """A family, and a range of its strength."""

    model_config = examples({"family": {"kind": "normal"}, "points": 11, "n": 1e4})

    r_min: float = 0.0
    r_max: float = 1.0
    points: Integer = 101


class InverseRequest(_Varied):
    """A family, and a sparsity."""

    model_config = examples({"family": {"kind": "normal"}, "beta": 0.7})

    beta: float
    """A fraction n^-beta of the observations is signal."""


class IsingBoundaryRequest(Body):
    """A model, and a signal in it."""

    model_config = examples(
        {
            "model": {"kind": "curie_weiss", "theta": 1, "n": 1000},
            "signals": 30,
            "strength": 0.5,
        }
    )

    model: AnyModel
    signals: Integer
    """s, the number of sites with signal."""
    strength: float
    """B, what the signal adds to their field."""

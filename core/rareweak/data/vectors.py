"""Vectors that keep their ids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rareweak.data.container import Container
from rareweak.lazy import pl


@dataclass(frozen=True, eq=False)
class LabelledVector(Container):
    """Numbers, and their ids if they have any."""

    values: NDArray[Any]
    """NaN is missing."""
    ids: pl.Series | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        self._check_ids("ids", len(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype=dtype, copy=copy)


@dataclass(frozen=True, eq=False)
class SiteScores(LabelledVector):
    """A score for each site, and the sites' places on the genome if they are known."""

    variants: pl.DataFrame | None = None
    """The `chromosome` and `position` of each site."""
    is_derived: bool = False
    """Whether these are z-scores that were worked out from an association file."""

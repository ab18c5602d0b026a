"""What the readers give."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from rareweak import InputError


@dataclass(frozen=True)
class Labelled:
    """A vector or a matrix, with the ids that its file gives."""

    values: Any
    """An array, a sparse matrix, or something on disk that answers `values[:, columns]`."""
    rows: pl.Series | None = None
    columns: pl.Series | None = None
    """A vector's ids are these."""
    sites: pl.DataFrame | None = None
    """For each column: `chromosome` and `position`; and in genotypes `counted` and `other`."""
    zero_is_missing: bool = False
    """As it is beside 1 and 2 in PLINK's phenotypes."""
    is_derived: bool = False
    """Whether these are z-scores that were worked out from an association file."""

    def __sizeof__(self) -> int:
        """For the cache, which cannot see into polars."""
        parts = (self.rows, self.columns, self.sites)
        return int(sum(part.estimated_size() for part in parts if part is not None))

    def transposed(self) -> "Labelled":
        if self.sites is not None:
            raise InputError("a genotype file has one orientation, and cannot be transposed.")
        return dataclasses.replace(self, values=self.values.T, rows=self.columns, columns=self.rows)

    def take(self, columns: NDArray[np.int64]) -> NDArray[Any]:
        """Some columns of a matrix, in memory. Missing genotypes are masked."""
        found = self.values[:, columns]
        values: NDArray[Any] = found.toarray() if sparse.issparse(found) else found
        return values


def require_size(size: float, limit: int) -> None:
    """Refuse what would take more than `limit` bytes of memory."""
    if size > limit:
        raise InputError(f"unpacked, it is larger than the limit of {limit} bytes.")


def quoted(text: object) -> str:
    """A short piece of a file, for a message."""
    return repr(str(text)[:40])


def listing(names: Any) -> str:
    """The first few names, for a message."""
    return ", ".join(map(quoted, names[:8])) + (", ..." if len(names) > 8 else "")

"""Matrices that keep their ids. They may stay on disk."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import scipy
from numpy.typing import DTypeLike, NDArray

from rareweak import checks
from rareweak.arrays import Bools, Ints
from rareweak.data import chromosomes
from rareweak.data.container import NO_LIMIT, Container, require_size
from rareweak.errors import InputError
from rareweak.lazy import pl


class ColumnSource(Protocol):
    """A matrix of which only `matrix[:, columns]` is asked, so that it may be on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, where: tuple[slice, Ints], /) -> Any: ...


@dataclass(frozen=True, eq=False)
class LabelledMatrix(Container):
    """Numbers, and the ids of their rows and columns if they have any."""

    values: Any
    """An array, a SciPy sparse matrix, or a `ColumnSource`."""
    row_ids: pl.Series | None = None
    column_ids: pl.Series | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.values, "shape"):
            object.__setattr__(self, "values", checks.numeric(self.values, "values", 2))
        self._check_ids("row_ids", self.shape[0])
        self._check_ids("column_ids", self.shape[-1])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        dense = self if type(self.values) is np.ndarray else self.in_memory()
        return np.array(dense.values, dtype=dtype, copy=copy)

    def take(self, columns: Ints) -> NDArray[Any]:
        """Some columns, in memory. Missing genotypes are masked."""
        found = self.values[:, columns]
        is_sparse = not isinstance(found, np.ndarray) and scipy.sparse.issparse(found)
        values: NDArray[Any] = found.toarray() if is_sparse else found
        return values

    def in_memory(self, limit: int = NO_LIMIT) -> Self:
        """A copy whose values are an array with NaN for missing, in at most `limit` bytes."""
        require_size(8 * math.prod(self.shape), limit)
        if isinstance(self.values, np.ndarray) and not np.ma.is_masked(self.values):
            return dataclasses.replace(self, values=np.array(self.values))
        values = self.take(np.arange(self.shape[1]))
        return dataclasses.replace(self, values=np.where(np.ma.getmask(values), np.nan, values))

    def transposed(self) -> Self:
        """With the columns as rows."""
        return dataclasses.replace(
            self, values=self.values.T, row_ids=self.column_ids, column_ids=self.row_ids
        )


@dataclass(frozen=True, eq=False)
class Genotypes(LabelledMatrix):
    """Copies of an allele, with a row for each individual and a column for each site."""

    variants: pl.DataFrame | None = None
    """Each site's `chromosome`, `position`, and `counted` and `other` allele. A table has none."""
    people: pl.DataFrame | None = None
    """For each row, those that the file has of `family`, `id`, `father`, `mother` and `sex`.

    All are text but `sex`, which is 1 for male and 2 for female. Null is unknown, as PLINK's 0 is;
    but the family 0 stays "0", since PLINK matches it as any other.
    """
    left_out_variants: pl.DataFrame | None = None
    """The `id`, `chromosome` and `position` of the file's variants that are not sites."""
    somatic_mutations: Ints | None = None
    """Of a MAF: each tumour's count of distinct somatic mutations, silent ones included."""

    @classmethod
    def of(cls, matrix: Any, name: str) -> Genotypes:
        """From any matrix. `name` is the argument that it was given as."""
        if isinstance(matrix, Genotypes):
            return matrix
        if isinstance(matrix, LabelledMatrix):
            return cls(**vars(matrix))
        is_matrix = len(getattr(matrix, "shape", ())) == 2
        return cls(matrix if is_matrix else checks.numeric(matrix, name, 2))

    def on_x_or_y(self) -> Bools:
        """Which sites are on Y, or on X and not marked as pseudo-autosomal. A table has none."""
        if self.variants is None:
            return np.zeros(self.shape[1], dtype=np.bool_)
        return chromosomes.of_variants(self.variants).is_on("X", "Y")

    def transposed(self) -> Self:
        if self.variants is not None:
            raise InputError("a genotype file has one orientation, and cannot be transposed.")
        return dataclasses.replace(super().transposed(), people=None, somatic_mutations=None)

"""A dataset in the place of an array."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, GetPydanticSchema, PrivateAttr
from pydantic_core import core_schema
from scipy import sparse

from rareweak import InputError
from rareweak_service.schemas.base import BRANCH, Body

if TYPE_CHECKING:
    from rareweak_service.readers.data import Labelled
    from rareweak_service.readers.dataset import Dataset

Value = TypeVar("Value")


class Named(np.ndarray[Any, np.dtype[Any]]):
    """An array from a file. Whatever is computed from it has no `source`."""

    source: "Labelled | None" = None


class DatasetRef(Body):
    """An uploaded file, and the part of it to use."""

    dataset: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """Its id."""
    column: str | None = None
    """Of a table that has several."""
    array: str | None = None
    """Of a .npz file that has several."""
    transpose: bool = False
    """Read the columns as rows. Where ids show the orientation, this is not needed."""
    haplotypes: bool = False
    """Of a phased VCF: two rows of 0/1 for each individual, with ids that end in _1 and _2."""

    _files: "Dataset" = PrivateAttr()

    def model_post_init(self, open_dataset: Any, /) -> None:
        self._files = open_dataset(self.dataset)

    @property
    def files(self) -> "Dataset":
        return self._files

    def vector(self) -> "Labelled":
        return self._files.vector(self.column, self.array)

    def texts(self) -> "Labelled":
        return self._files.texts(self.column, self.array)

    def matrix(self, without: tuple[str, ...] = ()) -> "Labelled":
        found = self._files.matrix(self.array, self.haplotypes, without)
        if len(found.values.shape) != 2 or self.column:
            raise InputError("it gives one column, where a matrix is needed.")
        return found.transposed() if self.transpose else found


def reading(name: str, read: Callable[[], Value]) -> Value:
    """`read()`, with any fault of the file laid at the field `name`."""
    try:
        return read()
    except InputError as error:
        raise InputError(f"{name}: {error}", (name,)) from None


def as_vector(reference: DatasetRef) -> Named:
    """All of it, in memory."""
    found = reference.vector()
    return named(found.values.astype(np.float64), found)


def as_matrix(reference: DatasetRef) -> Named:
    """All of it, in memory."""
    found = reference.matrix()
    return named(reference.files.in_memory(found), found)


def as_couplings(reference: DatasetRef) -> Any:
    """A sparse matrix stays sparse."""
    values = reference.matrix().values
    return values if sparse.issparse(values) else as_matrix(reference)


def named(values: Any, source: "Labelled") -> Named:
    """The values, with the ids of `source`."""
    array: Named = values.view(Named)
    array.source = source
    return array


def or_dataset(read: Any = None, kind: type[DatasetRef] = DatasetRef) -> GetPydanticSchema:
    """Lets a field be a reference too, which `read` replaces by its data."""

    def resolve(value: Any) -> Any:
        return read(value) if isinstance(value, DatasetRef) else value

    def schema(source: Any, handler: Any) -> core_schema.CoreSchema:
        members: Any = [(handler(source), BRANCH), (handler.generate_schema(kind), BRANCH)]
        either = core_schema.union_schema(members, mode="left_to_right")
        return core_schema.no_info_after_validator_function(resolve, either) if read else either

    return GetPydanticSchema(schema)

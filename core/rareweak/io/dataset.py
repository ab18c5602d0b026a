"""What a format declares, and a dataset: the file or files of one format, ready to be read."""

from __future__ import annotations

import dataclasses
import functools
import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from rareweak import cache
from rareweak.data import (
    Annotations,
    Covariates,
    GeneSets,
    LabelledMatrix,
    LabelledVector,
    LocoPredictions,
    Masks,
    Origin,
    Phenotype,
    Regions,
    SiteScores,
    SiteWeights,
)
from rareweak.data.container import NO_LIMIT, Container
from rareweak.data.vectors import MAX_SCORE
from rareweak.errors import InputError
from rareweak.inputs import LeftOut
from rareweak.io.z_scores import require_no_p_values
from rareweak.lazy import pl

Found = TypeVar("Found", bound=Container)

ONLY_FILE = "file"
"""The part that a file plays in a format without companions."""

_MOST_NAMES = 1000
_TOO_MANY_FOR_CHANCE = 10  # z-scores that all lie from 0 to 1


@dataclass(frozen=True)
class FileStart:
    """What a file's format is recognised from."""

    suffix: str
    """In lower case with its dot, and without .gz or .zst. It is empty if the file has no name."""
    content: bytes
    """The first `SIZE` bytes, after decompression."""
    SIZE: ClassVar[int] = 2**16


@dataclass(frozen=True)
class Selection:
    """The part of a dataset that is wanted."""

    column: str | None = None
    """Of a table that has several."""
    array: str | None = None
    """Of a .npz file that has several."""
    without: tuple[str, ...] = ()
    """Columns of a table to leave out of a matrix."""
    id_column: str | None = None
    """Of a table whose header does not show it."""
    columns: tuple[str, ...] = ()
    """Of covariates. Without any, all but the ids."""
    numeric: bool = False
    """Whether a phenotype must be numbers."""
    format: str | None = None
    """Of sets or regions: the format that the user stated, which settles what is ambiguous."""
    counted_from: int | None = None
    """Of regions: what the file calls a chromosome's first base."""
    keep_filtered: bool = False
    """Keep the variants that fail FILTER."""
    dosages: bool | None = None
    """Read dosages, or hard calls. None leaves it to the format."""
    classes: tuple[str, ...] | None = None
    """The values of a MAF's Variant_Classification that count."""
    roles: tuple[tuple[str, str], ...] = ()
    """Of summary statistics: the header for each role, such as `p`, where it is no known one."""
    test: str | None = None
    """Of summary statistics: the value of TEST in the rows to read."""


@dataclass(frozen=True)
class Contents:
    """What a dataset holds."""

    format: str
    shape: list[int]
    """Of its data, without ids; for genotypes, individuals by sites."""
    row_names: list[str] | None = None
    """The first 1000."""
    column_names: list[str] | None = None
    """The first 1000."""
    arrays: list[str] | None = None
    """Of a .npz file. `shape` is that of the first."""
    counted_allele: str | None = None
    has_header: bool | None = None
    """Of a table."""


Reader: TypeAlias = Callable[["Dataset", Selection], Found]


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """A format: how it is recognised, and a reader for each thing that it can give.

    A reader takes a `Dataset` and a `Selection`, and raises `InputError` for a faulty file.
    """

    name: str
    """Stored with each dataset of a service, so it must never change."""
    recognise: Callable[[FileStart], bool]
    """It may raise `InputError`, to refuse a file with the reason."""
    parts: tuple[str, ...] = (ONLY_FILE,)
    """For a format of several files, their suffixes without the dot: the main file, and then its
    companions."""
    optional: tuple[str, ...] = ()
    """Those of the companions that it can do without."""
    tables: tuple[str, ...] = ()
    """Those of the companions that are tables too, and whose path stands only for themselves."""
    matrix: Reader[LabelledMatrix] | None = None
    """A genotype format returns `Genotypes`."""
    haplotypes: Reader[LabelledMatrix] | None = None
    vector: Reader[LabelledVector] | None = None
    """The default is a `matrix` of one row or column."""
    scores: Reader[SiteScores] | None = None
    """For summary statistics. The default takes the `vector` as z-scores."""
    phenotype: Reader[Phenotype] | None = None
    """For labels and strata. The default is the `vector`."""
    covariates: Reader[Covariates] | None = None
    predictions: Reader[LocoPredictions] | None = None
    """For an offset that differs by chromosome."""
    sets: Reader[GeneSets] | None = None
    regions: Reader[Regions] | None = None
    annotations: Reader[Annotations] | None = None
    masks: Reader[Masks] | None = None
    weights: Reader[SiteWeights] | None = None
    describe: Callable[[Dataset], Contents] | None = None
    """The default describes the first of `matrix`, `vector`, `regions` and `sets` that it has."""
    counted_allele: str | None = None
    """Which allele its genotypes count, in words."""


class Dataset:
    """A file with its companions, and their format. `open_dataset` makes one from a path.

    Parameters
    ----------
    file_format : FileFormat
    files : mapping of str to Path
        Each file, by the part that it plays in the format.
    scratch : Path, optional
        A folder of its own, for copies that are quicker to read. Give it only for files that
        never change, since what is read from them is then cached.
    limit : int, optional
        The bytes of memory that the files may be unpacked to.
    has_name : bool, optional
        False for an upload, which need not have had a name to show its format.
    """

    def __init__(
        self,
        file_format: FileFormat,
        files: Mapping[str, Path],
        scratch: Path | None = None,
        limit: int = NO_LIMIT,
        *,
        has_name: bool = True,
    ) -> None:
        self.format, self.files, self.limit = file_format, dict(files), limit
        self._given_scratch, self.has_name = scratch, has_name
        self.parsed: Any = None
        """What the format parsed for `contents`, for its next reader to take over."""
        self.expected_columns: tuple[str, ...] = ()
        """Set while several readers want these columns, so that a table is parsed once for all."""

    @property
    def path(self) -> Path:
        """The main file."""
        return self.files[self.format.parts[0]]

    @functools.cached_property
    def scratch(self) -> Path:
        """A folder for copies. A temporary one lasts as long as this object."""
        if self._given_scratch:
            return self._given_scratch
        folder = Path(tempfile.mkdtemp(prefix="rareweak-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def origin(
        self,
        columns: Mapping[str, str | list[str] | None] | None = None,
        left_out: Iterable[LeftOut] = (),
        format_name: str | None = None,
    ) -> Origin:
        """For a reader's container. `columns` gives headers by role; a role with None is unused.

        `format_name` is for a format that a table turned out to have, such as `regenie`.
        """
        used = {
            role: [names] if isinstance(names, str) else names
            for role, names in (columns or {}).items()
            if names
        }
        return Origin(self.path.resolve(), format_name or self.format.name, used, tuple(left_out))

    def contents(self) -> Contents:
        """Describe the files, which also checks them."""
        if self.format.describe:
            return self.format.describe(self)
        if self.format.matrix:
            return self.matrix_contents(Selection())
        if self.format.vector:
            vector = self.vector(Selection())
            return Contents(self.format.name, [len(vector)], first_names(vector.ids))
        if self.format.regions:
            ids = list(dict.fromkeys(span[0] for span in self.regions(Selection()).spans))
        else:
            ids = list(self.sets(Selection()).members)
        return Contents(self.format.name, [len(ids)], first_names(ids))

    def matrix_contents(self, selection: Selection) -> Contents:
        found = self.matrix(selection)
        names = first_names(found.row_ids), first_names(found.column_ids)
        counted = self.format.counted_allele
        return Contents(self.format.name, list(found.shape), *names, counted_allele=counted)

    def matrix(self, selection: Selection) -> LabelledMatrix:
        """It has one axis, if that is what a NumPy file holds."""
        return self._cached(self.format.matrix, selection, "numbers")

    def haplotypes(self, selection: Selection) -> LabelledMatrix:
        return self._cached(self.format.haplotypes, selection, "the haplotypes of a VCF")

    def vector(self, selection: Selection) -> LabelledVector:
        if self.format.vector:
            return self._cached(self.format.vector, selection, "numbers")
        found = self.matrix(Selection(array=selection.array))
        if selection.column or math.prod(found.shape) != max(found.shape):
            raise InputError(
                f"it has shape {found.shape} and no named columns, where a vector is needed."
            )
        return LabelledVector(found.in_memory(self.limit).values.ravel(), origin=found.origin)

    def scores(self, selection: Selection) -> SiteScores:
        if self.format.scores:
            return self._cached(self.format.scores, selection, "summary statistics")
        found = self.vector(selection)
        values = np.clip(found.values.astype(np.float64), -MAX_SCORE, MAX_SCORE)
        if len(values) >= _TOO_MANY_FOR_CHANCE:  # an array has no header to settle it
            require_no_p_values(values, "the array")
        return SiteScores(values, found.ids, origin=found.origin)

    def phenotype(self, selection: Selection) -> Phenotype:
        if self.format.phenotype:
            return self._read(self.format.phenotype, selection, "phenotypes")
        found = self.vector(selection)
        numbers = pl.Series(found.values.astype(np.float64), nan_to_null=True)
        return Phenotype(numbers.cast(pl.String), found.ids, origin=found.origin)

    def covariates(self, selection: Selection) -> Covariates:
        return self._read(self.format.covariates, selection, "covariates")

    def predictions(self, selection: Selection) -> LocoPredictions:
        return self._read(self.format.predictions, selection, "predictions")

    def sets(self, selection: Selection) -> GeneSets:
        return self._read(self.format.sets, selection, "gene sets")

    def regions(self, selection: Selection) -> Regions:
        return self._read(self.format.regions, selection, "regions")

    def annotations(self, selection: Selection) -> Annotations:
        return self._read(self.format.annotations, selection, "annotations")

    def masks(self, selection: Selection) -> Masks:
        return self._read(self.format.masks, selection, "masks")

    def weights(self, selection: Selection) -> SiteWeights:
        return self._read(self.format.weights, selection, "weights")

    def _read(self, reader: Reader[Found] | None, selection: Selection, wanted: str) -> Found:
        if reader is None:
            raise InputError(f"it is a {self.format.name} file, where {wanted} are needed.")
        found = reader(self, selection)
        return found if found.origin else dataclasses.replace(found, origin=self.origin())

    def _cached(self, reader: Reader[Found] | None, selection: Selection, wanted: str) -> Found:
        read = functools.partial(self._read, reader, selection, wanted)
        if self._given_scratch is None:
            return read()
        return cache.remember(("dataset", self._given_scratch, reader, selection), read)


def first_names(names: Any) -> list[str] | None:
    """As many as a description holds."""
    return None if names is None else list(names[:_MOST_NAMES])

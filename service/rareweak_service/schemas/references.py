"""A dataset in the place of an array, and the step that reads it.

Parsing leaves a `DatasetRef` in the request and opens nothing. `resolve` then reads the files.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field, GetPydanticSchema, PrivateAttr
from pydantic_core import core_schema

from rareweak import InputError, data, io
from rareweak.arrays import Floats
from rareweak.data.messages import quoted
from rareweak.errors import Location, describe_location
from rareweak.io.reading_graphs import is_text
from rareweak.io.reading_sets import RegionsFormat, SetsFormat
from rareweak_service.problems import MalformedError
from rareweak_service.schemas.base import BRANCH, Body

Parsed = TypeVar("Parsed", bound=Body)

OpenDataset: TypeAlias = Callable[[str], io.Dataset]
"""Gives the dataset that has an id."""

FieldReader: TypeAlias = Callable[[Any, io.Dataset, Body], object]
"""Gives a field's data from its reference, the dataset, and the object that holds the field."""


class DatasetRef(Body):
    """An uploaded file, and the part of it to use."""

    dataset: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """Its id."""
    column: str | None = None
    """Of a table that has several."""
    id_column: str | None = None
    """The column of ids, in a table whose header does not show it."""
    array: str | None = None
    """Of a .npz file that has several."""
    transpose: bool = False
    """Read the columns as rows. Where ids show the orientation, this is not needed."""
    haplotypes: bool = False
    """Of a phased VCF: two rows of 0/1 for each individual, with ids that end in _1 and _2."""
    format: Literal[SetsFormat, RegionsFormat] | None = None
    """Of `sets` or `regions`, where the file does not show it."""
    counted_from: Literal[0, 1] | None = None
    """Of `regions`: what the file calls a chromosome's first base, where it does not show it."""
    keep_filtered: bool = False
    """Keep the variants of a VCF or a .pvar that fail FILTER."""
    dosages: bool | None = None
    """True reads a VCF's DS in place of GT. False reads hard calls in place of any dosages."""
    classes: list[str] | None = None
    """The values of a MAF's Variant_Classification that count. The default is `non_silent`."""

    _read: FieldReader = PrivateAttr()


class ColumnsRef(DatasetRef):
    """A table with ids, of which several columns may be used."""

    columns: list[str] | None = None
    """Covariates, which by default are all but the ids; several traits, in a scan; or of a graph,
    the ends and weight of an edge, the axes, or the chromosome and position."""


class LabelsRef(ColumnsRef):
    """A column of labels with their ids, or the .fam of a PLINK dataset."""

    case: str | None = None
    """The value that marks a case, where it is not 1 of 0/1, 2 of 1/2, true, yes or case."""
    control: str | list[str] | None = None
    """The values that mark the controls, needed with three values or more. Others are left out."""


class SpinsRef(DatasetRef):
    """Spins, which a table may write as words."""

    up: str | None = None
    """The word that stands for +1, such as Y, in a column of two words."""


def or_dataset(read: FieldReader, kind: type[DatasetRef] = DatasetRef) -> GetPydanticSchema:
    """Lets a field be a reference too, which `resolve` will replace by what `read` gives."""

    def note_reader(reference: DatasetRef) -> DatasetRef:
        if reference.format and read not in (as_sets, as_regions):
            raise ValueError("format is only for sets and regions")
        reference._read = read
        return reference

    def schema(source: Any, handler: Any) -> core_schema.CoreSchema:
        reference = core_schema.no_info_after_validator_function(
            note_reader, handler.generate_schema(kind)
        )
        members: Any = [(handler(source), BRANCH), (reference, BRANCH)]
        return core_schema.union_schema(members, mode="left_to_right")

    return GetPydanticSchema(schema)


def resolve(request: Parsed, open_dataset: OpenDataset) -> Parsed:
    """The request with data in place of its references. A file's fault is laid at its field."""
    faults: list[InputError] = []
    opened: dict[str, io.Dataset] = {}

    def shared(name: str, body: Any) -> io.Dataset:
        """Opened once, and told of all the columns that will be read from it."""
        if name not in opened:
            opened[name] = open_dataset(name)
            references = (each for each in vars(body).values() if isinstance(each, DatasetRef))
            columns = tuple(
                column
                for each in references
                if each.dataset == name
                for column in _named_columns(each) or [""]
            )
            opened[name].expected_columns = columns if len(columns) > 1 else ()
        return opened[name]

    def with_data(body: Any, location: Location) -> Any:
        changes = {}
        for name, value in vars(body).items():
            if isinstance(value, DatasetRef):
                try:
                    changes[name] = value._read(value, shared(value.dataset, body), body)
                except InputError as error:
                    at = (*location, name)
                    message = f"{describe_location(at)}: {error}"
                    faults.append(InputError(message, (*at, *error.location)))
            elif isinstance(value, Body):
                changes[name] = with_data(value, (*location, name))
            elif name == "offsets" and value:
                changes[name] = [with_data(v, (*location, name, k)) for k, v in enumerate(value)]
        return body.model_copy(update=changes) if changes else body

    resolved: Parsed = with_data(request, ())
    for dataset in opened.values():
        dataset.parsed, dataset.expected_columns = None, ()
    if faults:
        raise MalformedError(faults)
    return resolved


def as_vector(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.LabelledVector:
    return io.read_vector(dataset, **_column_options(reference))


def as_spins(reference: SpinsRef, dataset: io.Dataset, _body: Body) -> data.LabelledVector:
    return io.read_spins(dataset, up=reference.up, **_column_options(reference))


def as_spins_or_rows(reference: SpinsRef, dataset: io.Dataset, body: Body) -> object:
    """With a model, a file of one row or one column is one vector."""
    if not vars(body).get("model") or reference.haplotypes:
        return as_matrix(reference, dataset, body)
    is_one = reference.column or reference.up or 1 in [*dataset.contents().shape, 1][:2]
    return (as_spins if is_one else as_matrix)(reference, dataset, body)


def as_edges(reference: ColumnsRef, dataset: io.Dataset, body: Body) -> object:
    """An array, or a table that must be turned, can only count its sites."""
    if reference.transpose or reference.id_column or not is_text(dataset):
        return as_matrix(reference, dataset, body)
    return io.read_edges(dataset, columns=_columns(reference))


def as_site_table(read: Callable[..., object]) -> FieldReader:
    """For a reader of some columns of a table with a row for each site."""
    return lambda reference, dataset, _body: read(
        dataset, columns=_columns(reference), array=reference.array, id_column=reference.id_column
    )


def as_numbers(reference: DatasetRef, dataset: io.Dataset, body: Body) -> Floats:
    """For a field whose entries are not sites, so that ids mean nothing."""
    return as_vector(reference, dataset, body).values


def as_couplings(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.LabelledMatrix:
    """A sparse matrix stays sparse."""
    return io.read_matrix(dataset, **_matrix_options(reference))


def as_matrix(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.LabelledMatrix:
    """Dense, within the dataset's limit on memory."""
    return io.read_genotypes(dataset, **_matrix_options(reference)).in_memory(dataset.limit)


def as_genotypes(reference: DatasetRef, dataset: io.Dataset, body: Body) -> data.Genotypes:
    """Without the columns of the same table that are about its individuals, and may be text."""
    others = (
        vars(body).get(name) for name in ("labels", "trait", "strata", "covariates", "offset")
    )
    shared = (o for o in others if isinstance(o, DatasetRef) and o.dataset == reference.dataset)
    without = [column for other in shared for column in _named_columns(other)]
    return io.read_genotypes(dataset, **_matrix_options(reference), without=without)


def as_labels(reference: LabelsRef, dataset: io.Dataset, _body: Body) -> object:
    case, control = reference.case, reference.control or ()
    return _traits(
        reference, functools.partial(io.read_labels, dataset, case=case, control=control)
    )


def as_trait(reference: ColumnsRef, dataset: io.Dataset, _body: Body) -> object:
    return _traits(reference, functools.partial(io.read_trait, dataset))


def as_covariates(reference: ColumnsRef, dataset: io.Dataset, _body: Body) -> data.Covariates:
    return io.read_covariates(dataset, columns=_columns(reference), id_column=reference.id_column)


def as_offset(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> object:
    return io.read_offset(dataset, **_column_options(reference))


def as_weights(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.SiteWeights:
    return io.read_weights(dataset, column=reference.column)


def as_whole(read: Callable[[io.Dataset], object]) -> FieldReader:
    """For a reader that has no options."""
    return lambda _reference, dataset, _body: read(dataset)


def as_strata(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.Strata:
    return io.read_strata(dataset, **_column_options(reference))


def as_sets(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.GeneSets:
    stated: Any = reference.format  # the library refuses a format of regions
    return io.read_sets(dataset, column=reference.column, format=stated)


def as_regions(reference: DatasetRef, dataset: io.Dataset, _body: Body) -> data.Regions:
    stated: Any = reference.format
    return io.read_regions(
        dataset,
        column=reference.column,
        format=stated,
        counted_from=reference.counted_from,
    )


def _traits(reference: ColumnsRef, read: Callable[..., object]) -> object:
    """One, or several by name. A `column` with commas is a list, unless it is one header."""
    options, names = _column_options(reference), _listed_columns(reference)
    if not names and "," in (reference.column or ""):
        with contextlib.suppress(InputError):
            return read(**options)
        names = _named_columns(reference)[1:]
    if not names:
        return read(**options)
    if len(set(names)) < len(names) or not all(names):
        raise InputError("each of its columns must be named, and only once.")
    found = {}
    for name in names:
        try:
            found[name] = read(**options | {"column": name})
        except InputError as error:
            raise InputError(f"for {quoted(name)}, {error}", error.location) from None
    return found


def _listed_columns(reference: ColumnsRef) -> list[str] | None:
    if reference.columns and reference.column:
        raise InputError("give column or columns, and not both.")
    return reference.columns


def _columns(reference: ColumnsRef) -> list[str]:
    return _listed_columns(reference) or ([reference.column] if reference.column else [])


def _named_columns(reference: DatasetRef) -> list[str]:
    """Every header that it may stand for."""
    if not (column := reference.column):
        return getattr(reference, "columns", None) or []
    return [column, *map(str.strip, column.split(","))] if "," in column else [column]


def _column_options(reference: DatasetRef) -> dict[str, Any]:
    return {name: getattr(reference, name) for name in ("column", "id_column", "array")}


def _matrix_options(reference: DatasetRef) -> dict[str, Any]:
    if reference.column:
        raise InputError("it gives one column, where a matrix is needed.")
    names = ("array", "transpose", "haplotypes", "keep_filtered", "dosages", "classes")
    return {name: getattr(reference, name) for name in (*names, "id_column")}

"""Requests to /v1/sets and /v1/cohort, and the scan job."""

import dataclasses
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, GetPydanticSchema, ValidateAs
from pydantic_core import core_schema

from rareweak import io
from rareweak.arrays import Floats
from rareweak.calibration.null import Alternative
from rareweak.cohorts.analysis import CATALOGUE
from rareweak.data.alleles import Counted
from rareweak.data.panel_join import Positions
from rareweak.sets.analysis import CATALOGUE as OF_SCORES
from rareweak_service.schemas.base import Body, examples
from rareweak_service.schemas.common import (
    FIRST_FAULT,
    Integer,
    ListedNumbers,
    SiteNumberRows,
    Tested,
    listed,
    or_boolean,
    statistics_of,
)
from rareweak_service.schemas.references import (
    ColumnsRef,
    LabelsRef,
    as_covariates,
    as_genotypes,
    as_labels,
    as_offset,
    as_regions,
    as_sets,
    as_strata,
    as_trait,
    as_weights,
    as_whole,
    or_dataset,
)
from rareweak_service.schemas.scores import ScoresRef, as_scores

_OF_EITHER = dataclasses.replace(CATALOGUE, columns=(*CATALOGUE.columns, *OF_SCORES.columns))


def _with_nans(values: list[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


def _name_schema(_source: Any, _handler: Any) -> core_schema.CoreSchema:
    members: Any = [core_schema.str_schema(strict=True), core_schema.int_schema(strict=True)]
    message = "Input should be text or an integer"
    either = core_schema.union_schema(
        members, custom_error_type="name", custom_error_message=message
    )
    return core_schema.no_info_after_validator_function(str, either)


def _covariate_schema(_source: Any, _handler: Any) -> core_schema.CoreSchema:
    members: Any = [core_schema.float_schema(strict=True), core_schema.str_schema(strict=True)]
    message = "Input should be a number, text or null"
    return core_schema.union_schema(
        members, custom_error_type="value", custom_error_message=message
    )


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


_Name: TypeAlias = Annotated[str, GetPydanticSchema(_name_schema)]
_Names: TypeAlias = Annotated[list[_Name], FIRST_FAULT]
_Call: TypeAlias = Annotated[float, or_boolean("0, 1, 2, null")]
_RowOfCalls: TypeAlias = Annotated[
    Floats, ValidateAs(Annotated[list[_Call | None], FIRST_FAULT], _with_nans)
]
GenotypesField: TypeAlias = Annotated[
    Any, ValidateAs(Annotated[list[_RowOfCalls], FIRST_FAULT], list), or_dataset(as_genotypes)
]
_LabelsField: TypeAlias = Annotated[
    Any,
    ValidateAs(
        Annotated[list[Annotated[float, or_boolean("0, 1")] | None], FIRST_FAULT], _with_nans
    ),
    or_dataset(as_labels, LabelsRef),
]
_StrataField: TypeAlias = Annotated[Any, ValidateAs(_Names, list), or_dataset(as_strata)]
_WITH_NULLS = ValidateAs(Annotated[list[float | None], FIRST_FAULT], _with_nans)
_ScoresField: TypeAlias = Annotated[Any, _WITH_NULLS, or_dataset(as_scores, ScoresRef)]
_TraitField: TypeAlias = Annotated[Any, _WITH_NULLS, or_dataset(as_trait, ColumnsRef)]
_OffsetField: TypeAlias = Annotated[Any, _WITH_NULLS, or_dataset(as_offset)]
_RowOfCovariates: TypeAlias = Annotated[
    list[Annotated[Any, GetPydanticSchema(_covariate_schema)] | None], FIRST_FAULT
]
_CovariatesField: TypeAlias = Annotated[
    Any,
    ValidateAs(Annotated[list[_RowOfCovariates], FIRST_FAULT], list),
    or_dataset(as_covariates, ColumnsRef),
]
_AnnotationsField: TypeAlias = Annotated[
    Any,
    ValidateAs(Annotated[list[str | None], FIRST_FAULT], list),
    or_dataset(as_whole(io.read_annotations)),
]
_KeepField: TypeAlias = Annotated[
    Any, ValidateAs(_Names, list), or_dataset(as_whole(io.read_people_list))
]
_ExtractField: TypeAlias = Annotated[
    Any, ValidateAs(_Names, list), or_dataset(as_whole(io.read_site_list))
]


class SetsTestRequest(Tested):
    """z-scores, with one of `correlation`, `null_scores` and `independent`."""

    model_config = examples(
        {"z": [3.1, 2.7, -0.4], "correlation": [[1, 0.8, 0], [0.8, 1, 0.1], [0, 0.1, 1]]}
    )

    z: Annotated[ListedNumbers, or_dataset(as_scores, ScoresRef)]
    """z-scores, or a file of summary statistics."""
    correlation: SiteNumberRows | None = None
    """Of the scores under the null, such as LD. It may be singular."""
    null_scores: SiteNumberRows | None = None
    """Rows of scores that you drew under the null, among which `z` is ranked."""
    independent: bool = False
    statistics: Annotated[list[str], statistics_of(OF_SCORES)] | None = None
    """Which to report. `burden` is given only on request."""


class ListedMask(Body):
    """The sites of a set that have any of some categories."""

    id: str
    categories: list[str]


class TraitOffset(Body):
    """The offset of one of several traits."""

    trait: str
    """The header of its column."""
    offset: _OffsetField


class CohortOptions(Tested):
    """What a cohort's test and its scan share."""

    labels: _LabelsField | None = None
    """1 for each case, 0 for each control, and null where it is not known."""
    trait: _TraitField | None = None
    """A quantitative trait, in place of `labels`. Null is missing."""
    covariates: _CovariatesField | None = None
    """A row for each individual. Text becomes indicators, and null is missing."""
    offset: _OffsetField | None = None
    """For the null model: a number for each individual, or regenie's .loco."""
    offsets: Annotated[list[TraitOffset], FIRST_FAULT] | None = None
    """In place of `offset`: one for each trait."""
    condition_on: _Names | None = None
    """Sites whose dosages become covariates."""
    keep: _KeepField | None = None
    """The individuals to use: their ids; or their rows, counted from 0, if they have none."""
    extract: _ExtractField | None = None
    """The sites to use, likewise."""
    weights: Annotated[Any, listed(float), or_dataset(as_weights)] | None = None
    """For each site, in place of the Beta(1, 25) density of its minor allele frequency."""
    annotations: _AnnotationsField | None = None
    """A category for each site; or regenie's annotations, or SAIGE's group file."""
    masks: (
        Annotated[
            Any,
            ValidateAs(Annotated[list[ListedMask], FIRST_FAULT], list),
            or_dataset(as_whole(io.read_masks)),
        ]
        | None
    ) = None
    """The categories to test together: a list, or regenie's mask definitions."""
    max_frequency: Annotated[list[float], BeforeValidator(_as_list, float | list[float])] | None = (
        None
    )
    """One or several cut-offs of the minor allele frequency. Each mask is tested at each."""
    adjust_for_sex: bool = True
    """For sites on X and Y, where `x` gives sexes."""
    adjust_for_mutation_count: bool | None = None
    """It is on by default for a MAF. For any other `x`, the count is the sum of a row."""
    keep_relatives: bool = False
    """By default one member is kept of each family that `x` links, unless there is an offset."""
    strata: _StrataField | None = None
    """A group for each individual, such as a population. Each is compared within itself."""
    sites: _Names | None = None
    """Names for the columns; or, where a dataset names them, the ones to test."""
    statistics: Annotated[list[str], statistics_of(CATALOGUE)] | None = None
    """Which to report. `skat_burden`, `truncated_product`, `centered` and `hc_star` are given only
    on request."""
    alternative: Alternative = "two_sided"
    """The direction for `magnetization` and `centered`; `greater` is more in the cases."""
    counted: Counted | None = None
    """The allele that they count. The default is `minor` for PLINK and VCF, and else `given`."""


class CohortTestRequest(CohortOptions):
    """Calls, and the labels or the trait to test them against."""

    model_config = examples(
        {
            "x": [[2, 0], [1, None], [1, 1], [0, 0], [0, 1], [0, 0]],
            "labels": [1, 1, 1, 0, 0, 0],
            "sites": ["rs1", "rs2"],
        }
    )

    x: GenotypesField
    """A row for each individual: 0/1, or dosages from 0 to 2. Null is a missing call."""


class ListedSet(Body):
    """A set of sites."""

    id: str
    sites: _Names
    """Their names; or their columns, counted from 0, if they have no names."""


class Region(Body):
    """A stretch of a chromosome. Regions with one id make one set."""

    id: str
    chromosome: _Name
    start: Annotated[Integer, Field(ge=0, le=2**40)]
    """Counted from 1."""
    end: Annotated[Integer, Field(ge=0, le=2**40)]
    """It is included."""


class Windows(Body):
    """Sliding windows, in bases."""

    width: Integer
    step: Integer | None = None
    """The default is half of `width`."""


class ScanJob(CohortOptions):
    """A test of each of `sets`, `regions` or `windows`: of a cohort in `x`, or of `z`."""

    model_config = examples(
        {
            "kind": "scan",
            "z": [3.1, 2.7, -0.4, None],
            "independent": True,
            "sites": ["rs1", "rs2", "rs3", "rs4"],
            "sets": [{"id": "A", "sites": ["rs1", "rs2"]}, {"id": "B", "sites": ["rs3", "rs4"]}],
        }
    )

    kind: Literal["scan"]
    x: GenotypesField | None = None
    z: _ScoresField | None = None
    """z-scores, or a file of summary statistics."""
    panel: GenotypesField | None = None
    """With `z`: genotypes, from which each set gets its LD."""
    independent: bool = False
    """With `z`, in place of `panel`."""
    positions: Positions | None = None
    """Whose positions the regions follow. It is needed if `z` and `panel` differ in their build."""
    statistics: Annotated[list[str], statistics_of(_OF_EITHER)] | None = None
    """Which to report, of those that the cohort test or the test of scores has."""
    sets: Annotated[
        Any, ValidateAs(Annotated[list[ListedSet], FIRST_FAULT], list), or_dataset(as_sets)
    ] = None
    """A list, or a file: GMT, a table, or one of regenie, SAIGE or MAGMA."""
    regions: Annotated[
        Any,
        ValidateAs(Annotated[list[Region], FIRST_FAULT], list),
        or_dataset(as_regions),
    ] = None
    """A list, or a file: BED, GTF, GFF3, MAGMA's gene.loc, or a table with a header."""
    flank: Annotated[Integer, Field(ge=0, le=2**40)] | None = None
    """With `regions`: bases to add at both ends of each."""
    windows: Windows | None = None

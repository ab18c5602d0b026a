"""Requests to /v1/sets and /v1/cohort, and the scan job."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, GetPydanticSchema, ValidateAs
from pydantic_core import core_schema

from rareweak.arrays import Floats
from rareweak.calibration.null import Alternative
from rareweak.cohorts.analysis import CATALOGUE
from rareweak.data.alleles import Counted
from rareweak_service.schemas.base import Body, examples
from rareweak_service.schemas.common import (
    FIRST_FAULT,
    Integer,
    SiteNumberRows,
    SiteNumbers,
    Tested,
    listed,
    or_boolean,
    statistics_of,
)
from rareweak_service.schemas.references import (
    LabelsRef,
    as_genotypes,
    as_labels,
    as_regions,
    as_sets,
    as_strata,
    as_vector,
    or_dataset,
)


def _with_nans(values: list[float | None]) -> Floats:
    return np.array(values, dtype=np.float64)


def _name_schema(_source: Any, _handler: Any) -> core_schema.CoreSchema:
    members: Any = [core_schema.str_schema(strict=True), core_schema.int_schema(strict=True)]
    message = "Input should be text or an integer"
    either = core_schema.union_schema(
        members, custom_error_type="name", custom_error_message=message
    )
    return core_schema.no_info_after_validator_function(str, either)


_Name: TypeAlias = Annotated[str, GetPydanticSchema(_name_schema)]
_Names: TypeAlias = Annotated[list[_Name], FIRST_FAULT]
_Call: TypeAlias = Annotated[float, or_boolean("0, 1, 2, null")]
_RowOfCalls: TypeAlias = Annotated[
    Floats, ValidateAs(Annotated[list[_Call | None], FIRST_FAULT], _with_nans)
]
_GenotypesField: TypeAlias = Annotated[
    Any, ValidateAs(Annotated[list[_RowOfCalls], FIRST_FAULT], list), or_dataset(as_genotypes)
]
_LabelsField: TypeAlias = Annotated[
    Any, listed(Annotated[float, or_boolean("0, 1")]), or_dataset(as_labels, LabelsRef)
]
_StrataField: TypeAlias = Annotated[Any, ValidateAs(_Names, list), or_dataset(as_strata)]
_ScoresField: TypeAlias = Annotated[
    Any, ValidateAs(Annotated[list[float | None], FIRST_FAULT], _with_nans), or_dataset(as_vector)
]


class SetsTestRequest(Tested):
    """z-scores, with one of `correlation`, `null_scores` and `independent`."""

    model_config = examples(
        {"z": [3.1, 2.7, -0.4], "correlation": [[1, 0.8, 0], [0.8, 1, 0.1], [0, 0.1, 1]]}
    )

    z: SiteNumbers
    correlation: SiteNumberRows | None = None
    """Of the scores under the null, such as LD. It may be singular."""
    null_scores: SiteNumberRows | None = None
    """Rows of scores that you drew under the null, among which `z` is ranked."""
    independent: bool = False


class CohortOptions(Tested):
    """What a cohort's test and its scan share."""

    strata: _StrataField | None = None
    """A group for each individual, such as a population. Labels are permuted within it."""
    sites: _Names | None = None
    """Names for the columns; or, where a dataset names them, the ones to test."""
    statistics: Annotated[list[str], statistics_of(CATALOGUE)] | None = None
    """Which to report. `centered` and `hc_star` are given only on request."""
    alternative: Alternative = "two_sided"
    """The direction for `magnetization` and `centered`; `greater` is more in the cases."""
    counted: Counted | None = None
    """The allele that they count. The default is `minor` for PLINK and VCF, and else `given`."""


class CohortTestRequest(CohortOptions):
    """Calls, and the labels to test them against."""

    model_config = examples(
        {
            "x": [[2, 0], [1, None], [1, 1], [0, 0], [0, 1], [0, 0]],
            "labels": [1, 1, 1, 0, 0, 0],
            "sites": ["rs1", "rs2"],
        }
    )

    x: _GenotypesField
    """A row for each individual: 0/1, or dosages 0/1/2. Null is a missing call."""
    labels: _LabelsField
    """1 for each case, and 0 for each control."""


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
    """A test of each of `sets`, `regions` or `windows`: of `x` and `labels`, or of `z`."""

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
    x: _GenotypesField | None = None
    labels: _LabelsField | None = None
    z: _ScoresField | None = None
    """Summary statistics, such as the output of PLINK 2 or regenie."""
    panel: _GenotypesField | None = None
    """With `z`: genotypes, from which each set gets its LD."""
    independent: bool = False
    """With `z`, in place of `panel`."""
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

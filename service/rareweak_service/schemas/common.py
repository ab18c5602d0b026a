"""Field types and options that requests share. Lists become NumPy arrays as they are read."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    Tag,
    ValidateAs,
    WithJsonSchema,
)
from pydantic_core import core_schema

from rareweak.arrays import Floats
from rareweak.calibration.options import (
    DEFAULT_DRAWS,
    DEFAULT_LEVEL,
    DEFAULT_SMALLEST_P,
    LEAST_SMALLEST_P,
    CalibrationMode,
)
from rareweak.calibration.seeds import MAX_SEED
from rareweak.limits import InputLimits
from rareweak.statistics.registry import Catalogue
from rareweak_service.schemas.base import BRANCH, Body
from rareweak_service.schemas.references import (
    SpinsRef,
    as_couplings,
    as_matrix,
    as_numbers,
    as_spins,
    as_spins_or_rows,
    as_vector,
    or_dataset,
)

FIRST_FAULT = Field(fail_fast=True)
"""Stops at a list's first bad entry, so that a million of them cost nothing."""


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


AS_WRITTEN_BY_R = BeforeValidator(_whole)
"""Reads 1e+05 as an integer."""

Integer: TypeAlias = Annotated[int, AS_WRITTEN_BY_R]
Seed: TypeAlias = Annotated[int, Field(ge=0, le=MAX_SEED), AS_WRITTEN_BY_R]
Index: TypeAlias = Annotated[float, WithJsonSchema({"type": "integer", "minimum": 0})]


def or_boolean(expected: str) -> GetPydanticSchema:
    """Lets a number be true or false too."""
    members: Any = [core_schema.float_schema(strict=True), core_schema.bool_schema(strict=True)]
    return GetPydanticSchema(
        lambda _source, _handler: core_schema.union_schema(
            members,
            mode="left_to_right",
            custom_error_type="number_or_boolean",
            custom_error_message=f"Input should be {expected} or a boolean",
        )
    )


_Entry: TypeAlias = Annotated[float, or_boolean("a number")]
_Spin: TypeAlias = Annotated[
    float,
    or_boolean("0/1, -1/+1"),
    WithJsonSchema(
        {"anyOf": [{"type": "integer", "minimum": -1, "maximum": 1}, {"type": "boolean"}]}
    ),
]


def statistics_of(catalogue: Catalogue) -> GetPydanticSchema:
    """A list of the names that the library offers when the service starts."""
    name = core_schema.literal_schema(catalogue.names)
    names = core_schema.list_schema(name, min_length=1, max_length=20, strict=True)
    return GetPydanticSchema(lambda _source, _handler: names)


def _array(values: list[float]) -> Floats:
    return np.fromiter(values, np.float64, len(values))


def _in_a_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


OR_ONLY_ONE = BeforeValidator(_in_a_list)
"""R writes a list of one entry without its brackets."""


def listed(entry: Any) -> ValidateAs:
    """Reads a list of such entries as an array."""
    return ValidateAs(Annotated[list[entry], FIRST_FAULT], _array)


ListedNumbers: TypeAlias = Annotated[Floats, listed(float)]
_ListedSpins: TypeAlias = Annotated[Floats, listed(_Spin | None)]
_ListedEntries: TypeAlias = Annotated[Floats, listed(_Entry)]

Numbers: TypeAlias = Annotated[ListedNumbers, or_dataset(as_numbers)]
IndexList: TypeAlias = Annotated[Floats, listed(Index), or_dataset(as_numbers)]
NumbersOrBooleanRows: TypeAlias = Annotated[
    list[_ListedEntries], FIRST_FAULT, or_dataset(as_matrix)
]

# A dataset in one of these keeps the ids of its sites, which the library matches.
SiteNumbers: TypeAlias = Annotated[ListedNumbers, or_dataset(as_vector)]
SiteIndices: TypeAlias = Annotated[Floats, listed(Index), or_dataset(as_vector)]
SiteNumberRows: TypeAlias = Annotated[list[ListedNumbers], FIRST_FAULT, or_dataset(as_matrix)]
Spins: TypeAlias = Annotated[_ListedSpins, or_dataset(as_spins, SpinsRef)]
SpinRows: TypeAlias = Annotated[list[_ListedSpins], FIRST_FAULT, or_dataset(as_matrix)]
SpinsOrRows: TypeAlias = Annotated[
    Annotated[list[_ListedSpins], FIRST_FAULT, Tag(BRANCH)] | Annotated[_ListedSpins, Tag(BRANCH)],
    or_dataset(as_spins_or_rows, SpinsRef),
]
Couplings: TypeAlias = Annotated[list[ListedNumbers], FIRST_FAULT, or_dataset(as_couplings)]

PerSite: TypeAlias = Annotated[SiteNumbers, Tag(BRANCH)] | Annotated[float, Tag(BRANCH)]
"""One number for each site, or one for all, with or without a list around it."""


class Seeded(Body):
    """A request that uses random numbers."""

    seed: Seed | None = None
    """Makes the answer repeatable. Without one, the answer gives the seed that it used."""

    def options(self, *but: str) -> dict[str, Any]:
        """Its fields, `but` those named, which the library takes by the same names."""
        return {name: value for name, value in vars(self).items() if name not in ("kind", *but)}


class Decided(Seeded):
    """The options of whatever rejects, or does not."""

    level: Annotated[float, Field(gt=0, lt=1)] = DEFAULT_LEVEL
    """`combined` rejects at a p-value of at most this."""
    calibration: CalibrationMode = "auto"
    """`simulation` uses draws even where an exact law exists."""


class Calibrated(Decided):
    """The options of whatever may simulate a null."""

    draws: Annotated[int, Field(ge=1, le=InputLimits.draws), AS_WRITTEN_BY_R] = DEFAULT_DRAWS
    """The size of a simulated null."""


class Tested(Calibrated):
    """The options of whatever gives p-values."""

    smallest_p: Annotated[float, Field(ge=LEAST_SMALLEST_P, le=1)] = DEFAULT_SMALLEST_P
    """Splitting takes over when too few draws reach the data, and stops here. 1 turns it off."""

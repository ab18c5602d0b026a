"""Field types and options that requests share. Lists become NumPy arrays as they are read."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    Tag,
    ValidateAs,
    WithJsonSchema,
)
from pydantic_core import core_schema

from rareweak.arrays import Floats
from rareweak.calibration.options import DEFAULT_DRAWS, DEFAULT_LEVEL, CalibrationMode
from rareweak.calibration.seeds import MAX_SEED
from rareweak.limits import Limits

BRANCH = "<branch>"
"""Labels the members of a plain union, so that it can be left out of an error's pointer."""

FIRST_FAULT = Field(fail_fast=True)
"""Stops at a list's first bad entry, so that a million of them cost nothing."""


class Body(BaseModel):
    """A JSON object that refuses unknown fields, and text where a number belongs."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        use_attribute_docstrings=True,
        arbitrary_types_allowed=True,
    )


def examples(*bodies: Any) -> ConfigDict:
    """The `model_config` that shows these in OpenAPI. A test sends each of them."""
    return ConfigDict(json_schema_extra={"examples": list(bodies)})


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


AS_WRITTEN_BY_R = BeforeValidator(_whole)
"""Reads 1e+05 as an integer."""

Integer: TypeAlias = Annotated[int, AS_WRITTEN_BY_R]
Seed: TypeAlias = Annotated[int, Field(ge=0, le=MAX_SEED), AS_WRITTEN_BY_R]
Index: TypeAlias = Annotated[float, WithJsonSchema({"type": "integer", "minimum": 0})]


def _or_boolean(expected: str) -> GetPydanticSchema:
    members: Any = [core_schema.float_schema(strict=True), core_schema.bool_schema(strict=True)]
    return GetPydanticSchema(
        lambda _source, _handler: core_schema.union_schema(
            members,
            mode="left_to_right",
            custom_error_type="number_or_boolean",
            custom_error_message=f"Input should be {expected} or a boolean",
        )
    )


_Entry: TypeAlias = Annotated[float, _or_boolean("a number")]
_Spin: TypeAlias = Annotated[
    float,
    _or_boolean("0/1, -1/+1"),
    WithJsonSchema(
        {"anyOf": [{"type": "integer", "minimum": -1, "maximum": 1}, {"type": "boolean"}]}
    ),
]


def _array(values: list[float]) -> Floats:
    return np.fromiter(values, np.float64, len(values))


Numbers: TypeAlias = Annotated[Floats, ValidateAs(Annotated[list[float], FIRST_FAULT], _array)]
Indices: TypeAlias = Annotated[Floats, ValidateAs(Annotated[list[Index], FIRST_FAULT], _array)]
Spins: TypeAlias = Annotated[Floats, ValidateAs(Annotated[list[_Spin], FIRST_FAULT], _array)]
_Entries: TypeAlias = Annotated[Floats, ValidateAs(Annotated[list[_Entry], FIRST_FAULT], _array)]
NumbersOrBooleanRows: TypeAlias = Annotated[list[_Entries], FIRST_FAULT]
NumberRows: TypeAlias = Annotated[list[Numbers], FIRST_FAULT]
SpinRows: TypeAlias = Annotated[list[Spins], FIRST_FAULT]

PerSite: TypeAlias = Annotated[Numbers, Tag(BRANCH)] | Annotated[float, Tag(BRANCH)]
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
    """The options of every test."""

    draws: Annotated[int, Field(ge=1, le=Limits.draws), AS_WRITTEN_BY_R] = DEFAULT_DRAWS
    """The size of a simulated null."""

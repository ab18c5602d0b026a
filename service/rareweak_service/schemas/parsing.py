"""From bytes to a request, or to an error that says where they are wrong."""

import functools
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rareweak.errors import InputError, Location, describe_location
from rareweak_service.problems import MAX_FAULTS, MalformedError
from rareweak_service.schemas.base import BRANCH

_MAX_NAME = 64
_TAGGED_UNIONS = ("model", "family")

adapter = functools.cache(TypeAdapter[Any])


def parse(schema: Any, body: bytes) -> Any:
    """Validate straight from the bytes. Datasets stay references until `resolve`."""
    try:
        return adapter(schema).validate_json(body)
    except ValidationError as error:
        raise MalformedError(_faults(error, is_union=not isinstance(schema, type))) from None


def _faults(error: ValidationError, is_union: bool) -> list[InputError]:
    found: dict[Location, str] = {}
    for fault in error.errors(include_url=False, include_input=False)[: 2 * MAX_FAULTS]:
        location, message = _location(fault["loc"][is_union:]), fault["msg"]
        if fault["type"] == "union_tag_invalid":
            location = (*location, "kind")
            message = f"Should be one of {fault['ctx']['expected_tags']}"
        elif fault["type"] == "union_tag_not_found":
            location, message = (*location, "kind"), "Field required"
        elif fault["type"] == "extra_forbidden":
            message = "Unknown field"
        elif fault["type"] == "value_error":
            message = str(fault["ctx"]["error"]).removesuffix(".")
        # Each member of a union reports a fault; the one that got furthest says the most.
        if not any(earlier[: len(location)] == location for earlier in found):
            found = {at: said for at, said in found.items() if at != location[: len(at)]}
            found[location] = message
    return [
        InputError(f"{describe_location(location) or 'body'}: {message}.", location)
        for location, message in found.items()
    ]


def _location(steps: Location) -> Location:
    """Pydantic's path, without the names that it gives to the members of unions."""
    return tuple(
        step[:_MAX_NAME] if isinstance(step, str) else step
        for index, step in enumerate(steps)
        if step != BRANCH and not (index and steps[index - 1] in _TAGGED_UNIONS)
    )

"""What every part of a request is made from."""

from typing import Any

from pydantic import BaseModel, ConfigDict

BRANCH = "<branch>"
"""Labels the members of a plain union, so that it can be left out of an error's pointer."""


class Body(BaseModel):
    """A JSON object that refuses unknown fields, and text where a number belongs."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        use_attribute_docstrings=True,
        arbitrary_types_allowed=True,
        defer_build=True,  # a command needs only its own request, and building all takes 0.1 s
    )


def examples(*bodies: Any) -> ConfigDict:
    """The `model_config` that shows these in OpenAPI. A test sends each of them."""
    return ConfigDict(json_schema_extra={"examples": list(bodies)})

"""Results as JSON."""

from typing import Any

import orjson

_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_UTC_Z


def _given_fields(result: Any) -> dict[str, Any]:
    """A dataclass's fields, without those that are None and have a default."""
    fields: dict[str, Any] = vars(result)
    return {
        name: value
        for name, value in fields.items()
        if value is not None or not hasattr(type(result), name)
    }


def encode(result: object) -> bytes:
    """The JSON of dataclasses, arrays and plain values."""
    return orjson.dumps(result, _given_fields, _OPTIONS)

"""A result's JSON in the other formats, for the service and the command line alike."""

from typing import Literal, TypeAlias

import orjson

from rareweak_service.exports import pictures, tables

Format: TypeAlias = Literal["json", "csv", "tsv", "png", "svg"]

MEDIA_TYPES: dict[Format, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "png": "image/png",
    "svg": "image/svg+xml",
}


def render(kind: str, json: bytes, wanted: Format) -> bytes:
    """The result of an operation or job of this `kind`."""
    if wanted == "json":
        return json
    if wanted in ("png", "svg"):
        return pictures.draw(kind, json, wanted)
    return tables.write(orjson.loads(json), "," if wanted == "csv" else "\t")

"""A result's JSON in the other formats, for the service and the command line alike."""

from typing import Literal, TypeAlias

import orjson

from rareweak_service.exports import pictures, tables
from rareweak_service.operations.lookup import operation_named

ExportFormat: TypeAlias = Literal["json", "csv", "tsv", "png", "svg"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "png": "image/png",
    "svg": "image/svg+xml",
}


def render(name: str, json: bytes, export_format: ExportFormat) -> bytes:
    """Convert the result of the operation called `name`."""
    if export_format == "json":
        return json
    operation = operation_named(name)
    if export_format in ("png", "svg"):
        return pictures.draw(operation, json, export_format)
    records = operation.result.table_rows(orjson.loads(json))
    return tables.write(records, "," if export_format == "csv" else "\t")

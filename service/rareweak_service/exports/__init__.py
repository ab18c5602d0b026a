"""A result's JSON in the other formats, for the service and the command line alike."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import orjson

from rareweak import InputError
from rareweak_service.exports import pictures, tables
from rareweak_service.operations.lookup import operation_named
from rareweak_service.schemas.parsing import adapter

ExportFormat: TypeAlias = Literal["json", "csv", "tsv", "png", "svg", "html"]

MEDIA_TYPES: dict[ExportFormat, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "png": "image/png",
    "svg": "image/svg+xml",
    "html": "text/html",
}


def require(name: str, export_format: str) -> None:
    """Refuse a format that the operation called `name` lacks. This needs no result."""
    if export_format in ("png", "svg") and operation_named(name).picture is None:
        raise InputError(f"The result of {name} has no picture; ask for json, csv or tsv.")
    if export_format == "html":
        from rareweak_service.exports import report  # noqa: PLC0415 - slow to import

        if operation_named(name).result not in report.CONTENTS:
            raise InputError(
                f"The result of {name} has no report. Scans, power studies and locate have one."
            )


def render(
    name: str,
    json: bytes,
    export_format: ExportFormat,
    request: bytes = b"{}",
    file_names: Mapping[str, str] | None = None,
) -> bytes:
    """Convert the result of the operation called `name`.

    A report lists the options in the JSON of its `request`, and shows a dataset by its entry in
    `file_names`, or else by its id.
    """
    if export_format == "json":
        return json
    require(name, export_format)
    operation = operation_named(name)
    if export_format in ("csv", "tsv"):
        columns, rows = operation.result.flat_table(orjson.loads(json))
        return tables.write(columns, rows, "," if export_format == "csv" else "\t")
    result_type: type = operation.result
    result = adapter(result_type).validate_json(json)
    if export_format != "html":
        return pictures.draw(operation, result, export_format)
    from rareweak_service.exports import report  # noqa: PLC0415 - slow to import

    return report.write(result, pictures.draw(operation, result, "svg"), request, file_names or {})

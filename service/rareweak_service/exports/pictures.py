"""Results as PNG and SVG."""

import io
import threading

from rareweak import InputError
from rareweak_service.operations.operation import Operation
from rareweak_service.schemas.parsing import adapter

_matplotlib_lock = threading.Lock()  # matplotlib is not thread-safe


def draw(operation: Operation, json: bytes, image_format: str) -> bytes:
    """The operation's picture of a result."""
    if operation.picture is None:
        raise InputError(
            f"The result of {operation.name} has no picture; ask for json, csv or tsv."
        )
    result_type: type = operation.result
    result, file = adapter(result_type).validate_json(json), io.BytesIO()
    with _matplotlib_lock:
        operation.picture(result).savefig(file, format=image_format)
    return file.getvalue()

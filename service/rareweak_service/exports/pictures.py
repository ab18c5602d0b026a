"""Results as PNG and SVG."""

import io
import threading

from rareweak_service.operations.operation import Operation

_matplotlib_lock = threading.Lock()  # matplotlib is not thread-safe


def draw(operation: Operation, result: object, image_format: str) -> bytes:
    """The operation's picture of a result. Without a date or random ids, its bytes repeat."""
    import matplotlib  # noqa: PLC0415 - slow to import

    assert operation.picture
    file = io.BytesIO()
    with _matplotlib_lock, matplotlib.rc_context({"svg.hashsalt": "rareweak"}):
        operation.picture(result).savefig(file, format=image_format, metadata={"Date": None})
    return file.getvalue()

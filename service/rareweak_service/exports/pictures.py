"""Results as pictures."""

import io
import threading
from collections.abc import Callable
from typing import Any

from rareweak import InputError, boundaries, power, scans
from rareweak_service.schemas.parsing import adapter

_PLOTS: dict[str, tuple[type, Callable[[Any], Any]]] = {
    "boundary_curve": (boundaries.Curve, boundaries.plot),
    "ising_power": (power.PowerResult, power.plot),
    "mixture_power": (power.PowerResult, power.plot),
    "scan": (scans.ScanResult, scans.plot),
}

_drawing = threading.Lock()  # matplotlib is not thread-safe


def require_picture(kind: str) -> None:
    """Refuse a kind of result that cannot be drawn."""
    if kind not in _PLOTS:
        raise InputError(f"The result of {kind} has no picture; ask for json, csv or tsv.")


def draw(kind: str, json: bytes, image_format: str) -> bytes:
    """As PNG or SVG."""
    require_picture(kind)
    (result_type, plot), file = _PLOTS[kind], io.BytesIO()
    result = adapter(result_type).validate_json(json)
    with _drawing:
        plot(result).savefig(file, format=image_format)
    return file.getvalue()

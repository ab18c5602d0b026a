"""Tests for signal that is too rare and too weak to see site by site."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from rareweak.calibration.results import (
    BatchResult,
    Calibration,
    Combined,
    Interval,
    PValue,
    Result,
    Row,
    StatisticResult,
)
from rareweak.errors import InputError, MixingError, RareweakError, WorkLimitError
from rareweak.resources import configure
from rareweak.version import __version__

if TYPE_CHECKING:
    from rareweak import boundaries, cohorts, data, io, ising, mixtures, power, scans, sets

__all__ = [
    "BatchResult",
    "Calibration",
    "Combined",
    "InputError",
    "Interval",
    "MixingError",
    "PValue",
    "RareweakError",
    "Result",
    "Row",
    "StatisticResult",
    "WorkLimitError",
    "__version__",
    "boundaries",
    "cohorts",
    "configure",
    "data",
    "io",
    "ising",
    "mixtures",
    "power",
    "scans",
    "sets",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        """Import a subpackage on first use, so that a program loads only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'rareweak' has no attribute {name!r}")
        return importlib.import_module(f"rareweak.{name}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

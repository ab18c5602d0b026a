"""Tests for signal that is too rare and too weak to see site by site."""

from rareweak import boundaries, cohorts, ising, mixtures, power, scans, sets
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
    "ising",
    "mixtures",
    "power",
    "scans",
    "sets",
]

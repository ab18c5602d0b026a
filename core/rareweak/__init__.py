"""Tests for signal that is too rare and too weak to see site by site."""

from rareweak import boundaries, cohorts, ising, mixtures, power, scans, sets
from rareweak.errors import InputError, MixingError, RareweakError, WorkLimitError
from rareweak.resources import configure
from rareweak.version import __version__

__all__ = [
    "InputError",
    "MixingError",
    "RareweakError",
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

"""Tests for signal that is too rare and too weak to see site by site."""

from rareweak import boundaries, ising, mixtures, power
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
    "configure",
    "ising",
    "mixtures",
    "power",
]

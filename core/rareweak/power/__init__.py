"""How often each test finds a signal, and the least signal that it finds often enough."""

from rareweak.power.observations import MixtureStudy, of_mixture
from rareweak.power.plot import plot
from rareweak.power.results import Cell, Power, PowerResult
from rareweak.power.spins import IsingStudy, of_ising

__all__ = [
    "Cell",
    "IsingStudy",
    "MixtureStudy",
    "Power",
    "PowerResult",
    "of_ising",
    "of_mixture",
    "plot",
]

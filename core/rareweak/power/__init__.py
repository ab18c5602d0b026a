"""How often each test finds a signal, and the least signal that it finds often enough."""

from rareweak.power.cohorts import CohortPowerStudy, of_cohort
from rareweak.power.observations import MixtureStudy, of_mixture
from rareweak.power.plot import plot
from rareweak.power.results import BoundaryPoint, Cell, Power, PowerResult, Solution
from rareweak.power.spins import IsingStudy, of_ising

__all__ = [
    "BoundaryPoint",
    "Cell",
    "CohortPowerStudy",
    "IsingStudy",
    "MixtureStudy",
    "Power",
    "PowerResult",
    "Solution",
    "of_cohort",
    "of_ising",
    "of_mixture",
    "plot",
]

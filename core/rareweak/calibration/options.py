"""The options that every test takes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict, get_args

from rareweak import checks, limits
from rareweak.calibration.seeds import MAX_SEED

CalibrationMode: TypeAlias = Literal["auto", "simulation"]

DEFAULT_DRAWS = 9999
DEFAULT_LEVEL = 0.05
DEFAULT_SMALLEST_P = 1e-12
LEAST_SMALLEST_P = 1e-30

_MODES = get_args(CalibrationMode)


class TestOptions(TypedDict, total=False):
    """The options of every test."""

    seed: int | None
    """Below 2^31. Without one, the result reports the seed that it used."""
    draws: int
    """The size of a simulated null."""
    level: float
    """`combined` rejects at a p-value of at most this."""
    calibration: CalibrationMode
    """`simulation` uses draws even where an exact law exists."""
    smallest_p: float
    """Where splitting stops; 1 turns it off."""


@dataclass(frozen=True)
class Options:
    """A caller's choices, checked."""

    seed: int | None = None
    draws: int = DEFAULT_DRAWS
    level: float = DEFAULT_LEVEL
    calibration: CalibrationMode = "auto"
    smallest_p: float = DEFAULT_SMALLEST_P

    def __post_init__(self) -> None:
        checks.choice(self.calibration, "calibration", _MODES)
        # NumPy scalars become plain numbers, which results then carry.
        object.__setattr__(
            self, "draws", checks.integer(self.draws, "draws", 1, limits.current.draws)
        )
        object.__setattr__(self, "level", checks.proportion(self.level, "level"))
        smallest_p = checks.number(self.smallest_p, "smallest_p", LEAST_SMALLEST_P, 1)
        object.__setattr__(self, "smallest_p", smallest_p)
        if self.seed is not None:
            object.__setattr__(self, "seed", checks.integer(self.seed, "seed", 0, MAX_SEED))

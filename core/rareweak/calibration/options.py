"""The options that every test takes."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from rareweak import checks, limits
from rareweak.calibration.seeds import MAX_SEED

CalibrationMode: TypeAlias = Literal["auto", "simulation"]

DEFAULT_DRAWS = 9999
DEFAULT_LEVEL = 0.05

_MODES = get_args(CalibrationMode)


@dataclass(frozen=True)
class Options:
    """A caller's choices, checked."""

    seed: int | None = None
    draws: int = DEFAULT_DRAWS
    level: float = DEFAULT_LEVEL
    calibration: CalibrationMode = "auto"

    def __post_init__(self) -> None:
        checks.choice(self.calibration, "calibration", _MODES)
        # NumPy scalars become plain numbers, which results then carry.
        object.__setattr__(
            self, "draws", checks.integer(self.draws, "draws", 1, limits.current.draws)
        )
        object.__setattr__(self, "level", checks.proportion(self.level, "level"))
        if self.seed is not None:
            object.__setattr__(self, "seed", checks.integer(self.seed, "seed", 0, MAX_SEED))

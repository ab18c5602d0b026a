"""What a test of a set of scores returns."""

from dataclasses import dataclass

from rareweak.calibration.results import Result
from rareweak.data import Join


@dataclass(frozen=True)
class SetsResult(Result):
    """The answer to a test of a set of scores."""

    joins: list[Join] | None = None
    """Where files were matched."""
    note: str | None = None
    """Given if scores were left out or lacked LD, or if the matrix may hold r squared."""

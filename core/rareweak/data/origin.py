"""Where a container was read from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    """The file that a container was read from."""

    path: Path
    format: str
    """The name of its format."""
    column: str | None = None
    """The header of the column that was asked for by name."""

"""Lists that choose the sites or the individuals to use."""

from __future__ import annotations

from dataclasses import dataclass

from rareweak.data.container import Container
from rareweak.lazy import pl


@dataclass(frozen=True, eq=False)
class SiteIds(Container):
    """Sites, by name."""

    ids: pl.Series
    """Each once."""


@dataclass(frozen=True, eq=False)
class PeopleIds(Container):
    """Individuals, by id."""

    ids: pl.Series
    families: pl.Series | None = None
    """PLINK's FID for each, if the list has them."""

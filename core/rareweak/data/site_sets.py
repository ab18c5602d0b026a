"""The three ways to say which sites a scan tests together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rareweak.data.container import Container


@dataclass(frozen=True)
class GeneSets(Container):
    """Sets of sites, by the sites' names."""

    members: Mapping[str, Sequence[str]]
    """For each set's id, the names of its sites."""


@dataclass(frozen=True)
class Regions(Container):
    """Stretches of chromosomes. Those with one id, such as a gene's exons, make one set."""

    spans: Sequence[tuple[str, str, int, int]]
    """(id, chromosome, start, end), counted from 1 with both ends included."""


@dataclass(frozen=True)
class SlidingWindows:
    """Windows of `width` bases that start every `step` bases: by default, half of `width`."""

    width: int
    step: int | None = None

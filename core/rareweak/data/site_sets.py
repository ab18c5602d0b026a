"""The three ways to say which sites a scan tests together."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rareweak import checks
from rareweak.data.container import Container


@dataclass(frozen=True)
class GeneSets(Container):
    """Sets of sites, by the sites' names."""

    members: Mapping[str, Sequence[str]]
    """For each set's id, the names of its sites."""
    places: Mapping[str, tuple[str, int, int]] = field(default_factory=dict, repr=False)
    """The (chromosome, start, end) that a file gives for a set. It chooses no sites."""
    descriptions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The second cells of a GMT file. A scan refuses one that names a site outside its set."""


@dataclass(frozen=True)
class Regions(Container):
    """Stretches of chromosomes. Those with one id, such as a gene's exons, make one set."""

    spans: Sequence[tuple[str, str, int, int]]
    """(id, chromosome, start, end), counted from 1 with both ends included."""
    may_start_earlier: bool = False
    """The file was read as BED, but may count from 1. A scan refuses it if that moves a site."""

    def flanked(self, bases: int) -> "Regions":
        """With each span longer by this many bases at both ends."""
        bases = checks.integer(bases, "flank", 0, 2**40)
        if not bases:
            return self
        spans = [
            (name, chromosome, max(start - bases, 1), end + bases)
            for name, chromosome, start, end in self.spans
        ]
        return dataclasses.replace(self, spans=spans)


@dataclass(frozen=True)
class SlidingWindows:
    """Windows of `width` bases that start every `step` bases: by default, half of `width`."""

    width: int
    step: int | None = None

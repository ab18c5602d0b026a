"""Where a container was read from, and the record of that in an answer."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rareweak.inputs import InputFile, LeftOut


@dataclass(frozen=True)
class Origin:
    """The file that a container was read from, and what was used of it."""

    path: Path
    format: str
    """The name of its format."""
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    """For each role, the headers of the columns that were used."""
    left_out: tuple[LeftOut, ...] = ()

    def leaving_out(self, *more: LeftOut) -> "Origin":
        """With these added to `left_out`."""
        return dataclasses.replace(self, left_out=(*self.left_out, *more))


def input_files(name: str, given: Any, *more: LeftOut) -> list[InputFile]:
    """The record of the argument `name` if it came from a file, and otherwise nothing.

    `more` is what was left out after reading, as by a join. Counts of 0 are not shown.
    """
    origin = getattr(given, "origin", None)
    if not isinstance(origin, Origin):
        return []
    counts: Counter[tuple[str, str]] = Counter()
    for each in (*origin.left_out, *more):
        counts[each.what, each.reason] += int(each.count)
    left_out = [LeftOut(what, reason, count) for (what, reason), count in counts.items() if count]
    return [InputFile(name, origin.format, dict(origin.columns), left_out)]

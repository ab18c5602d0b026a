"""Gene sets in the Gene Matrix Transposed format."""

from __future__ import annotations

import re

from rareweak.data import GeneSets
from rareweak.errors import InputError
from rareweak.io import words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.io.formats import set_lines

_NO_DESCRIPTION = re.compile("(?i)http|na$")


def _recognise(start: FileStart) -> bool:
    """By its name; or else by second cells that no site could be called."""
    if start.suffix not in set_lines.PLAIN_SUFFIXES:
        return start.suffix == ".gmt"
    seconds = [row[1] for row in set_lines.first_rows(start)]
    if seconds and all(map(_NO_DESCRIPTION.match, seconds)):
        return True
    is_prose = (not cell or " " in cell or _NO_DESCRIPTION.match(cell) for cell in seconds)
    return set_lines.is_ragged(start) and any(is_prose)


def _sets(dataset: Dataset, selection: Selection) -> GeneSets:
    """A line for each set: its name, a description, and its members, with tabs between."""
    lines = list(set_lines.cells(dataset, "\t"))
    for number, name, rest in lines:
        if not (name and rest):
            raise InputError(f"line {number} is not a name, a description and members, with tabs.")
    members = words.members_by_line(
        (number, name, list(filter(None, rest[1:]))) for number, name, rest in lines
    )
    descriptions = {name: rest[0] for _, name, rest in lines if rest[0] not in ("", name)}
    return GeneSets(members, descriptions={} if selection.format else descriptions)


FORMAT = FileFormat(name="gmt", recognise=_recognise, sets=_sets)

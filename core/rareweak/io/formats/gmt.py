"""Gene sets in the Gene Matrix Transposed format."""

from __future__ import annotations

import re

from rareweak.data import (
    GeneSets,
)
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import layout, text
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection


def _recognise(start: FileStart) -> bool:
    if start.suffix in ("", ".txt"):
        return _looks_like_gmt(start.content.decode("latin-1"))
    return start.suffix == ".gmt"


def _looks_like_gmt(start: str) -> bool:
    """For a file whose name says nothing: its lines differ in length, or describe themselves."""
    rows = [
        line.rstrip().split("\t") for line in start.splitlines()[:-1] or [start] if line.strip()
    ]
    if not rows or any(len(row) < 3 or layout.is_number(row[2]) for row in rows):
        return False
    return len({len(row) for row in rows}) > 2 or all(re.match("(?i)http|na$", r[1]) for r in rows)


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    """A line for each set: its name, a description, and its members, with tabs between."""
    members: dict[str, list[str]] = {}
    for number, line in text.lines(dataset.path, dataset.limit).iter_rows():
        if line.startswith("#"):
            continue
        name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
        if not (name and rest):
            raise InputError(f"line {number} is not a name, a description and members, with tabs.")
        if name in members:
            raise InputError(f"line {number} names the set {quoted(name)} a second time.")
        members[name] = list(filter(None, rest[1:]))
    return GeneSets(members)


FORMAT = FileFormat(name="gmt", recognise=_recognise, sets=_sets)

"""A line for each set: its name and then its members, with no description between.

MAGMA's gene sets, and the group files of EPACTS and of SAIGE before version 1, are written so.
"""

from __future__ import annotations

from collections.abc import Iterator

from rareweak.data import GeneSets
from rareweak.errors import InputError
from rareweak.io import layout, text, words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection

PLAIN_SUFFIXES = ("", ".txt")


def first_rows(start: FileStart) -> list[list[str]]:
    """The cells of the first lines, if each could be a set with tabs between its members."""
    lines = words.first_lines(start)
    rows = [] if any(map(layout.is_maf_header, lines)) else [line.split("\t") for line in lines]
    return [] if any(len(row) < 3 or layout.is_number(row[2]) for row in rows) else rows


def is_ragged(start: FileStart) -> bool:
    """Whether the lines differ in length more than those of a table with a title could."""
    return len({len(row) for row in first_rows(start)}) > 2


def lists_variants(start: FileStart) -> bool:
    """Whether all but the first word of each line are ids of variants, and some line has two."""
    rows = [line.split("\t" if "\t" in line else None) for line in words.first_lines(start)]
    if len(rows) == 1 and (len(start.content) >= FileStart.SIZE or layout.names_ids(rows[0][0])):
        return False  # it may be the header of a table
    rows = [[row[0], *_members(row[1:])] for row in rows]
    has_ids = all(row[1:] and all(map(words.is_variant_id, row[1:20])) for row in rows)
    return has_ids and max(map(len, rows), default=0) > 2


def cells(dataset: Dataset, separator: str | None) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, first cell and other cells. None is tabs if it has any, or spaces."""
    for number, line in text.lines(dataset.path, dataset.limit).iter_rows():
        if not line.startswith("#"):
            parts = line.split("\t" if "\t" in line else separator)
            name, *rest = (cell.strip().strip('"') for cell in parts)
            yield number, name, rest


def _members(listed: list[str]) -> list[str]:
    return [member for cell in listed if cell for member in words.members_in(cell)]


def _recognise(start: FileStart) -> bool:
    return lists_variants(start) or (start.suffix in PLAIN_SUFFIXES and is_ragged(start))


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    lines = [(at, name, _members(rest)) for at, name, rest in cells(dataset, None)]
    for number, name, members in lines:
        if not (name and members):
            raise InputError(f"line {number} is not a name and members, with tabs or spaces.")
    return GeneSets(words.members_by_line(lines))


FORMAT = FileFormat(name="set_lines", recognise=_recognise, sets=_sets)

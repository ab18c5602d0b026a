"""regenie's annotation file: a variant, its set, perhaps a domain, and its category.

Numbers after a category in the third column are weights.
"""

from __future__ import annotations

import dataclasses

from rareweak.data import Annotations, GeneSets, SiteWeights
from rareweak.errors import InputError
from rareweak.io import layout, words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.io.formats.set_table import SET_HEADERS, VARIANT_HEADERS
from rareweak.lazy import pl

_NAME = "regenie_annotations"
_EXPECTED = "a variant, a set and a category"


def _recognise(start: FileStart) -> bool:
    rows = [line.split() for line in words.first_lines(start)]
    if not rows or any(len(row) < 3 or layout.is_number(row[2]) for row in rows[:1]):
        return False
    if _has_other_header(start):
        return False
    if start.suffix in (".annotations", ".annotation", ".anno"):
        return True
    return all(
        len(row) > 2
        and words.is_variant_id(row[0])
        and not any(map(words.is_variant_id, row[1:]))
        and all(map(layout.is_number, row[4:]))
        for row in rows
    )


def _has_other_header(start: FileStart) -> bool:
    """One that looks like a comment, as VEP's does, and whose second column is not the set."""
    names = [layout.plain(name) for name in words.commented_header(start).split()]
    return len(names) > 2 and names[0] in VARIANT_HEADERS and names[1] not in SET_HEADERS


def _lines(dataset: Dataset) -> pl.DataFrame:
    lines = words.read(dataset.path, dataset.limit, r"\s,")
    first = [layout.plain(each) for each in lines["words"][0]]
    if {"id", *VARIANT_HEADERS} & set(first):
        if first[0] not in ("id", *VARIANT_HEADERS) or not set(SET_HEADERS) & set(first[1:2]):
            raise InputError(f"its columns must be {_EXPECTED}, in that order.")
        lines = lines[1:]
    if lines.is_empty():
        raise InputError("the file has a header, but no rows.")
    width = len(lines["words"][0])
    words.require(lines, pl.col("words").list.len() >= 3, _EXPECTED)
    words.require(lines, pl.col("words").list.len() == width, f"{width} words, as the first is")
    return lines.with_columns(set=words.word(1), site=words.word(0))


def _weight_columns(lines: pl.DataFrame) -> list[str]:
    """Counted from 1, as regenie's --weights-col counts them. With a domain, there are none."""
    width = len(lines["words"][0])
    if width > 3 and lines.select(words.word(3).cast(pl.Float64, strict=False).count()).item():
        return [str(column) for column in range(4, width + 1)]
    if width > 4:
        raise InputError(f"it has {width} columns, where {_EXPECTED} are needed.")
    return []


def _annotations(dataset: Dataset, _selection: Selection) -> Annotations:
    """A set's domains are taken together, as in regenie's masks across domains."""
    lines = _lines(dataset)
    place = 2 if _weight_columns(lines) else len(lines["words"][0]) - 1
    columns = {"site": "column 1", "set": "column 2", "category": f"column {place + 1}"}
    table = lines.select("set", "site", category=words.word(place))
    return Annotations(table, origin=dataset.origin(columns))


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    origin = dataset.origin({"site": "column 1", "set": "column 2"})
    return dataclasses.replace(words.members_by_row(_lines(dataset)), origin=origin)


def _weights(dataset: Dataset, selection: Selection) -> SiteWeights:
    lines = _lines(dataset)
    columns = _weight_columns(lines)
    if not columns:
        raise InputError("it has no weights after its categories.")
    column = selection.column or (columns[0] if len(columns) == 1 else "")
    if column not in columns:
        raise InputError(f"name the column of its weights by its number: {', '.join(columns)}.")
    weight = words.word(int(column) - 1).cast(pl.Float64, strict=False)
    origin = dataset.origin({"site": "column 1", "set": "column 2", "weight": f"column {column}"})
    return SiteWeights(lines.select("set", "site", weight=weight), origin=origin)


FORMAT = FileFormat(
    name=_NAME, recognise=_recognise, sets=_sets, annotations=_annotations, weights=_weights
)

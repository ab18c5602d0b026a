"""regenie's mask definitions: a name, and its categories with commas between."""

from __future__ import annotations

import dataclasses
import re

from rareweak.data import Masks
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import words
from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection, first_names
from rareweak.lazy import pl

_NAME = "regenie_masks"
_LINE = re.compile(r"[^\s,]+ +(?:,?\d*[A-Za-z][^\s,]*+)+")


def _recognise(start: FileStart) -> bool:
    """By its name; or by spaces and uneven commas, with which it cannot be taken as a table."""
    lines = words.first_lines(start)
    is_uneven = len({line.count(",") for line in lines}) > 1
    return start.suffix in (".masks", ".mask") or (is_uneven and all(map(_LINE.fullmatch, lines)))


def _masks(dataset: Dataset, _selection: Selection) -> Masks:
    """A file of one word has SAIGE's spelling."""
    lines, origin = words.read(dataset.path, dataset.limit), dataset.origin()
    if len(lines) == 1 and len(lines["words"][0]) == 1:
        return dataclasses.replace(Masks.parse(lines["words"][0][0]), origin=origin)
    listed = pl.col("words").list.slice(1).list.join(" ").str.replace_all(", ", ",")
    expected = "a mask's name, and its categories with commas between"
    words.require(lines, listed.str.contains(r"^\S+$"), expected)
    categories: dict[str, list[str]] = {}
    for number, name, joined in lines.select("number", words.word(0), listed=listed).iter_rows():
        if name in categories:
            raise InputError(f"line {number} names the mask {quoted(name)} a second time.")
        categories[name] = joined.strip(",").split(",")
    return Masks(categories, origin=origin)


def _describe(dataset: Dataset) -> Contents:
    names = list(_masks(dataset, Selection()).categories)
    return Contents(_NAME, [len(names)], first_names(names))


FORMAT = FileFormat(name=_NAME, recognise=_recognise, masks=_masks, describe=_describe)

"""regenie's set list: a set, its chromosome and position, and its variants with commas between."""

from __future__ import annotations

import re

from rareweak.data import GeneSets
from rareweak.io import layout, words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.lazy import pl

# A chromosome that is a number has at most two digits, unlike the start of a line of BED.
_LINE = re.compile(r"[^\s,]+\s+(?:\d\d?|[^\s\d,][^\s,]*)\s+\d+\s+(\S+)")


def _recognise(start: FileStart) -> bool:
    if start.suffix in (".setlist", ".set_list"):
        return True
    matches = [_LINE.fullmatch(line) for line in words.first_lines(start)]
    lists = [match[1].strip('"').split(",") for match in matches if match]
    if len(lists) < max(len(matches), 1) or any(layout.is_number(each[0]) for each in lists):
        return False
    return max(map(len, lists)) > 1 or all(words.is_variant_id(each[0]) for each in lists)


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    lines = words.read(dataset.path, dataset.limit, r"\s,").with_columns(
        set=words.word(0), position=words.word(2).cast(pl.Float64, strict=False)
    )
    is_whole = pl.col("position").is_between(0, 2**40) & words.word(3).is_not_null()
    words.require(lines, is_whole, "a set, a chromosome, a position and variants")
    members = lines.select("number", "set", pl.col("words").list.slice(3))
    places = lines.select("set", words.word(1), pl.col("position").cast(pl.Int64))
    return GeneSets(
        words.members_by_line(members.iter_rows()),
        {name: (chromosome, at, at) for name, chromosome, at in places.iter_rows()},
    )


FORMAT = FileFormat(name="regenie_set_list", recognise=_recognise, sets=_sets)

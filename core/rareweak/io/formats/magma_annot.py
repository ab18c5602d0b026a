"""MAGMA's genes.annot: a gene, its place as chromosome:start:stop, and its variants."""

from __future__ import annotations

from rareweak.data import GeneSets
from rareweak.io import words
from rareweak.io.dataset import Dataset, FileFormat, FileStart, Selection
from rareweak.lazy import pl

_PLACE = r"([^\s:]+):(-?\d{1,12}):(\d{1,12})"


def _recognise(start: FileStart) -> bool:
    return words.all_start_with(start, rf"\S+\s+{_PLACE}(\s|$)")


def _sets(dataset: Dataset, _selection: Selection) -> GeneSets:
    lines = words.read(dataset.path, dataset.limit).with_columns(set=words.word(0))
    expected = "a gene, its chromosome:start:stop, and its variants"
    words.require(lines, words.word(1).str.contains(f"^{_PLACE}$"), expected)
    listed = pl.col("words").list.slice(2)
    places = lines.select("set", words.word(1).str.split(":")).iter_rows()
    return GeneSets(
        words.members_by_line(lines.select("number", "set", listed).iter_rows()),
        {name: (on, max(int(start), 1), int(stop)) for name, (on, start, stop) in places},
    )


FORMAT = FileFormat(name="magma_annot", recognise=_recognise, sets=_sets)

"""What regenie's step 1 writes: a .loco file for each trait, and the _pred.list that names them.

A .loco has a line of ids after FID_IID, and then a line for each chromosome, after its number.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from rareweak.data import LocoPredictions
from rareweak.data.container import NO_LIMIT
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io import text, words
from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection, first_names
from rareweak.lazy import pl

_NAME = "regenie_loco"


def _recognise(start: FileStart) -> bool:
    """By its name; or by its header, which in a table would not have underscores throughout."""
    first = start.content.removeprefix(b"\xef\xbb\xbf").splitlines()[:1]
    cells = first[0].split() if first else []
    has_ids = len(cells) > 10 and all(b"_" in cell for cell in cells[:-1])
    return start.suffix == ".loco" or (has_ids and cells[0] == b"FID_IID")


def _predictions(dataset: Dataset, _selection: Selection) -> LocoPredictions:
    """A line at a time, as each is as long as the cohort."""
    content = text.all_bytes(dataset.path, dataset.limit)
    lines = (
        (number, pl.Series(text.decoded(line).split()))
        for number, line in enumerate(content.splitlines(), 1)
        if line.strip()
    )
    _, header = next(lines, (0, None))
    if header is None or header[0] != "FID_IID":
        raise InputError("a .loco file must start with FID_IID.")
    rows = {}
    for number, cells in lines:
        if len(cells) != len(header):
            counts = f"{len(cells) - 1} predictions for {len(header) - 1} individuals"
            raise InputError(f"line {number} has {counts}. Is the file cut short?")
        if not cells[0].isdecimal() or cells[0] in rows:
            raise InputError(f"line {number} must start with the number of a new chromosome.")
        given = cells[1:]
        values = given.cast(pl.Float32, strict=False)
        if len(wrong := given.filter(~values.is_finite().fill_null(False) & (given != "NA"))):
            raise InputError(f"line {number} has {quoted(wrong[0])}, which is no number.")
        rows[cells[0]] = values.to_numpy()
    if list(rows) in ([], ["0"]):
        raise InputError("it has no line for any chromosome. Give the .loco, and not the .prs.")
    return LocoPredictions(np.array(list(rows.values())), list(rows), header[1:])


def _describe(dataset: Dataset) -> Contents:
    found = _predictions(dataset, Selection())
    return Contents(_NAME, list(found.values.shape), found.chromosomes, first_names(found.ids))


def listed_files(path: Path) -> dict[str, Path]:
    """The file of each trait in a _pred.list. A service never reads one, since it holds paths."""
    lines = words.read(path, NO_LIMIT)
    words.require(lines, pl.col("words").list.len() == 2, "a trait, and the path of its .loco")
    words.require(lines, words.word(0).is_first_distinct(), "the only line for its trait")
    return {trait: Path(name) for trait, name in lines["words"].to_list()}


FORMAT = FileFormat(name=_NAME, recognise=_recognise, predictions=_predictions, describe=_describe)
